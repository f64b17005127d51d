"""The genetic paper's protocol."""

import math
from typing import Any

import pandas as pd

from rlx import records
from scripts.papers.protocol import Outcome, Run, Study, runs_in

ENVS = ("frozen_lake",)
NOISY_SOLUTION = 0.78  # the paper's bar, for a score over 100 episodes
EXACT_SOLUTION = 0.72  # ours, for the champion's true chance of success
QUANTILES = {"low": 0.0, "q1": 0.25, "median": 0.5, "q3": 0.75, "high": 1.0}
CURVES = ("top_score", "mean_score", "champion_return")

# What each scale changes in the two experiments, and the seconds that all its runs take.
_SMOKE = ["seed=0,1", "algorithm.generations=3", "algorithm.episodes=5"]
CHANGES = {
    "quick": (["seed=range(5)", "algorithm.generations=300"], ["seed=range(3)"]),
    "smoke": (_SMOKE, [*_SMOKE, "algorithm.population=10", "algorithm.mutation_scale=0.1"]),
}
SECONDS = {"quick": 250, "smoke": 30}
FULL_SECONDS = 550


def seconds(study: Study) -> float:
    return SECONDS.get(study.scale, FULL_SECONDS)


def run(study: Study) -> Outcome:
    main_changes, grid_changes = CHANGES.get(study.scale, ([], []))
    main = list(runs_in(study.sweep("fig5", "experiment=genetic_fig5", *main_changes)))
    grid = list(runs_in(study.sweep("settings", "experiment=genetic_settings", *grid_changes)))
    seeds, settings = (pd.DataFrame(map(_summary, runs)) for runs in (main, grid))
    extent = "; ".join(
        f"{what}: {table['seed'].nunique()} seeds of {table['generations'].max()} generations"
        for what, table in [("main", seeds), ("settings", settings)]
    )
    tables = {"seeds": seeds, "settings": settings, "curves": _curves(main)}
    return Outcome(tables, main + grid, extent, study.scale not in CHANGES)


def _summary(run: Run) -> dict[str, Any]:
    progress, config = run.read(records.PROGRESS), records.read_config(run.folder)["algorithm"]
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
