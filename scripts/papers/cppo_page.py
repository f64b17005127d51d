"""The CPPO paper's claims beside our results."""

from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import pandas as pd

from rlx.analysis import stats
from scripts.papers.cppo import ALGORITHMS, EARLY_SHARE, ENVS, printed_thresholds
from scripts.papers.findings import Finding
from scripts.papers.opening import envs_with, listed, named, without_verdict
from scripts.papers.page import (
    NOT_REPRODUCED,
    REPRODUCED,
    Claim,
    Page,
    column,
    difference,
    draw_seeds,
    judge,
    not_run,
    number,
    place,
)


class Published(NamedTuple):
    """The paper's Table 1."""

    episodes: int
    cppo: int
    ppo: int


PUBLISHED = {
    "alien_ram": Published(1200, 226_214, 45_931),
    "space_invaders_ram": Published(1000, 175_857, 43_571),
    "asterix": Published(1200, 183_496, 81_578),
    "enduro": Published(1200, 267_548, 221_451),
}


def write(findings: dict[str, Finding], folder: Path) -> str:
    findings = {env: findings[env] for env in PUBLISHED if env in findings}
    claims = [claim for env in PUBLISHED for claim in _claims(env, findings.get(env))]
    page = Page(
        folder,
        "Results: the CPPO paper",
        list(_opening(claims, findings)),
        "Chen, Wong, Long and Sun, *Relative Entropy of Correct Proximal Policy Optimization "
        "Algorithms with Modified Penalty Factor in Complex Environment*. "
        'An "iteration" is read as an episode, and "total reward" as the sum of the raw training '
        "returns. The paper gives no network or PPO settings, so all three algorithms share those "
        "of `conf/experiment/cppo_table1*.yaml`. Those for pixels were chosen with clipped PPO "
        "alone, which may favour it. CPPO runs with rlx's thresholds.",
    )
    page.add(
        "## Claims",
        "The paper does not say which PPO it compares with, so a comparison counts as reproduced "
        "if CPPO beats either one by Welch's test over seeds at p < 0.05. Few seeds can only show "
        "a large difference, so each has its 95% interval in brackets. The initial stage is the "
        f"first {EARLY_SHARE:.0%} of the episodes.",
    )
    page.claims(claims)
    page.add(
        "## Table 1",
        "Total reward: the mean ± standard deviation over seeds. The random policy's is its mean "
        "return ± standard error, over the episodes in its table, times the number of episodes.",
    )
    page.table([_totals(env, finding) for env, finding in findings.items()])
    page.add("## Each seed's total")
    page.table(
        {"game": env, "algorithm": name, "seeds in order": "; ".join(number(x, 0) for x in totals)}
        for env, finding in findings.items()
        for name in ALGORITHMS
        for totals in [column(finding.tables["seeds"], name, "total")]
    )
    printed = printed_thresholds()
    page.add(
        "## Corrections of β",
        f"Summed over seeds. The count for the printed thresholds (D₀ = "
        f"{printed.divergence_threshold}, ξ₀ = {printed.entropy_threshold}) is taken on the "
        "returns of `kl_ppo`, which is the same run as CPPO until a first correction.",
    )
    page.table([_corrections(env, finding.tables["seeds"]) for env, finding in findings.items()])
    _figures(page, findings)
    return page.finish(findings)


def _opening(claims: list[Claim], findings: dict[str, Finding]) -> Iterator[str]:
    full = {env: finding.tables["seeds"] for env, finding in findings.items() if finding.is_full}
    gaps = [
        f"{named([env])} has {count} of the protocol's {ENVS[env].seeds} seeds"
        for env, seeds in full.items()
        if (count := seeds["seed"].nunique()) < ENVS[env].seeds
    ]
    if full:
        led, level = (envs_with(claims, "total is above", v) for v in (REPRODUCED, NOT_REPRODUCED))
        outcomes = [f"CPPO earned significantly more than PPO on {named(led)}"] * bool(led)
        outcomes += [f"CPPO's published lead over PPO did not hold on {named(level)}"] * bool(level)
        lower = envs_with(claims, "loss is lower", REPRODUCED)
        yield f"{'; '.join(outcomes)}, and its lower loss held on {named(lower, 'no game')}."
        totals = {env: column(seeds, "ppo", "total") for env, seeds in full.items()}
        most = max(
            stats.welch(totals[env], column(seeds, "cppo", "total")).high / totals[env].mean()
            for env, seeds in full.items()
        )
        least = min(PUBLISHED[env].cppo / PUBLISHED[env].ppo - 1 for env in full)
        yield (
            f"Our intervals leave room for a gain of up to {most:.0%} over clipped PPO, where the "
            f"paper reports {least:.0%} or more."
        )
        ratios = [f"{ours.mean() / PUBLISHED[env].ppo:.0f}" for env, ours in totals.items()]
        yield (
            f"The baselines differ: on these games our PPO earns {listed(ratios)} times as much "
            "as the paper's."
        )
    yield from without_verdict([env for env in PUBLISHED if env not in full], gaps)


def _against_baselines(seeds: pd.DataFrame, name: str, digits: int, sign: int) -> tuple[str, bool]:
    """CPPO beside both PPOs in words, and whether it is significantly beyond either."""
    cppo, words, wins = column(seeds, "cppo", name), [], False
    for baseline in ALGORITHMS[:2]:
        values = column(seeds, baseline, name)
        test = stats.welch(values, cppo)
        words.append(f"minus {baseline}'s: {difference(values, cppo, test, digits)}")
        wins |= test.p < stats.ALPHA and sign * test.t < 0
    return "; ".join([number(cppo.mean(), digits), *words]), wins


def _claims(env: str, finding: Finding | None) -> Iterator[Claim]:
    paper = PUBLISHED[env]
    claims = [
        (f"{env}: CPPO's total", f"{paper.cppo:,}"),
        (f"{env}: CPPO's total is above PPO's", f"{paper.cppo:,} against {paper.ppo:,}"),
        (f"{env}: CPPO earns more an episode in the initial stage", "Fig. 3"),
        (f"{env}: CPPO's loss is lower", "Fig. 5"),
        (f"{env}: the printed thresholds correct β", "implied"),
    ]
    if finding is None:
        yield from (not_run(*claim) for claim in claims)
        return
    seeds = finding.tables["seeds"]
    yield place(claims[0][0], paper.cppo, 0, column(seeds, "cppo", "total"), finding)
    count = column(seeds, "kl_ppo", "printed_corrections").sum()
    outcomes = [
        _against_baselines(seeds, "total", 0, +1),
        _against_baselines(seeds, "early_mean", 1, +1),
        _against_baselines(seeds, "mean_loss", 4, -1),
        (f"{count:.0f} corrections", count > 0),
    ]
    for claim, outcome in zip(claims[1:], outcomes, strict=True):
        yield judge(*claim, *outcome, finding)


def _totals(env: str, finding: Finding) -> dict[str, str]:
    seeds, random, paper = finding.tables["seeds"], finding.tables["random"], PUBLISHED[env]
    episodes = seeds["episodes"].min()
    row = {"game": env, "episodes": f"{episodes:,} of {paper.episodes:,}"}
    row |= {"published CPPO": f"{paper.cppo:,}", "published PPO": f"{paper.ppo:,}"}
    spreads = {name: seeds.loc[seeds["algorithm"] == name, "total"] for name in ALGORITHMS}
    figures = {name: (totals.mean(), totals.std()) for name, totals in spreads.items()}
    figures["random"] = (episodes * random["return"].mean(), episodes * random["return"].sem())
    return row | {name: f"{number(x, 0)} ± {number(s, 0)}" for name, (x, s) in figures.items()}


def _corrections(env: str, seeds: pd.DataFrame) -> dict[str, str]:
    fragments, ours = (column(seeds, "cppo", name).sum() for name in ("fragments", "corrections"))
    return {
        "game": env,
        "fragments": number(fragments, 0),
        "our thresholds": f"{ours:.0f} ({ours / max(fragments, 1):.0%})",
        "printed thresholds": number(column(seeds, "kl_ppo", "printed_corrections").sum(), 0),
        "largest size of ξ": number(seeds["largest_xi"].max(), 2),
    }


def _figures(page: Page, findings: dict[str, Finding]) -> None:
    page.add("## Figures")
    figure, grid = page.panels(len(findings), 3)
    for (early, whole, loss), (env, finding) in zip(grid, findings.items(), strict=True):
        rewards = finding.tables["rewards"]
        start = rewards[rewards["episode"] <= rewards["episode"].quantile(EARLY_SHARE)]
        for axes, rows, stage in [(early, start, "initial stage"), (whole, rewards, "whole run")]:
            draw_seeds(axes, rows, "episode", "return", ALGORITHMS)
            random = finding.tables["random"]["return"].mean()
            axes.axhline(random, color="grey", linestyle="dotted", label="random")
            axes.set(title=f"{env}: {stage}", xlabel="episode", ylabel="training return")
        draw_seeds(loss, finding.tables["losses"], "episodes", "loss", ALGORITHMS)
        loss.set(title=f"{env}: loss", xlabel="episode")
    grid[0, 1].legend()
    caption = (
        "The paper's Figs. 3, 4 and 5: means over seeds, with 95% intervals. The algorithms "
        "minimise different objectives, so a lower loss is no sign of a better policy."
    )
    page.figure(figure, "curves", caption)
