"""Each group tested against its baseline, with one correction over all the tests."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from rlx.analysis import stats
from rlx.analysis.baselines import pair_with_baseline
from rlx.analysis.groups import Group
from rlx.errors import RlxError

Outcome = Literal["better", "worse", "inconclusive", "undefined"]

UNITS = ("seed", "episode")


@dataclass(frozen=True)
class Comparison:
    """Differences and effects are positive when `group` scores higher than `baseline`."""

    baseline: Group
    group: Group
    unit: str
    n_baseline: int
    n: int
    mean_baseline: float
    mean: float
    welch: stats.Welch
    holm_p: float
    mann_whitney: stats.MannWhitney
    hedges_g: float
    probability_of_improvement: float
    bootstrap: tuple[float, float]
    seeds_needed: float
    why_undefined: str | None

    @property
    def difference(self) -> float:
        return self.mean - self.mean_baseline

    @property
    def outcome(self) -> Outcome:
        if self.why_undefined:
            return "undefined"
        if self.holm_p < stats.ALPHA:
            return "better" if self.difference > 0 else "worse"
        return "inconclusive"


def compare(
    groups: Sequence[Group], baseline: str | None = None, unit: str = "seed"
) -> list[Comparison]:
    if unit not in UNITS:
        raise RlxError(f"The unit must be {' or '.join(UNITS)}, not '{unit}'.")
    by_seed = unit == "seed"
    sample = {group: group.scores if by_seed else group.episode_returns for group in groups}
    pairs = pair_with_baseline(groups, baseline)
    tests = [stats.welch(sample[first], sample[second]) for first, second in pairs]
    adjusted = stats.holm([test.p for test in tests])
    # Planning at Holm's strictest level gives enough seeds however the other tests turn out.
    planning_alpha = stats.ALPHA / max(1, sum(not math.isnan(test.p) for test in tests))

    comparisons = []
    for (first, second), test, holm_p in zip(pairs, tests, adjusted, strict=True):
        a, b = sample[first], sample[second]
        comparisons.append(
            Comparison(
                baseline=first,
                group=second,
                unit=unit,
                n_baseline=len(a),
                n=len(b),
                mean_baseline=stats.mean(a),
                mean=stats.mean(b),
                welch=test,
                holm_p=float(holm_p),
                mann_whitney=stats.mann_whitney(a, b),
                hedges_g=stats.hedges_g(a, b),
                probability_of_improvement=stats.probability_of_improvement(a, b),
                bootstrap=stats.bootstrap_interval(
                    first.scores, second.scores, statistic=stats.mean_difference
                ),
                seeds_needed=stats.seeds_needed(a, b, planning_alpha) if by_seed else math.nan,
                why_undefined=stats.why_undefined(a, b, unit),
            )
        )
    return comparisons
