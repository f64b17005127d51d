"""The POEM paper's claims beside our results."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from rlx.analysis import stats
from rlx.analysis.figures import styles_for
from scripts.papers.findings import Finding
from scripts.papers.opening import listed, placements, untested, where_held
from scripts.papers.page import (
    Claim,
    Page,
    column,
    draw_seeds,
    judge,
    not_run,
    number,
    p_value,
    place,
)
from scripts.papers.poem import ALGORITHMS


class Published(NamedTuple):
    """The paper's Tables 1 and 2, and the episodes of 15 that POEM wins in its Fig. 5."""

    t: float
    p: str
    ppo: float
    poem: float
    wins: int
    significant: bool = True


PUBLISHED = {
    "mountain_car": Published(-6.2431, "< 0.0001", -311.75, 93.52, 15),
    "lunar_lander_fuel": Published(-1.8707, "= 0.0778", 210.94, 242.10, 11, significant=False),
    "bipedal_walker": Published(-2.0642, "= 0.0495", 62.43, 180.58, 14),
    "car_racing": Published(-6.3987, "= 0.0002", -610.83, 640.01, 15),
}
LEAST_RANGE = 0.05  # of returns; less does not show in one decimal


def write(findings: dict[str, Finding], folder: Path) -> str:
    findings = {env: findings[env] for env in PUBLISHED if env in findings}
    claims = [claim for env in PUBLISHED for claim in _claims(env, findings.get(env))]
    page = Page(
        folder,
        "Results: the POEM paper",
        [*_opening(claims, findings), *untested(claims)],
        "Czworkowski, Hornish and Yasin, *Proximal Policy Optimization with Evolutionary "
        "Mutations*. Both algorithms start from the textbook settings and get the same tuning. "
        "The paper gives no δ, σ, β or λ, so POEM's are tuned around rlx's defaults, and the "
        "verdicts hold for those. Read any gap between the algorithms beside the control below.",
    )
    page.claims(
        claims,
        "Significance is Welch's test over training seeds at p < 0.05. It is undefined where "
        f"neither side's returns span {LEAST_RANGE}. A published mean, which belongs to one "
        "trained model, is set beside the 95% interval of our mean. "
        '"Most episodes" is read as at least two thirds, of all seeds, paired by evaluation seed.',
    )
    page.add(
        "## Table 1, by seed and by episode",
        "t is negative when POEM is better. The paper's test compares the evaluation episodes of "
        "one model of each algorithm, which says nothing about training. It is shown for seed 0, "
        "and the last column counts the seeds at which it would have named each winner.",
    )
    page.table([_tests(env, finding) for env, finding in findings.items()])
    page.add("## Table 2, and how often POEM mutated")
    page.table([_means(env, finding) for env, finding in findings.items()])
    page.add(
        "## A control: POEM with PPO's tuned settings",
        "The paper's protocol tunes each algorithm's shared settings separately, on few episodes. "
        "±10% of γ spans very different horizons, so a gap above may come from the tuning and not "
        "from the mutations. Here POEM takes PPO's winner, and its own defaults for the rest.",
    )
    page.table([_control(env, finding) for env, finding in findings.items()])
    page.add("## Each seed's mean return")
    page.table(
        {"env": env, "algorithm": algorithm, "seeds in order": ", ".join(map(number, returns))}
        for env, finding in findings.items()
        for algorithm in ALGORITHMS
        for returns in [column(finding.tables["seeds"], algorithm, "return")]
    )
    _figures(page, findings)
    page.add("## Tuned values")
    page.table(
        {
            "env": env,
            "algorithm": name,
            "values": ", ".join(f"{k} {v:.4g}" for k, v in row.dropna().items()),
        }
        for env, finding in findings.items()
        for name, row in finding.tables["tuned"].set_index("algorithm").iterrows()
    )
    return page.finish(findings)


def _opening(claims: list[Claim], findings: dict[str, Finding]) -> Iterator[str]:
    if not (full := [env for env, finding in findings.items() if finding.is_full]):
        return
    claimed = [env for env in full if PUBLISHED[env].significant]
    yield (
        f"POEM's published advantage over PPO was tested on {listed(claimed, 'no env')}, and held "
        f"on {listed(where_held(claims, 'significantly better'))}."
    )
    yield placements(claims, "mean returns")
    if reasons := [f"on {env}, {why}" for env in full if (why := _why(findings[env]))]:
        yield f"As to why: {'; '.join(reasons)}."


def _why(finding: Finding) -> str | None:
    ppo, poem = _returns(finding.tables["seeds"])
    tuned_apart = _welch(ppo, poem)
    tuned_alike = _welch(ppo, column(finding.tables["control"], "poem", "return"))
    if max(*ppo, *poem) <= 0:
        return "no seed of either algorithm earns a positive return"
    if tuned_alike.p < stats.ALPHA and tuned_alike.t > 0:
        return "POEM falls behind when both have the same shared settings"
    if tuned_apart.p < stats.ALPHA <= tuned_alike.p:
        return "the gap comes from the separate tuning, and goes when POEM takes PPO's settings"
    return None


def _welch(ppo: np.ndarray, poem: np.ndarray) -> stats.Welch:
    varies = max(np.ptp(ppo), np.ptp(poem)) >= LEAST_RANGE
    return stats.welch(ppo, poem) if varies else stats.Welch()


def _returns(table: Any) -> list[np.ndarray]:
    return [column(table, algorithm, "return") for algorithm in ALGORITHMS]


def _test_text(test: stats.Welch) -> str:
    return "undefined" if np.isnan(test.p) else f"t = {number(test.t, 4)}, {p_value(test.p)}"


def _claims(env: str, finding: Finding | None) -> Iterator[Claim]:
    paper = PUBLISHED[env]
    relation = "is significantly better than" if paper.significant else "does not differ from"
    claims = [
        (f"{env}: POEM {relation} PPO", f"t = {paper.t}, p {paper.p}"),
        (f"{env}: PPO's mean return", number(paper.ppo, 2)),
        (f"{env}: POEM's mean return", number(paper.poem, 2)),
        (f"{env}: POEM wins most episodes", f"{paper.wins} of 15"),
    ]
    if finding is None:
        yield from (not_run(*claim) for claim in claims)
        return
    returns = _returns(finding.tables["seeds"])
    test = _welch(*returns)
    holds = test.p < stats.ALPHA and test.t < 0 if paper.significant else test.p >= stats.ALPHA
    yield judge(*claims[0], _test_text(test), holds, finding)
    for claim, published, seeds in zip(claims[1:3], (paper.ppo, paper.poem), returns, strict=True):
        yield place(claim[0], published, 2, seeds, finding)
    ppo, poem = _returns(finding.tables["episodes"])
    wins = poem > ppo
    yield judge(*claims[3], f"{wins.sum()} of {len(wins)}", wins.mean() >= 2 / 3, finding)


def _tests(env: str, finding: Finding) -> dict[str, str]:
    paper = PUBLISHED[env]
    tests = [_welch(*_returns(rows)) for _, rows in finding.tables["episodes"].groupby("seed")]
    signs = np.array([np.sign(test.t) for test in tests if test.p < stats.ALPHA])
    return {
        "env": env,
        "published": f"t = {paper.t}, p {paper.p}",
        "by seed": _test_text(_welch(*_returns(finding.tables["seeds"]))),
        "by episode": _test_text(tests[0]),
        "winners by episode": f"POEM {(signs < 0).sum()}, PPO {(signs > 0).sum()}, of {len(tests)}",
    }


def _means(env: str, finding: Finding) -> dict[str, str]:
    seeds, row = finding.tables["seeds"], {"env": env}
    for algorithm, returns in zip(ALGORITHMS, _returns(seeds), strict=True):
        row[f"{algorithm} published"] = number(getattr(PUBLISHED[env], algorithm), 2)
        row[f"{algorithm} mean ± s.d."] = _mean_and_spread(returns)
    minibatches, tried, kept = (
        column(seeds, "poem", name).sum()
        for name in ("minibatches", "mutations_tried", "mutations_accepted")
    )
    fired = f"{tried:,.0f} of {minibatches:,.0f} minibatches ({tried / minibatches:.2%})"
    return row | {"fired": fired, "kept": number(kept, 0)}


def _control(env: str, finding: Finding) -> dict[str, str]:
    ppo = column(finding.tables["seeds"], "ppo", "return")
    poem = column(finding.tables["control"], "poem", "return")
    means = {"ppo": _mean_and_spread(ppo), "poem": _mean_and_spread(poem)}
    return {"env": env, **means, "by seed": _test_text(_welch(ppo, poem))}


def _mean_and_spread(returns: np.ndarray) -> str:
    return f"{number(returns.mean())} ± {number(returns.std(ddof=1))}"


def _figures(page: Page, findings: dict[str, Finding]) -> None:
    styles = styles_for(ALGORITHMS)
    page.add("## Figures")
    figure, grid = page.panels(1, len(findings))
    for axes, (env, finding) in zip(grid.flat, findings.items(), strict=True):
        draw_seeds(axes, finding.tables["learning"], "env_steps", "return_mean", ALGORITHMS)
        axes.set(title=env, xlabel="env steps", ylabel="training return")
        axes.ticklabel_format(axis="x", scilimits=(0, 3))
    grid[0, 0].legend()
    page.figure(figure, "learning", "Training: the mean over seeds, with its 95% interval.")

    figure, grid = page.panels(len(findings), 3)
    for (*pair, bars), (env, finding) in zip(grid, findings.items(), strict=True):
        cumulative, episodes = finding.tables["cumulative"], finding.tables["episodes"]
        pair[1].sharey(pair[0])
        for side, (axes, algorithm) in enumerate(zip(pair, ALGORITHMS, strict=True)):
            colour = styles[algorithm]["color"]
            for _, rows in cumulative[cumulative["algorithm"] == algorithm].groupby("episode"):
                axes.plot(rows["step"], rows["reward"], color=colour, alpha=0.6, linewidth=1)
            axes.set(title=f"{algorithm} on {env}", xlabel="step", ylabel="cumulative reward")
            returns = column(episodes[episodes["seed"] == 0], algorithm, "return")
            places = np.arange(len(returns)) + 0.4 * side - 0.2
            bars.bar(places, returns, 0.4, color=colour, label=algorithm)
        bars.set(title=env, xlabel="episode", ylabel="return")
        bars.locator_params("x", integer=True)
    grid[0, 2].legend()
    caption = (
        "The paper's Figs. 1–4 (left and middle) and Fig. 5 (right), for the models of seed 0."
    )
    page.figure(figure, "episodes", caption)
