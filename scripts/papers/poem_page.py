"""The POEM paper's claims beside our results."""

from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

from rlx.analysis import stats
from rlx.analysis.figures import styles_for
from scripts.papers.findings import Finding
from scripts.papers.opening import envs_with, listed, named, without_verdict
from scripts.papers.page import (
    NOT_REPRODUCED,
    NOT_RUN,
    REPRODUCED,
    Claim,
    Page,
    column,
    difference,
    draw_seeds,
    judge,
    not_run,
    number,
    p_value,
    place,
)
from scripts.papers.poem import (
    ARMS,
    BASELINE,
    DETACHED,
    ENVS,
    EXPLORING,
    REJECTING,
    TUNED_APART,
    WITH_GRADIENT,
)


class Published(NamedTuple):
    """The paper's Tables 1 and 2, and the episodes of 15 that POEM wins in its Fig. 5."""

    t: float
    p: str
    ppo: float
    poem: float
    wins: int
    significant: bool = True

    @property
    def test(self) -> str:
        return f"t = {self.t}, p {self.p}"


PUBLISHED = {
    "mountain_car": Published(-6.2431, "< 0.0001", -311.75, 93.52, 15),
    "lunar_lander_fuel": Published(-1.8707, "= 0.0778", 210.94, 242.10, 11, significant=False),
    "bipedal_walker": Published(-2.0642, "= 0.0495", 62.43, 180.58, 14),
    "car_racing": Published(-6.3987, "= 0.0002", -610.83, 640.01, 15),
}
PUBLISHED[EXPLORING] = PUBLISHED["mountain_car"]
READINGS = (WITH_GRADIENT, DETACHED)
LEAST_RANGE = 0.05  # of returns; less does not show in one decimal
RUNAWAY = 1.0  # an update's mean KL to the averaged policy

_LEGEND = {
    BASELINE: "PPO with the winner of its search. The next four share its settings and seeds.",
    WITH_GRADIENT: "The paper's loss, with a gradient through the bonus.",
    DETACHED: "No gradient through the bonus, as in the authors' code: mutation alone.",
    REJECTING: f"{WITH_GRADIENT} with every mutation rejected: the bonus alone.",
    "poem": f"rlx's default: {WITH_GRADIENT} with a bound on the bonus.",
    TUNED_APART: f"The paper's protocol: {WITH_GRADIENT} with the winner of its own search.",
}


def write(findings: dict[str, Finding], folder: Path) -> str:
    findings = {env: findings[env] for env in ENVS if env in findings}
    claims = [claim for env in ENVS for claim in _claims(env, findings.get(env))]
    page = Page(
        folder,
        "Results: the POEM paper",
        list(_opening(claims, findings)),
        "Czworkowski, Hornish and Yasin, *Proximal Policy Optimization with Evolutionary "
        "Mutations*. The paper gives no δ, σ, β or λ, so the verdicts hold for rlx's defaults. "
        f"`{EXPLORING}` is MountainCar with the textbook's settings and exploration noise that is "
        "correlated just enough for PPO to find the goal on some seeds.",
    )
    page.table({"arm": arm, "is": words} for arm, words in _LEGEND.items())
    page.add(
        "## Claims",
        "The arms that share PPO's settings decide, with a verdict for each reading of the bonus. "
        "A difference from PPO has its 95% interval in brackets, and is significant by Welch's "
        "test over training seeds at p < 0.05. The test is undefined where neither side's returns "
        f"span {LEAST_RANGE}. A published mean, which belongs to one trained model, is set beside "
        'the 95% interval of our mean. "Most episodes" is read as at least two thirds, of all '
        f"seeds, paired by evaluation seed and won by {LEAST_RANGE} or more.",
    )
    page.claims(claims)
    page.add(
        "## Every arm",
        "Evaluation returns over seeds; the random policy's are over episodes. On MountainCar, a "
        "seed above 0 has found the goal: its final policy gets there without noise. Mutations are "
        f"summed over seeds. A seed ran away if its KL to the averaged policy passed {RUNAWAY:g} "
        "in some update.",
    )
    for env, finding in findings.items():
        page.add(f"### {env}")
        _arms(page, finding)
    tuned = {env: finding for env, finding in findings.items() if "tuned" in finding.tables}
    if tuned:
        _papers_protocol(page, tuned)
    if EXPLORING in findings:
        _calibration(page, findings[EXPLORING].tables["calibration"])
    page.add("## Each seed's mean return")
    page.table(
        {"env": env, "arm": arm, "seeds in order": "; ".join(map(number, returns))}
        for env, finding in findings.items()
        for arm in _arms_in(finding.tables["seeds"])
        for returns in [_returns(finding.tables["seeds"], arm)]
    )
    _figures(page, findings)
    return page.finish(findings)


def _opening(claims: list[Claim], findings: dict[str, Finding]) -> Iterator[str]:
    full = {env: finding.tables["seeds"] for env, finding in findings.items() if finding.is_full}
    claims = [each for each in claims if not each.claim.startswith(EXPLORING)]
    led = envs_with(claims, "significantly better", REPRODUCED)
    level = [e for e in envs_with(claims, "significantly better", NOT_REPRODUCED) if e not in led]
    outcomes = [f"POEM beat PPO on {named(led)}"] * bool(led)
    outcomes += [f"POEM's published lead did not hold on {named(level)}"] * bool(level)
    unequal = envs_with(claims, "does not differ", NOT_REPRODUCED)
    if equal := [e for e in envs_with(claims, "does not differ", REPRODUCED) if e not in unequal]:
        outcomes.append(f"as in the paper, the two did not differ significantly on {named(equal)}")
    outcomes += [f"unlike in the paper, the two differed on {named(unequal)}"] * bool(unequal)
    if outcomes:
        yield f"With the same settings for both algorithms, {'; '.join(outcomes)}."
    idle = [env for env, seeds in full.items() if seeds["return"].max() <= 0]
    worse = [env for env, seeds in full.items() if _side(seeds, WITH_GRADIENT) < 0]
    reasons = [f"on {named(idle)} no seed of either earns a positive return"] * bool(idle)
    reasons += [f"on {named(worse)} the paper's unbounded loss leaves POEM behind"] * bool(worse)
    if why := ", and ".join(reasons):
        yield f"{why[0].upper()}{why[1:]}."
    if EXPLORING in full:
        yield _exploration(full[EXPLORING])
    gaps = [
        f"{named([env])} lacks {listed(f'`{arm}`' for arm in missing)}"
        for env, seeds in full.items()
        if (missing := [arm for arm in (*READINGS, REJECTING) if arm not in _arms_in(seeds)])
    ]
    yield from without_verdict([env for env in ENVS if env not in full], gaps)


def _exploration(seeds: pd.DataFrame) -> str:
    found = {arm: (_returns(seeds, arm) > 0).sum() for arm in ARMS}
    ahead = [f"`{arm}`" for arm in READINGS if _side(seeds, arm) > 0]
    return (
        f"With noise that lets PPO find MountainCar's goal on {found[BASELINE]} of "
        f"{seeds['seed'].nunique()} seeds, POEM finds it on {found[WITH_GRADIENT]}, on "
        f"{found[DETACHED]} by mutation alone and on {found[REJECTING]} by its bonus alone, and "
        f"the gain in return is significant for {listed(ahead, 'neither reading of the paper')}."
    )


def _arms_in(table: pd.DataFrame) -> list[str]:
    return [arm for arm in ARMS if arm in set(table["algorithm"])]


def _returns(table: pd.DataFrame, arm: str) -> np.ndarray:
    return column(table, arm, "return")


def _welch(table: pd.DataFrame, arm: str) -> stats.Welch:
    ppo, poem = _returns(table, BASELINE), _returns(table, arm)
    varies = max(np.ptp(ppo), np.ptp(poem)) >= LEAST_RANGE
    return stats.welch(ppo, poem) if varies else stats.Welch()


def _side(table: pd.DataFrame, arm: str) -> int:
    """1 if the arm is significantly above PPO, −1 if below, and else 0."""
    test = _welch(table, arm)
    return -int(np.sign(test.t)) if test.p < stats.ALPHA else 0


def _gain(seeds: pd.DataFrame, arm: str) -> str:
    return difference(_returns(seeds, BASELINE), _returns(seeds, arm), _welch(seeds, arm))


def _wins(episodes: pd.DataFrame, arm: str) -> tuple[str, bool]:
    wins = _returns(episodes, arm) - _returns(episodes, BASELINE) >= LEAST_RANGE
    return f"{wins.sum()} of {len(wins)}", wins.mean() >= 2 / 3


def _claims(env: str, finding: Finding | None) -> Iterator[Claim]:
    paper = PUBLISHED[env]
    relation = "is significantly better than" if paper.significant else "does not differ from"

    def has(table: str, arm: str) -> bool:
        return finding is not None and arm in _arms_in(finding.tables[table])

    for arm in READINGS:
        claim = f"{env}: {arm} {relation} PPO", paper.test
        if finding and has("seeds", arm):
            seeds = finding.tables["seeds"]
            yield judge(*claim, _gain(seeds, arm), _side(seeds, arm) == paper.significant, finding)
        else:
            yield not_run(*claim)
    if env == EXPLORING:  # the paper's other figures belong to its own settings
        return
    for arm, published in [(BASELINE, paper.ppo), *((arm, paper.poem) for arm in READINGS)]:
        words = f"{env}: {arm}'s mean return"
        if finding and has("seeds", arm):
            yield place(words, published, 2, _returns(finding.tables["seeds"], arm), finding)
        else:
            yield not_run(words, number(published, 2))
    for arm in READINGS:
        claim = f"{env}: {arm} wins most episodes", f"{paper.wins} of 15"
        if finding and has("episodes", arm):
            yield judge(*claim, *_wins(finding.tables["episodes"], arm), finding)
        else:
            yield not_run(*claim)


def _arms(page: Page, finding: Finding) -> None:
    seeds, rows = finding.tables["seeds"], []
    for arm in ARMS if "tuned" in finding.tables else ARMS[:-1]:
        if not len(returns := _returns(seeds, arm)):
            rows.append({"arm": arm, "mean ± s.d.": NOT_RUN})
            continue
        above = f"{(returns > 0).sum()} of {len(returns)}"
        row = {"arm": arm, "mean ± s.d.": _mean_and_spread(returns), "seeds above 0": above}
        rows.append(row if arm == BASELINE else row | _what_poem_did(seeds, arm))
    random = finding.tables["random"]["return"].to_numpy()
    rows.append({"arm": "random", "mean ± s.d.": _mean_and_spread(random)})
    page.table(pd.DataFrame(rows).fillna(""))


def _what_poem_did(seeds: pd.DataFrame, arm: str) -> dict[str, str]:
    minibatches, tried, kept = (
        column(seeds, arm, name).sum()
        for name in ("minibatches", "mutations_tried", "mutations_accepted")
    )
    divergences = column(seeds, arm, "largest_divergence")
    return {
        "minus PPO's": _gain(seeds, arm),
        "mutations tried": f"{tried:,.0f} ({tried / minibatches:.2%})",
        "kept": number(kept, 0),
        "ran away": "" if np.isnan(divergences).any() else str((divergences > RUNAWAY).sum()),
    }


def _mean_and_spread(returns: np.ndarray) -> str:
    return f"{number(returns.mean())} ± {number(returns.std(ddof=1))}"


def _papers_protocol(page: Page, findings: dict[str, Finding]) -> None:
    page.add(
        "## The paper's protocol",
        f"`{TUNED_APART}` against PPO. Each has its own search within ±10% of the textbook's "
        "settings, scored on one seed. ±10% of γ spans very different horizons, so a gap here may "
        "come from the search and not from POEM. t is negative when POEM is better. The paper's "
        "test compares the evaluation episodes of one model of each algorithm, which says nothing "
        "about training. It is shown for seed 0, beside the seeds at which it names each winner.",
    )
    page.table([_tests(env, finding) for env, finding in findings.items()])
    page.table(
        {
            "env": env,
            "arm": name,
            "tuned values": ", ".join(f"{k} {v:.4g}" for k, v in row.dropna().items()),
        }
        for env, finding in findings.items()
        for name, row in finding.tables["tuned"].set_index("algorithm").iterrows()
    )


def _tests(env: str, finding: Finding) -> dict[str, str]:
    def words(table: pd.DataFrame) -> str:
        test = _welch(table, TUNED_APART)
        return "undefined" if np.isnan(test.p) else f"t = {number(test.t, 4)}, {p_value(test.p)}"

    episodes = finding.tables["episodes"]
    by_seed = [rows for _, rows in episodes.groupby("seed")]
    sides = [_side(rows, TUNED_APART) for rows in by_seed]
    return {
        "env": env,
        "published": PUBLISHED[env].test,
        "by seed": words(finding.tables["seeds"]),
        "by episode": words(by_seed[0]),
        "winners by episode": f"POEM {sides.count(1)}, PPO {sides.count(-1)}, of {len(sides)}",
        "episodes won": _wins(episodes, TUNED_APART)[0],
    }


def _calibration(page: Page, runs: pd.DataFrame) -> None:
    page.add(
        f"## How {EXPLORING} was chosen",
        "From PPO alone, on seeds that no comparison uses: the noise correlation at which the "
        "share of seeds that find the goal is nearest a half.",
    )
    page.table(
        {"noise correlation": f"{value:g}", "found": f"{(returns > 0).sum()} of {len(returns)}"}
        for value, returns in runs.groupby("noise_correlation")["return"]
    )


def _figures(page: Page, findings: dict[str, Finding]) -> None:
    styles = styles_for(ARMS)
    page.add("## Figures")
    figure, grid = page.panels(len(findings), 2, sharey="row")
    for pair, (env, finding) in zip(grid, findings.items(), strict=True):
        learning = finding.tables["learning"]
        for axes, arms in zip(pair, (READINGS, ARMS[3:]), strict=True):
            shown = learning[learning["algorithm"].isin([BASELINE, *arms])]
            draw_seeds(axes, shown, "env_steps", "return_mean", ARMS)
            axes.set(title=env, xlabel="env steps", ylabel="training return")
            axes.ticklabel_format(axis="x", scilimits=(0, 3))
            axes.legend(fontsize="small")
    page.figure(figure, "learning", "Training: the mean over seeds, with its 95% interval.")

    figure, grid = page.panels(len(findings), 3)
    for (*pair, bars), (env, finding) in zip(grid, findings.items(), strict=True):
        cumulative, episodes = finding.tables["cumulative"], finding.tables["episodes"]
        pair[1].sharey(pair[0])
        for side, (axes, arm) in enumerate(zip(pair, _arms_in(cumulative), strict=True)):
            colour = styles[arm]["color"]
            for _, rows in cumulative[cumulative["algorithm"] == arm].groupby("episode"):
                axes.plot(rows["step"], rows["reward"], color=colour, alpha=0.6, linewidth=1)
            axes.set(title=f"{env}\n{arm}", xlabel="step", ylabel="cumulative reward")
            returns = _returns(episodes[episodes["seed"] == 0], arm)
            bars.bar(np.arange(len(returns)) + 0.4 * side - 0.2, returns, 0.4, color=colour)
        bars.set(title=env, xlabel="episode", ylabel="return")
        bars.locator_params("x", integer=True)
    caption = (
        "The paper's Figs. 1–4 (left and middle) and Fig. 5 (right), for the models of seed 0."
    )
    page.figure(figure, "episodes", caption)
