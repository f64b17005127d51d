"""Each group tested against its baseline, with what qualifies the verdict."""

import copy
import functools
import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np

from rlx.analysis import cautions, stats
from rlx.analysis.baselines import pair_with_baseline
from rlx.analysis.groups import Group
from rlx.analysis.metrics import ByEnv, Episodes, Final, Metric, Sample, Samples, for_env
from rlx.analysis.sequential import level_at_each_look, over_all_looks
from rlx.analysis.stats import Floats
from rlx.errors import RlxError

type Outcome = Literal[
    "better", "worse", "higher", "lower", "equivalent", "inconclusive", "withheld", "undefined"
]

UNITS = ("seed", "episode")
DECIDED = ("better", "worse", "higher", "lower", "equivalent")


@dataclass(frozen=True, eq=False, repr=False)
class Comparison:
    """Differences and effects are positive when `group` has higher values than `baseline`."""

    baseline: Group
    group: Group
    baseline_sample: Sample
    sample: Sample
    metric: Metric
    unit: str = "seed"
    margin: float | None = None
    # These depend on the other comparisons, and `compare` sets them.
    tests: int = 1
    holm_p: float = math.nan
    holm_equivalence_p: float = math.nan

    @property
    def values(self) -> tuple[Floats, Floats]:
        return self.baseline_sample.values, self.sample.values

    @property
    def n_baseline(self) -> int:
        return len(self.baseline_sample.values)

    @property
    def n(self) -> int:
        return len(self.sample.values)

    @property
    def mean_baseline(self) -> float:
        return stats.mean(self.baseline_sample.values)

    @property
    def mean(self) -> float:
        return stats.mean(self.sample.values)

    @property
    def difference(self) -> float:
        return self.mean - self.mean_baseline

    @property
    def has_failures(self) -> bool:
        return bool(self.sample.failed or self.baseline_sample.failed)

    @functools.cached_property
    def looks(self) -> tuple[int, ...]:
        return looks_of([self.baseline, self.group])

    @functools.cached_property
    def welch(self) -> stats.Welch:
        """Its interval holds over all looks."""
        return stats.welch(*self.values, level_at_each_look(stats.ALPHA, self.looks))

    @functools.cached_property
    def mann_whitney(self) -> stats.MannWhitney:
        return stats.mann_whitney(*self.values)

    @property
    def hedges_g(self) -> float:
        return stats.hedges_g(*self.values)

    @property
    def probability_of_improvement(self) -> float:
        higher = stats.probability_of_improvement(*self.values)
        return 1 - higher if self.metric.sign < 0 else higher

    @functools.cached_property
    def bootstrap(self) -> tuple[float, float]:
        seeds = self.values if self.unit == "seed" else (self.baseline.scores, self.group.scores)
        alpha = level_at_each_look(stats.ALPHA, self.looks)
        return stats.bootstrap_interval(*seeds, statistic=stats.mean_difference, alpha=alpha)

    @functools.cached_property
    def seeds_needed(self) -> float:
        # Planning at Holm's strictest level gives enough seeds however the other tests turn out.
        alpha = stats.ALPHA / self.tests
        return stats.seeds_needed(*self.values, alpha) if self.unit == "seed" else math.nan

    @functools.cached_property
    def survivors_p(self) -> float:
        return math.nan if self.obstacle else stats.difference_p(*self.values)

    @functools.cached_property
    def p(self) -> float:
        """Each missing seed counts as the most extreme value seen, against the difference."""
        if math.isnan(self.survivors_p):
            return math.nan
        if not self.has_failures:
            return stats.confirmed_p(*self.values)
        seen = np.concatenate(self.values)
        filled = self.against(self.difference, seen.min(), seen.max())
        holds = stats.mean_difference(*filled) * self.difference > 0
        return max(self.survivors_p, stats.confirmed_p(*filled)) if holds else 1.0

    @property
    def equivalence_p(self) -> float:
        """A missing seed could lie anywhere, so it rules equivalence out."""
        if self.margin is None or self.obstacle or self.has_failures:
            return math.nan
        return stats.equivalence_p(*self.values, self.margin)

    def against(self, direction: float, lowest: float, highest: float) -> tuple[Floats, Floats]:
        """Both samples, with their missing values set to speak against `direction`."""
        theirs, own = (highest, lowest) if direction > 0 else (lowest, highest)
        return (
            np.append(self.baseline_sample.values, [theirs] * self.baseline_sample.failed),
            np.append(self.sample.values, [own] * self.sample.failed),
        )

    @functools.cached_property
    def obstacle(self) -> tuple[Outcome, str] | None:
        """What rules out any test, whatever the values are."""
        if lack := self.sample.lack or self.baseline_sample.lack:
            return "undefined", lack
        for side in (self.group, self.baseline):
            if not side.runs:
                return "withheld", f"no seed of {side.label} finished"
        files = cautions.edited_files(self.baseline, self.group)
        if files and self.group.algorithm != self.baseline.algorithm:
            return "withheld", f"{', '.join(files)} changed between their runs"
        return None

    @functools.cached_property
    def verdict(self) -> tuple[Outcome, str | None]:
        """The outcome, and the reason if it is undefined or withheld."""
        if self.obstacle:
            return self.obstacle
        if self.holm_equivalence_p < stats.ALPHA:
            return "equivalent", None
        if self.holm_p < stats.ALPHA:
            return direction(self.difference, self.metric), None
        if reason := stats.why_undefined(*self.values, self.unit):
            return "undefined", reason
        return no_difference_shown(self.survivors_p if self.has_failures else self.p, self.p)

    @property
    def outcome(self) -> Outcome:
        return self.verdict[0]

    @property
    def why_undefined(self) -> str | None:
        return self.verdict[1]

    @functools.cached_property
    def cautions(self) -> list[str]:
        found = [
            *cautions.about_group(self.group),
            *cautions.about_group(self.baseline),
            *self.sample.cautions,
            *self.baseline_sample.cautions,
            *cautions.about_pair(self.baseline, self.group),
        ]
        return list(dict.fromkeys(found))

    def __repr__(self) -> str:
        pair = f"{self.group.label} against {self.baseline.label} on {self.group.env}"
        return f"<Comparison: {pair}, {self.outcome}>"


def compare(
    groups: Sequence[Group],
    baseline: str | None = None,
    unit: str = "seed",
    metric: Metric | None = None,
    margin: ByEnv = None,
    *,
    samples: Samples | None = None,
    metrics: int = 1,
) -> list[Comparison]:
    """Holm's correction covers all the comparisons, Bonferroni's that many `metrics`."""
    if unit not in UNITS:
        raise RlxError(f"The unit must be {' or '.join(UNITS)}, not '{unit}'.")
    metric = metric or Final()
    if unit == "episode":
        if metric.name != Final.name:
            raise RlxError(f"Only the final return has episodes, and '{metric.name}' has none.")
        samples = Episodes().samples(groups)
    samples = samples or metric.samples(groups)
    alone = [
        Comparison(one, other, samples[one], samples[other], metric, unit, for_env(margin, other))
        for one, other in pair_with_baseline(groups, baseline)
    ]
    differs = corrected(((each.p, each.looks) for each in alone), metrics)
    is_within = corrected(((each.equivalence_p, each.looks) for each in alone), metrics)
    tests = metrics * max(1, sum(not math.isnan(p) for p in differs))
    return [
        copy.replace(each, tests=tests, holm_p=float(p), holm_equivalence_p=float(within))
        for each, p, within in zip(alone, differs, is_within, strict=True)
    ]


def corrected(tests: Iterable[tuple[float, tuple[int, ...]]], metrics: int) -> Floats:
    """Each p for its looks, then for the other tests, then for the other metrics."""
    return np.minimum(metrics * stats.holm([over_all_looks(p, looks) for p, looks in tests]), 1)


def direction(difference: float, metric: Metric) -> Outcome:
    if not metric.sign:
        return "higher" if difference > 0 else "lower"
    return "better" if difference * metric.sign > 0 else "worse"


def no_difference_shown(survivors_p: float, p: float) -> tuple[Outcome, str | None]:
    if survivors_p < stats.ALPHA <= p:
        return "withheld", "the difference does not hold if the missing seeds went against it"
    return "inconclusive", None


def looks_of(groups: Iterable[Group]) -> tuple[int, ...]:
    return tuple(sorted({look for group in groups for run in group.runs for look in run.looks}))
