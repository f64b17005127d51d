"""The analysis's tables: exact for programs, and rounded for people."""

import math
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import pandas as pd

from rlx.analysis import stats
from rlx.analysis.comparisons import Comparison
from rlx.analysis.formatting import fixed, interval, number, p_value
from rlx.analysis.groups import Group

INTERVAL = f"{stats.CONFIDENCE:.0%} CI"


def scores_table(groups: Sequence[Group]) -> pd.DataFrame:
    return pd.DataFrame(
        [
            (group.env, group.label, run.seed, run.score, str(run.source))
            for group in groups
            for run in group.runs
        ],
        columns=["env", "algorithm", "seed", "return", "source"],
    )


def summary_table(groups: Sequence[Group]) -> pd.DataFrame:
    rows = []
    for group in groups:
        scores = group.scores
        if math.isnan(stats.mean(scores)):
            scores = scores * math.nan  # trimming or sorting must not hide a NaN
        low, high = stats.bootstrap_interval(scores)
        iqm_low, iqm_high = stats.bootstrap_interval(scores, statistic=stats.interquartile_mean)
        rows.append(
            {
                "env": group.env,
                "algorithm": group.label,
                "n": len(scores),
                "mean": scores.mean(),
                "mean_low": low,
                "mean_high": high,
                "std": scores.std(ddof=1) if len(scores) > 1 else math.nan,
                "iqm": stats.interquartile_mean(scores),
                "iqm_low": iqm_low,
                "iqm_high": iqm_high,
                "min": scores.min(),
                "max": scores.max(),
                "eval_episodes": len(group.episode_returns),
                "env_steps": group.env_steps,
            }
        )
    return pd.DataFrame(rows)


def comparisons_table(comparisons: Sequence[Comparison]) -> pd.DataFrame:
    columns: dict[str, Callable[[Comparison], object]] = {
        "env": lambda c: c.group.env,
        "baseline": lambda c: c.baseline.label,
        "algorithm": lambda c: c.group.label,
        "unit": lambda c: c.unit,
        "n_baseline": lambda c: c.n_baseline,
        "n": lambda c: c.n,
        "mean_baseline": lambda c: c.mean_baseline,
        "mean": lambda c: c.mean,
        "difference": lambda c: c.difference,
        "difference_low": lambda c: c.welch.low,
        "difference_high": lambda c: c.welch.high,
        "bootstrap_low": lambda c: c.bootstrap[0],
        "bootstrap_high": lambda c: c.bootstrap[1],
        "welch_t": lambda c: c.welch.t,
        "welch_df": lambda c: c.welch.df,
        "welch_p": lambda c: c.welch.p,
        "holm_p": lambda c: c.holm_p,
        "mwu_u": lambda c: c.mann_whitney.u,
        "mwu_p": lambda c: c.mann_whitney.p,
        "hedges_g": lambda c: c.hedges_g,
        "probability_of_improvement": lambda c: c.probability_of_improvement,
        "seeds_needed": lambda c: c.seeds_needed,
        "verdict": lambda c: c.outcome,
        "why_undefined": lambda c: c.why_undefined,
    }
    return _tabulate(comparisons, columns)


def readable_summary(summary: pd.DataFrame) -> pd.DataFrame:
    return _tabulate(
        list(summary.itertuples()),
        {
            "Env": lambda row: row.env,
            "Algorithm": lambda row: row.algorithm,
            "Seeds": lambda row: str(row.n),
            "Mean": lambda row: number(row.mean),
            f"Mean, {INTERVAL}": lambda row: interval(row.mean_low, row.mean_high),
            "SD": lambda row: number(row.std),
            "IQM": lambda row: number(row.iqm),
            f"IQM, {INTERVAL}": lambda row: interval(row.iqm_low, row.iqm_high),
            "Env steps": lambda row: (
                "unknown" if math.isnan(row.env_steps) else f"{row.env_steps:,.0f}"
            ),
        },
    )


def readable_comparisons(comparisons: Sequence[Comparison], unit: str) -> pd.DataFrame:
    columns: dict[str, Callable[[Comparison], object]] = {
        "Env": lambda c: c.group.env,
        "Algorithm": lambda c: c.group.label,
        "Baseline": lambda c: c.baseline.label,
        "Verdict": lambda c: c.outcome,
        f"{unit.capitalize()}s": lambda c: f"{c.n} vs {c.n_baseline}",
        "Difference": lambda c: number(c.difference),
        INTERVAL: lambda c: interval(c.welch.low, c.welch.high),
        "Welch t": lambda c: fixed(c.welch.t),
        "Welch p": lambda c: p_value(c.welch.p),
        "Holm p": lambda c: p_value(c.holm_p),
        "MWU p": lambda c: p_value(c.mann_whitney.p),
        "Hedges g": lambda c: fixed(c.hedges_g),
        "P(better)": lambda c: fixed(c.probability_of_improvement),
    }
    return _tabulate(comparisons, columns)


def _tabulate(items: Sequence[Any], columns: Mapping[str, Callable[[Any], object]]) -> pd.DataFrame:
    return pd.DataFrame({name: [cell(item) for item in items] for name, cell in columns.items()})
