"""The analysis's tables at full precision, for programs."""

import math
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from rlx.analysis import cautions, stats
from rlx.analysis.aggregate import Arm, Normalization, Overall
from rlx.analysis.comparisons import Comparison, looks_of
from rlx.analysis.findings import Findings
from rlx.analysis.groups import Group, bucket, settings_text
from rlx.analysis.metrics import Final, Sample, Samples
from rlx.analysis.sequential import level_at_each_look


def tabulate(items: Sequence[Any], columns: Mapping[str, Callable[[Any], object]]) -> pd.DataFrame:
    return pd.DataFrame({name: [cell(item) for item in items] for name, cell in columns.items()})


def scores_table(findings: Sequence[Findings]) -> pd.DataFrame:
    others = [found for found in findings if found.metric.name != Final.name]
    rows = []
    for group in findings[0].samples:
        for place, run in enumerate([*group.runs, *group.failed]):
            row: dict[str, object] = {"env": group.env, "algorithm": group.label, "seed": run.seed}
            row |= {"return": run.score, "source": str(run.source)}
            row["status"] = "unfinished" if run.problem else "finished"
            for found in others:
                values = found.samples[group].values
                row[f"metric_{found.metric.name}"] = values[place] if place < len(values) else None
            rows.append(row)
    return pd.DataFrame(rows)


def summary_table(samples: Samples) -> pd.DataFrame:
    return pd.DataFrame([_summary_row(group, sample) for group, sample in samples.items()])


def group_cautions(group: Group, sample: Sample) -> list[str]:
    return [*cautions.about_group(group), *sample.cautions]


def _summary_row(group: Group, sample: Sample) -> dict[str, object]:
    values = sample.values
    if math.isnan(stats.mean(values)):
        values = np.full(1, math.nan)  # trimming or sorting must not hide a NaN
    alpha = level_at_each_look(stats.ALPHA, looks_of([group]))
    low, high = stats.mean_interval(values, alpha)
    iqm = stats.bootstrap_interval(values, statistic=stats.interquartile_mean, alpha=alpha)
    return {
        "env": group.env,
        "algorithm": group.label,
        "n": len(group.runs),
        "failed": len(group.failed),
        "mean": values.mean(),
        "mean_low": low,
        "mean_high": high,
        "std": values.std(ddof=1) if len(values) > 1 else math.nan,
        "iqm": stats.interquartile_mean(values),
        "iqm_low": iqm[0],
        "iqm_high": iqm[1],
        "min": values.min(),
        "max": values.max(),
        "eval_episodes": len(group.episode_returns),
        "env_steps": group.env_steps,
        "measure": sample.measure,
        "reached": sample.reached,
        "cautions": " ".join(group_cautions(group, sample)),
    }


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
        "metric": lambda c: c.metric.name,
        "measure": lambda c: c.sample.measure,
        "failed_baseline": lambda c: len(c.baseline.failed),
        "failed": lambda c: len(c.group.failed),
        "looks": lambda c: max(1, len(c.looks)),
        "margin": lambda c: c.margin,
        "equivalence_p": lambda c: c.holm_equivalence_p,
        "cautions": lambda c: " ".join(c.cautions),
    }
    return tabulate(comparisons, columns)


def aggregate_rows(
    arms: Sequence[Arm], answers: Sequence[Overall]
) -> list[tuple[Arm, Overall | None]]:
    """Each arm with each answer about it. A baseline has none."""
    by_label = bucket(answers, lambda answer: answer.label)
    return [(arm, answer) for arm in arms for answer in by_label.get(arm.label, (None,))]


def aggregate_verdict(arm: Arm, answer: Overall | None, answers: Sequence[Overall]) -> str:
    if answer:
        return answer.outcome
    return "baseline" if any(other.baseline == arm.label for other in answers) else "undefined"


def aggregate_table(
    arms: Sequence[Arm], findings: Findings, normalization: Normalization
) -> pd.DataFrame:
    rows = []
    for arm, answer in aggregate_rows(arms, findings.overall):
        verdict = aggregate_verdict(arm, answer, findings.overall)
        own = arm.label if verdict == "baseline" else None
        row: dict[str, object] = {"algorithm": arm.label}
        row["baseline"] = answer.baseline if answer else own
        for name, estimate in arm.estimates.items():
            row |= zip((name, f"{name}_low", f"{name}_high"), estimate, strict=True)
        rows.append(
            row
            | {
                "probability_of_improvement": answer and answer.probability_of_improvement,
                "p": answer and answer.holm_p,
                "verdict": verdict,
                "why_undefined": answer and answer.verdict[1],
                "envs": len(arm.groups),
                "n": sum(len(group.runs) for group in arm.groups),
                "failed": sum(len(group.failed) for group in arm.groups),
                "metric": findings.metric.name,
                "normalization": normalization.name,
                "cautions": answer and " ".join(answer.cautions),
            }
        )
    return pd.DataFrame(rows)


def settings_table(groups: Sequence[Group]) -> pd.DataFrame:
    """What labels leave out: each value that was tuned, or that another group on the env lacks."""
    rows = []
    for rivals in bucket(groups, lambda group: group.env).values():
        settings = {group: settings_text(group.first) for group in rivals}
        for group, own in settings.items():
            peers = [settings[g] for g in rivals if g.first.tool == group.first.tool]
            shown = {
                key: value
                for key, value in own.items()
                if key in group.first.tuned or any(p.get(key, value) != value for p in peers)
            }
            shown.pop("algorithm.learner", None)
            traits = {**group.task, **shown, **group.swept}
            rows += [(group.env, group.label, key, value) for key, value in traits.items()]
    return pd.DataFrame(rows, columns=["env", "algorithm", "key", "value"])
