"""Statistics over plain arrays. The baseline is always the first sample; undefined is NaN."""

import bisect
import math
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
import scipy.stats
from numpy.typing import ArrayLike
from scipy.special import stdtr, stdtrit

from rlx.analysis.rank_test import Floats, rank_test

ALPHA = 0.05
CONFIDENCE = 1 - ALPHA
POWER = 0.8
RESAMPLES = 2000
MOST_SEEDS = 10_000
LOPSIDED = 2  # a ratio of sample sizes
# A range below this share of the difference is rounding or a solved task's jitter, not variance.
NEGLIGIBLE_RANGE = 1e-4


class Welch(NamedTuple):
    """Welch's test, and its interval for the mean of the scores minus the baseline's."""

    t: float = math.nan
    p: float = math.nan
    df: float = math.nan
    low: float = math.nan
    high: float = math.nan


class MannWhitney(NamedTuple):
    u: float = math.nan
    p: float = math.nan


def why_undefined(baseline: Floats, scores: Floats, unit: str = "seed") -> str | None:
    """The reason that no test can be computed, if there is one."""
    both = np.concatenate([baseline, scores])
    if not np.isfinite(both).all():
        return "some scores are NaN or infinite"
    if min(len(baseline), len(scores)) < 2:
        return f"one {unit} supports no test; each side needs at least two"
    if constant(both):
        return "all scores are equal"
    return None


def welch(baseline: Floats, scores: Floats, alpha: float = ALPHA) -> Welch:
    """Two-sided; t is negative when the scores are higher. Undefined if neither side varies."""
    if not _varies(baseline, scores):
        return Welch()
    sizes = np.array([len(baseline), len(scores)])
    variances = np.array([baseline.var(ddof=1), scores.var(ddof=1)]) / sizes
    df = 1 / (np.square(variances / variances.sum()) / (sizes - 1)).sum()
    difference, error = mean_difference(baseline, scores), math.sqrt(variances.sum())
    t, half = -difference / error, error * stdtrit(df, 1 - alpha / 2)
    return Welch(*map(float, (t, 2 * stdtr(df, -abs(t)), df, difference - half, difference + half)))


def mann_whitney(baseline: Floats, scores: Floats) -> MannWhitney:
    """Two-sided; U counts the pairs that the baseline wins, a tie as half."""
    if why_undefined(baseline, scores):
        return MannWhitney()
    improvement, p = rank_test([(baseline, scores)])
    return MannWhitney(round(2 * (1 - improvement) * len(baseline) * len(scores)) / 2, p)


def difference_p(baseline: Floats, scores: Floats) -> float:
    """Welch's p, or the exact rank test's where neither side varies."""
    p = welch(baseline, scores).p
    return mann_whitney(baseline, scores).p if math.isnan(p) else p


def is_lopsided(baseline: Floats, scores: Floats) -> bool:
    return max(len(baseline), len(scores)) >= LOPSIDED * min(len(baseline), len(scores))


def confirmed_p(baseline: Floats, scores: Floats) -> float:
    """`difference_p`, but no less than the rank test's where one side has far more scores.

    There, Welch's test alone finds up to 17% of equal algorithms to differ if scores are skewed.
    """
    p = difference_p(baseline, scores)
    return max(p, mann_whitney(baseline, scores).p) if is_lopsided(baseline, scores) else p


def equivalence_p(baseline: Floats, scores: Floats, margin: float) -> float:
    """Schuirmann's two one-sided tests, that the means differ by less than `margin`."""
    if not _repeated(baseline, scores):
        return math.nan
    difference = mean_difference(baseline, scores)
    p = difference_p(baseline + math.copysign(margin, difference), scores) / 2
    return p if abs(difference) < margin else float(np.fmin(1 - p, 1))


def holm(p_values: ArrayLike) -> Floats:
    """Holm's step-down adjustment. A NaN stays NaN and does not count as a test."""
    p = np.asarray(p_values, dtype=float)
    tests = np.count_nonzero(~np.isnan(p))
    ascending = np.argsort(p)[:tests]
    adjusted = np.full_like(p, np.nan)
    adjusted[ascending] = np.maximum.accumulate(p[ascending] * np.arange(tests, 0, -1))
    return np.minimum(adjusted, 1)


def hedges_g(baseline: Floats, scores: Floats) -> float:
    """The gain over the baseline in pooled standard deviations, corrected for small samples."""
    if not _varies(baseline, scores):
        return math.nan
    df = len(baseline) + len(scores) - 2
    pooled_sd = math.sqrt((len(baseline) * baseline.var() + len(scores) * scores.var()) / df)
    return float((scores.mean() - baseline.mean()) / pooled_sd * (1 - 3 / (4 * df - 1)))


def probability_of_improvement(baseline: Floats, scores: Floats) -> float:
    """The chance that a random score beats a random baseline score, a tie as half."""
    return rank_test([(baseline, scores)]).improvement if _repeated(baseline, scores) else math.nan


def mean(scores: Floats) -> float:
    return float(scores.mean()) if len(scores) and np.isfinite(scores).all() else math.nan


def interquartile_mean(scores: Floats, axis: int = -1) -> Any:
    """The mean of the middle half, as in Agarwal et al. (2021)."""
    return scipy.stats.trim_mean(scores, 0.25, axis=axis)


def mean_difference(baseline: Floats, scores: Floats, axis: int = -1) -> Any:
    return scores.mean(axis) - baseline.mean(axis)


def mean_interval(scores: Floats, alpha: float = ALPHA) -> tuple[Any, Any]:
    """Student's interval for the mean over the first axis, which has a training seed a row."""
    if not _repeated(scores):
        return math.nan, math.nan
    seeds = len(scores)
    half = scores.std(axis=0, ddof=1) / math.sqrt(seeds) * stdtrit(seeds - 1, 1 - alpha / 2)
    return scores.mean(axis=0) - half, scores.mean(axis=0) + half


def bootstrap_interval(
    *samples: Floats,
    statistic: Callable[..., Any] = np.mean,
    resamples: int = RESAMPLES,
    alpha: float = ALPHA,
) -> tuple[Any, Any]:
    """The statistic ± t times its bootstrap error, with each sample's seeds resampled apart.

    Percentiles would cover 80% with three seeds. This widens as Student's interval does, by the
    smallest sample's size. It is the same on every call.
    """
    if not _repeated(*samples):
        return math.nan, math.nan
    rng = np.random.default_rng(0)
    batch = max(1, 1_000_000 // sum(sample.size for sample in samples))  # bounds memory
    estimates = []
    for start in range(0, resamples, batch):
        count = min(batch, resamples - start)
        drawn = [sample[rng.integers(len(sample), size=(len(sample), count))] for sample in samples]
        estimates.append(statistic(*drawn, axis=0))
    seeds = min(map(len, samples))
    error = np.concatenate(estimates).std(axis=0) * math.sqrt(seeds / (seeds - 1))
    centre, half = statistic(*samples, axis=0), error * stdtrit(seeds - 1, 1 - alpha / 2)
    return centre - half, centre + half


def seeds_needed(baseline: Floats, scores: Floats, alpha: float = ALPHA) -> float:
    """Seeds a side for the test to find the observed difference with probability POWER.

    Infinite when MOST_SEEDS would not do.
    """
    if why_undefined(baseline, scores):
        return math.nan
    variances = np.array([baseline.var(ddof=1), scores.var(ddof=1)])

    def enough(seeds: int) -> bool:
        effect = abs(mean_difference(baseline, scores)) / math.sqrt(variances.sum())
        df = (seeds - 1) / np.square(variances / variances.sum()).sum()
        critical = stdtrit(df, 1 - alpha / 2)
        # Far beyond the critical value the power is 1, and the noncentral t stops converging.
        shift = min(effect * math.sqrt(seeds), 10 * critical)
        return bool(scipy.stats.nct.sf(critical, df, shift) >= POWER)

    def enough_orderings(seeds: int) -> bool:
        return 2 / math.comb(2 * seeds, seeds) < alpha

    key = enough if _varies(baseline, scores) else enough_orderings
    seeds = bisect.bisect_left(range(MOST_SEEDS + 1), True, lo=2, key=key)
    return seeds if seeds <= MOST_SEEDS else math.inf


def constant(values: Floats) -> bool:
    # Equal returns summed in another order differ in their last bits; that is not variance.
    return bool(np.ptp(values) <= 1e-12 * np.abs(values).max())


def _repeated(*samples: Floats) -> bool:
    return all(len(sample) >= 2 and np.isfinite(sample).all() for sample in samples)


def _varies(baseline: Floats, scores: Floats) -> bool:
    if why_undefined(baseline, scores):
        return False
    negligible = NEGLIGIBLE_RANGE * abs(mean_difference(baseline, scores))
    return any(np.ptp(side) > negligible and not constant(side) for side in (baseline, scores))
