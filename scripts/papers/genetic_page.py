"""The genetic paper's claims beside our results."""

import math
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.stats import rankdata

from rlx.analysis import stats
from rlx.analysis.figures import styles_for
from scripts.papers.findings import Finding
from scripts.papers.genetic import ENVS, EXACT_SOLUTION, NOISY_SOLUTION, SLOW, WELL_SET
from scripts.papers.opening import listed
from scripts.papers.page import NOT_REPRODUCED, Claim, Page, column, judge, number, p_value

BASELINE = "ga"
MODIFICATIONS = {"ga_msm": "Multi-step mutation", "ga_directed": "Directed crossover"}
VARIANTS = (BASELINE, *MODIFICATIONS, "ga_msm_directed")
REGIMES = {SLOW: "In the paper's regime", WELL_SET: "With better settings"}
TITLES = {
    "mean_score": "population's mean score",
    "top_score": "top score",
    "champion_return": "champion's exact return",
}


def write(findings: dict[str, Finding], folder: Path) -> str:
    findings = {env: findings[env] for env in ENVS if env in findings}
    claims = {env: list(_claims(finding)) for env, finding in findings.items()}
    page = Page(
        folder,
        "Results: the genetic paper",
        list(_opening(claims, findings)),
        "Faycal and Zito, *Direct Mutation and Crossover in Genetic Algorithms Applied to "
        "Reinforcement Learning Tasks*, on FrozenLake. The paper gives no population or mutation "
        "scale, so the whole protocol runs twice: at settings where the plain GA is as slow as the "
        "paper's, and at those of `recipe=plain`. The other assumptions are in `docs/genetic.md`.",
    )
    page.add(
        "## Claims",
        "Each p is from a two-sided Mann–Whitney test over seeds against the plain GA, and each "
        "figure is a median. The last generation's scores are held to the paper's p < 0.01, the "
        'costs of a solution to p < 0.05. "Often" is read as at least three runs in ten. A '
        f"solution is the paper's: a top score of {NOISY_SOLUTION} in one generation.",
    )
    for env, finding in findings.items():
        page.add(f"### {REGIMES[env]}: {_settings(finding)}")
        page.claims(claims[env])
    for env, finding in findings.items():
        page.add(f"## {REGIMES[env]}")
        _details(page, env, finding)
    if SLOW in findings:
        _calibration(page, findings[SLOW].tables["calibration"])
    if WELL_SET in findings:
        page.add(
            "## All variants, by population and mutation scale",
            f"Median generations to an exact return of {EXACT_SOLUTION}, with the median exact "
            "return of the final champion in brackets. These medians rest on few seeds, so read "
            "the ranking as a trend.",
        )
        grid = findings[WELL_SET].tables["settings"].groupby(["population", "mutation_scale"])
        page.table([_ranking(*setting, runs) for setting, runs in grid])
    return page.finish(findings)


def _settings(finding: Finding) -> str:
    seeds = finding.tables["seeds"]
    return f"population {seeds['population'][0]}, mutation scale {seeds['mutation_scale'][0]}"


def _opening(claims: dict[str, list[Claim]], findings: dict[str, Finding]) -> Iterator[str]:
    full = {env: finding.tables["seeds"] for env, finding in findings.items() if finding.is_full}

    def held(words: str, *envs: str) -> str:
        verdicts = {(c.claim.partition(words)[0], c.verdict) for env in envs for c in claims[env]}
        return _subject([t for t in MODIFICATIONS.values() if (t, NOT_REPRODUCED) not in verdicts])

    if full:
        solvers = held(" typically solves", *full)
        yield f"{solvers.capitalize()} typically solved FrozenLake in under 150 generations."
    for env, seeds in full.items():
        solved = np.isfinite(column(seeds, BASELINE, "generations_to_noisy"))
        faster, higher = held(" needs fewer generations", env), held(" raises the final top", env)
        yield (
            f"{REGIMES[env]} ({_settings(findings[env])}), the plain GA solved it on "
            f"{solved.sum()} of {len(solved)} seeds, and {faster} was significantly faster"
            + (" or" if faster == higher == _subject([]) else f", and {higher}")
            + " ended with a significantly higher top score."
        )
    if missing := [f"`{env}`" for env in ENVS if env not in full]:
        yield f"The test is not complete: there are no full runs for {listed(missing)}."
        return
    leads = [f"{_subject(_exactly_faster(full[env]))} {REGIMES[env].lower()}" for env in full]
    yield (
        "The paper's bar for a solution can be passed by luck; by an exact one, the plain GA was "
        f"beaten by {' and by '.join(leads)}."
    )


def _subject(titles: list[str]) -> str:
    return "each modification" if titles[1:] else listed(titles, "neither modification").lower()


def _exactly_faster(seeds: pd.DataFrame) -> list[str]:
    """By ranks, since both medians may be "never"."""
    plain, titles = column(seeds, BASELINE, "generations_to_exact"), []
    for variant, title in MODIFICATIONS.items():
        costs = column(seeds, variant, "generations_to_exact")[:, None]
        is_ahead = (costs < plain).sum() > (costs > plain).sum()
        if is_ahead and _test(seeds, variant, "generations_to_exact")[-1] < stats.ALPHA:
            titles.append(title)
    return titles


def _details(page: Page, env: str, finding: Finding) -> None:
    seeds = finding.tables["seeds"]
    _figures(page, env, finding.tables["curves"])
    page.add("The last generation:")
    page.table([_last_generation(seeds, variant) for variant in VARIANTS])
    page.add(
        "The cost of a solution, by the paper's noisy bar and by an exact return of "
        f"{EXACT_SOLUTION} for a generation's top individual. A run that never gets there ranks "
        "last."
    )
    page.table([_costs(seeds, variant, bar) for bar in ("noisy", "exact") for variant in VARIANTS])


def _calibration(page: Page, runs: pd.DataFrame) -> None:
    page.add(
        "## How the paper's regime was chosen",
        "From the plain GA alone, on seeds that no comparison uses. Each cell counts the runs that "
        "reached the paper's bar. The paper's baseline often fails within its budget, but not "
        "always, so the regime is the setting nearest a half.",
    )
    page.table(
        {"population": str(population)}
        | {
            f"scale {scale:g}": f"{np.isfinite(costs).sum()} of {len(costs)}"
            for scale, costs in rows.groupby("mutation_scale")["generations_to_noisy"]
        }
        for population, rows in runs.groupby("population")
    )


def _test(seeds: pd.DataFrame, variant: str, name: str) -> tuple[float, float, float]:
    """The variant's median, the baseline's, and p."""
    baseline, values = column(seeds, BASELINE, name), column(seeds, variant, name)
    # Ranks, because a run that never solved the task costs infinity.
    ranks = np.split(rankdata([*baseline, *values]), [len(baseline)])
    return float(np.median(values)), float(np.median(baseline)), stats.mann_whitney(*ranks).p


def _cost(value: float) -> str:
    return number(value, 0) if math.isfinite(value) else "never"


def _claims(finding: Finding) -> Iterator[Claim]:
    seeds = finding.tables["seeds"]
    for variant, title in MODIFICATIONS.items():
        for name in ("top_score", "mean_score"):
            median, baseline, p = _test(seeds, variant, name)
            ours = f"{median:.3f} against {baseline:.3f}, {p_value(p)}"
            if (variant, name) == ("ga_directed", "mean_score"):
                claim = f"{title} does not change the final {TITLES[name]}"
                yield judge(claim, "not significant", ours, not p < 0.01, finding)
            else:
                claim = f"{title} raises the final {TITLES[name]}"
                yield judge(claim, "p < 0.01", ours, median > baseline and p < 0.01, finding)
        for cost in ("generations", "episodes"):
            median, baseline, p = _test(seeds, variant, f"{cost}_to_noisy")
            ours = f"{_cost(median)} against {_cost(baseline)}, {p_value(p)}"
            claim = f"{title} needs fewer {cost} to a solution"
            yield judge(claim, "stated", ours, median < baseline and p < 0.05, finding)
        median, _, _ = _test(seeds, variant, "generations_to_noisy")
        claim = f"{title} typically solves the task in under 150 generations"
        yield judge(claim, "Fig. 5", _cost(median), median < 150, finding)

    unsolved = ~np.isfinite(column(seeds, BASELINE, "generations_to_noisy"))
    ours = f"{unsolved.sum()} of {len(unsolved)} runs never solved it"
    claim = "The plain GA often needs more than 500 generations"
    yield judge(claim, "Fig. 5", ours, unsolved.mean() >= 0.3, finding)
    optimum = seeds["optimal_return"].max()
    ours = f"the optimal policy averages {optimum:.5f}"
    claim = "A policy can average the score that counts as a solution"
    yield judge(claim, str(NOISY_SOLUTION), ours, optimum >= NOISY_SOLUTION, finding)


def _figures(page: Page, env: str, curves: pd.DataFrame) -> None:
    styles = styles_for(VARIANTS)
    figure, grid = page.panels(1, len(TITLES), sharey=True)
    for axes, (name, title) in zip(grid.flat, TITLES.items(), strict=True):
        for variant, rows in curves.groupby("algorithm"):
            axes.plot(rows["generation"], rows[f"{name}_median"], label=variant, **styles[variant])
        axes.set(title=title, xlabel="generation", xscale="log")
    grid[0, 0].legend()
    page.figure(
        figure, f"{env}_medians", "The paper's Fig. 5, and the exact return: medians over seeds."
    )

    figure, grid = page.panels(2, len(VARIANTS), sharex=True, sharey=True)
    for row, name in zip(grid, ("top_score", "mean_score"), strict=True):
        for axes, variant in zip(row, VARIANTS, strict=True):
            rows, colour = curves[curves["algorithm"] == variant], styles[variant]["color"]
            axes.plot(rows["generation"], rows[f"{name}_median"], color=colour)
            for edges in (("low", "high"), ("q1", "q3")):
                band = (rows[f"{name}_{edge}"] for edge in edges)
                axes.fill_between(rows["generation"], *band, color=colour, alpha=0.2, lw=0)
            axes.set(title=variant, xlabel="generation", ylabel=TITLES[name])
            axes.label_outer()
    page.figure(
        figure, f"{env}_spread", "Figs. 6–8: the median, the quartiles and the range over seeds."
    )


def _last_generation(seeds: pd.DataFrame, variant: str) -> dict[str, str]:
    row = {"variant": variant}
    for name in ("top_score", "mean_score", "exact_return"):
        median, _, p = _test(seeds, variant, name)
        row[name.replace("_", " ")] = f"{median:.3f}{_against_baseline(variant, p)}"
    accepted = np.median(column(seeds, variant, "lookaheads_accepted"))
    return row | {"look-aheads accepted": number(accepted, 0)}


def _costs(seeds: pd.DataFrame, variant: str, bar: str) -> dict[str, str]:
    solved = np.isfinite(column(seeds, variant, f"generations_to_{bar}"))
    row = {"bar": bar, "variant": variant, "solved": f"{solved.sum()} of {len(solved)}"}
    for cost in ("generations", "episodes"):
        median, _, p = _test(seeds, variant, f"{cost}_to_{bar}")
        row[cost] = _cost(median) + _against_baseline(variant, p)
    return row


def _against_baseline(variant: str, p: float) -> str:
    return "" if variant == BASELINE else f" ({p_value(p)})"


def _ranking(population: int, scale: float, runs: pd.DataFrame) -> dict[str, str]:
    medians = runs.groupby("algorithm")[["generations_to_exact", "exact_return"]].median()
    cells = {
        variant: f"{_cost(generations)} ({exact:.3f})"
        for variant, generations, exact in medians.loc[list(VARIANTS)].itertuples()
    }
    order = medians.sort_values(list(medians), ascending=[True, False]).index
    setting = {"population": str(population), "mutation scale": f"{scale:g}"}
    return setting | cells | {"best first": ", ".join(order)}
