"""The genetic paper's protocol: where the plain GA is as slow as the paper's, and well set."""

import math
from typing import Any, NamedTuple

import pandas as pd

from rlx import records
from scripts.papers.protocol import Outcome, Run, Study, runs_in


class Regime(NamedTuple):
    comparison: str  # the experiment that decides the claims
    grid: str  # the experiment, and its table, over the settings that the paper leaves out
    seconds: float  # of both, on one core


SLOW, WELL_SET = "frozen_lake_slow", "frozen_lake"
ENVS = {
    SLOW: Regime("regime", "calibration", 450),
    WELL_SET: Regime("fig5", "settings", 550),
}
NOISY_SOLUTION = 0.78  # the paper's bar, for a score over 100 episodes
EXACT_SOLUTION = 0.72  # ours, for the champion's true chance of success
QUANTILES = {"low": 0.0, "q1": 0.25, "median": 0.5, "q3": 0.75, "high": 1.0}
CURVES = ("top_score", "mean_score", "champion_return")

# What each scale changes in the comparison and in the grid, and its share of the time.
_SMOKE = ["algorithm.generations=3", "algorithm.episodes=5", "algorithm.population=10"]
CHANGES = {
    "full": ([], [], 1),
    "quick": (["seed=range(5)", "algorithm.generations=300"], ["seed=range(3)"], 0.35),
    "smoke": ([*_SMOKE, "seed=0,1"], [*_SMOKE, "seed=0", "algorithm.mutation_scale=0.1"], 0.03),
}


def separable_seeds(study: Study) -> int:
    return 0  # its curves are quantiles over all of them


def seconds(study: Study) -> float:
    return ENVS[study.env].seconds * CHANGES[study.scale][-1]


def run(study: Study) -> Outcome:
    regime, (main_changes, grid_changes, _) = ENVS[study.env], CHANGES[study.scale]
    grid, main = (
        list(runs_in(study.sweep(name, f"experiment=genetic_{name}", *changes)))
        for name, changes in [(regime.grid, grid_changes), (regime.comparison, main_changes)]
    )
    tables = {"seeds": pd.DataFrame(map(_summary, main))}
    tables[regime.grid] = pd.DataFrame(map(_summary, grid))
    extent = "; ".join(
        f"{what}: {table['seed'].nunique()} seeds of {table['generations'].max()} generations"
        for what, table in zip(("main", regime.grid), tables.values(), strict=True)
    )
    return Outcome(tables | {"curves": _curves(main)}, main + grid, extent)


def _summary(run: Run) -> dict[str, Any]:
    progress, config = run.read(records.PROGRESS), run.settings("algorithm")
    last = progress.iloc[-1]
    row = run.labels | {
        "population": config["population"],
        "mutation_scale": config["mutation_scale"],
        "generations": run.result["generations"],
        "top_score": last["top_score"],
        "mean_score": last["mean_score"],
        "exact_return": run.result["exact_return"],
        "optimal_return": run.result["optimal_return"],
        "lookaheads_accepted": run.result["lookaheads_accepted"],
    }
    for bar, solved in [
        ("noisy", progress["top_score"] >= NOISY_SOLUTION),
        ("exact", progress["champion_return"] >= EXACT_SOLUTION),
    ]:
        for cost, name in [("generations", "generation"), ("episodes", "episodes")]:
            row[f"{cost}_to_{bar}"] = progress.loc[solved, name].min() if solved.any() else math.inf
    return row


def _curves(runs: list[Run]) -> pd.DataFrame:
    progress = pd.concat(run.read(records.PROGRESS).assign(**run.labels) for run in runs)
    shown = progress[(progress["generation"] <= 60) | (progress["generation"] % 5 == 0)]
    seeds = shown.groupby(["algorithm", "generation"])
    columns = {
        f"{curve}_{name}": seeds[curve].quantile(quantile).round(3)
        for curve in CURVES
        for name, quantile in QUANTILES.items()
    }
    return pd.DataFrame(columns).reset_index()
