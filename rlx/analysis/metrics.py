"""What is compared: one number for each run, taken the same way from all the runs on an env."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple, override

import numpy as np
import pandas as pd

from rlx import records
from rlx.analysis.curves import common_stretch, mean_height
from rlx.analysis.env_names import env_spellings
from rlx.analysis.groups import Group, bucket
from rlx.analysis.runs import RLX, Curve, Run, read_curve
from rlx.analysis.stats import Floats
from rlx.errors import RlxError, suggestion

# Budgets are rounded up to whole rollouts or generations, so a small gap means nothing.
BUDGET_TOLERANCE = 0.1
LATE_START = 0.25  # of a curve
LAST_SHARE = 0.1  # of a training curve, whose mean stands for the final return

type ByEnv = float | Mapping[str, float] | None

CURVES: dict[str, Callable[[Run], Curve | None]] = {
    "evaluation": lambda run: run.evaluation_curve,
    "training": lambda run: run.curve,
}


class Sample(NamedTuple):
    """A group's values of a metric."""

    values: Floats
    measure: str  # what they are, in words
    failed: int  # values that are missing because their run has no result
    cautions: tuple[str, ...] = ()
    lack: str | None = None  # why there are no values
    reached: int | None = None  # of values that are censored, those that are not


type Samples = dict[Group, Sample]


class Metric(ABC):
    name: str
    sign = 1  # 1 where more is better, -1 where less is, 0 where neither is known to be
    is_return = True

    def samples(self, groups: Iterable[Group]) -> Samples:
        by_env = bucket(groups, lambda group: group.env).values()
        return {g: sample for rivals in by_env for g, sample in self.on_one_env(rivals).items()}

    @abstractmethod
    def on_one_env(self, groups: Sequence[Group]) -> Samples: ...


class Final(Metric):
    name = "final"

    @override
    def on_one_env(self, groups: Sequence[Group]) -> Samples:
        readers = {"evaluation": _evaluation_score, "training": _training_score}
        kind = most_common_kind(groups, readers)
        cautions: tuple[str, ...] = ()
        if kind == "training":
            lacking = ", ".join(g.label for g in groups if not _all_have(g, _evaluation_score))
            cautions = (f"These are training returns: there is no evaluation of {lacking}.",)
        return {
            group: _sample(group, readers[kind], f"final {kind} return", cautions)
            for group in groups
        }


class Episodes(Metric):
    name = "final"

    @override
    def on_one_env(self, groups: Sequence[Group]) -> Samples:
        caution = (
            "This tests the evaluation episodes of these particular trained models, "
            "and says nothing about training."
        )
        samples = {}
        for group in groups:
            sample = _sample(group, _evaluation_score, "evaluation return", (caution,))
            returns = group.episode_returns
            failed = sample.failed * max(1, len(returns) // max(1, len(group.runs)))
            samples[group] = sample._replace(values=returns, failed=failed)
        return samples


class Area(Metric):
    name = "area"

    @override
    def on_one_env(self, groups: Sequence[Group]) -> Samples:
        kind, curves, start, end = _curves(groups)
        if start >= end:
            return _lacking(groups, self.name, "the curves on this env have no stretch in common")

        def height(run: Run) -> float | None:
            return mean_height(curves[run], start, end) if run in curves else None

        measure = f"area under the {kind} curve"
        return {g: _sample(g, height, measure, _cut_short(g, start, end)) for g in groups}


@dataclass(frozen=True)
class StepsToThreshold(Metric):
    """The restricted mean: a run that never gets there counts as needing all the steps."""

    threshold: ByEnv
    name = "steps"
    sign = -1
    is_return = False

    @override
    def on_one_env(self, groups: Sequence[Group]) -> Samples:
        if (threshold := for_env(self.threshold, groups[0])) is None:
            return _lacking(groups, self.name, "this env has no threshold")
        kind, curves, start, end = _curves(groups)
        if start >= end:
            return _lacking(groups, self.name, "the curves on this env have no stretch in common")
        # One grid for all, or the runs that were measured more often would get there sooner.
        sparsest = min((c.x[c.x <= end] for c in curves.values()), key=len, default=np.empty(0))
        grid = np.unique(np.append(sparsest, end).clip(start, end))
        there = {run: np.interp(grid, *curve) >= threshold for run, curve in curves.items()}

        def steps(run: Run) -> float | None:
            if run not in curves:
                return None
            return grid[there[run].argmax()] if there[run].any() else end

        samples = {}
        for group in groups:
            measure = f"steps to {kind} return {threshold:g}"
            sample = _sample(group, steps, measure, _cut_short(group, start, end))
            reached = sum(bool(there[run].any()) for run in group.runs if run in there)
            if reached < len(sample.values):
                censored = (
                    f"{len(sample.values) - reached} of {len(sample.values)} seeds of "
                    f"{group.label} had not reached {threshold:g} by step {end:,.0f} and count as "
                    "that step, so its mean is a lower bound."
                )
                sample = sample._replace(cautions=(*sample.cautions, censored))
            samples[group] = sample._replace(reached=reached)
        return samples


class Logged(Metric):
    """The last value in a column of progress.csv."""

    is_return = False

    def __init__(self, column: str) -> None:
        self.name, self.sign = column, int("return" in column and "std" not in column)

    @override
    def on_one_env(self, groups: Sequence[Group]) -> Samples:
        def last(run: Run) -> float | None:
            curve = logged_curve(run, self.name)
            return curve.y[-1] if curve else None

        return {group: _sample(group, last, f"last {self.name}") for group in groups}


def metric_named(name: str, groups: Sequence[Group], threshold: ByEnv = None) -> Metric:
    if name == StepsToThreshold.name:
        if threshold is None:
            raise RlxError("The metric 'steps' needs --threshold, the return to be reached.")
        return StepsToThreshold(threshold)
    if name in (Final.name, Area.name):
        return Final() if name == Final.name else Area()
    check_logged(name, groups, also=(Final.name, Area.name, StepsToThreshold.name))
    return Logged(name)


def check_logged(column: str, groups: Sequence[Group], also: Sequence[str] = ()) -> None:
    logged = dict.fromkeys(name for g in groups for run in g.runs[:1] for name in _columns(run))
    if column not in logged:
        known = [*also, *logged]
        raise RlxError(
            f"No run logged '{column}'.{suggestion(column, known)} "
            f"The choices are: {', '.join(known) or 'none'}."
        )


def logged_curve(run: Run, column: str) -> Curve | None:
    return Curve.of(*read_curve(run.source, y=column)) if column in _columns(run) else None


def for_env(values: ByEnv, group: Group) -> float | None:
    if not isinstance(values, Mapping):
        return values
    return next((values[name] for name in env_spellings(group) if name in values), None)


def most_common_kind(
    groups: Sequence[Group], readers: Mapping[str, Callable[[Run], object]]
) -> str:
    """The kind that most groups have, so that training never faces evaluation. Ties go first."""
    return max(readers, key=lambda kind: sum(_all_have(group, readers[kind]) for group in groups))


def _all_have(group: Group, read: Callable[[Run], object]) -> bool:
    return all(read(run) is not None for run in group.runs)


def _sample(
    group: Group, read: Callable[[Run], float | None], measure: str, cautions: tuple[str, ...] = ()
) -> Sample:
    values = [read(run) for run in group.runs]
    if None in values:
        return _lacking([group], measure, f"{group.label} has no {measure}")[group]
    return Sample(np.array(values, dtype=float), measure, len(group.failed), cautions)


def _lacking(groups: Sequence[Group], measure: str, reason: str) -> Samples:
    return {group: Sample(np.empty(0), measure, len(group.failed), lack=reason) for group in groups}


def _evaluation_score(run: Run) -> float | None:
    return run.score if len(run.episode_returns) or run.tool == RLX else None


def _training_score(run: Run) -> float | None:
    if not run.curve:
        return run.training_score
    start, end = max(run.curve.x[0], (1 - LAST_SHARE) * run.curve.x[-1]), run.curve.x[-1]
    return mean_height(run.curve, start, end) if start < end else run.curve.y[-1]


def _curves(groups: Sequence[Group]) -> tuple[str, dict[Run, Curve], float, float]:
    """Their kind, the curves, and the stretch that all of them cover."""
    kind = most_common_kind(groups, CURVES)
    having = [group for group in groups if _all_have(group, CURVES[kind])]
    curves = {run: curve for g in having for run in g.runs if (curve := CURVES[kind](run))}
    start, end = common_stretch(list(curves.values())) if curves else (math.nan, math.nan)
    return kind, curves, start, end


def _cut_short(group: Group, start: float, end: float) -> tuple[str, ...]:
    if end < (1 - BUDGET_TOLERANCE) * group.env_steps or start > LATE_START * end:
        return (f"Curves count from step {start:,.0f} to {end:,.0f}, which all on this env cover.",)
    return ()


def _columns(run: Run) -> list[str]:
    path = run.source / records.PROGRESS
    return list(pd.read_csv(path, nrows=0)) if run.tool == RLX else []
