"""Statistics over plain arrays. The baseline is always the first sample; undefined is NaN."""

import bisect
import math
import warnings
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
import scipy.stats
from numpy.typing import ArrayLike, NDArray

Floats = NDArray[np.float64]

ALPHA = 0.05
CONFIDENCE = 1 - ALPHA
POWER = 0.8
RESAMPLES = 10_000
MOST_SEEDS = 10_000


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
    """The reason that Welch's test cannot be computed, if there is one."""
    if not np.isfinite(np.concatenate([baseline, scores])).all():
        return "some scores are NaN or infinite"
    if min(len(baseline), len(scores)) < 2:
        return f"one {unit} supports no test; each side needs at least two"
    if _constant(np.concatenate([baseline, scores])):
        return "all scores are equal"
    if _constant(baseline) and _constant(scores):
        return "the scores do not vary on either side, so there is no variance to test against"
    return None


def welch(baseline: Floats, scores: Floats) -> Welch:
    """Two-sided; t is negative when the scores are higher than the baseline's."""
    if why_undefined(baseline, scores):
        return Welch()
    with warnings.catch_warnings():
        # SciPy warns when one side is constant, as on a solved task. The test is still defined.
        warnings.filterwarnings("ignore", "Precision loss", RuntimeWarning)
        test = scipy.stats.ttest_ind(baseline, scores, equal_var=False)
    low, high = test.confidence_interval(CONFIDENCE)
    return Welch(*map(float, (test.statistic, test.pvalue, test.df, -high, -low)))


def mann_whitney(baseline: Floats, scores: Floats) -> MannWhitney:
    """Two-sided; U counts the pairs that the baseline wins, a tie as half."""
    if not _repeated(baseline, scores) or _constant(np.concatenate([baseline, scores])):
        return MannWhitney()
    return MannWhitney(*map(float, scipy.stats.mannwhitneyu(baseline, scores)))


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
    if why_undefined(baseline, scores):
        return math.nan
    df = len(baseline) + len(scores) - 2
    pooled_sd = math.sqrt((len(baseline) * baseline.var() + len(scores) * scores.var()) / df)
    return float((scores.mean() - baseline.mean()) / pooled_sd * (1 - 3 / (4 * df - 1)))


def probability_of_improvement(baseline: Floats, scores: Floats) -> float:
    """The chance that a random score beats a random baseline score, a tie as half."""
    if not _repeated(baseline, scores):
        return math.nan
    wins = scipy.stats.mannwhitneyu(scores, baseline, method="asymptotic").statistic
    return float(wins / (len(baseline) * len(scores)))


def mean(scores: Floats) -> float:
    return float(scores.mean()) if len(scores) and np.isfinite(scores).all() else math.nan


def interquartile_mean(scores: Floats, axis: int = -1) -> Any:
    """The mean of the middle half, as in Agarwal et al. (2021)."""
    return scipy.stats.trim_mean(scores, 0.25, axis=axis)


def mean_difference(baseline: Floats, scores: Floats, axis: int = -1) -> Any:
    return scores.mean(axis) - baseline.mean(axis)


def bootstrap_interval(
    *samples: Floats, statistic: Callable[..., Any] = np.mean, resamples: int = RESAMPLES
) -> tuple[Any, Any]:
    """A percentile interval, the same on every call. Each sample has a training seed a row."""
    if not _repeated(*samples):
        return math.nan, math.nan
    with warnings.catch_warnings():
        # Constant scores rightly give an interval of no width.
        warnings.simplefilter("ignore", scipy.stats.DegenerateDataWarning)
        low, high = scipy.stats.bootstrap(
            samples,
            statistic,
            n_resamples=resamples,
            batch=max(1, 1_000_000 // sum(sample.size for sample in samples)),  # bounds memory
            confidence_level=CONFIDENCE,
            method="percentile",
            rng=np.random.default_rng(0),
        ).confidence_interval
    return low, high


def seeds_needed(baseline: Floats, scores: Floats, alpha: float = ALPHA) -> float:
    """Seeds a side for Welch's test to find the observed difference with probability POWER.

    Infinite when MOST_SEEDS would not do.
    """
    if why_undefined(baseline, scores):
        return math.nan
    variances = np.array([baseline.var(ddof=1), scores.var(ddof=1)])
    effect = abs(mean_difference(baseline, scores)) / math.sqrt(variances.sum())
    df_per_seed = 1 / np.square(variances / variances.sum()).sum()

    def enough(seeds: int) -> bool:
        df = (seeds - 1) * df_per_seed
        critical = scipy.stats.t.isf(alpha / 2, df)
        # Far beyond the critical value the power is 1, and the noncentral t stops converging.
        shift = min(effect * math.sqrt(seeds), 10 * critical)
        return bool(scipy.stats.nct.sf(critical, df, shift) >= POWER)

    seeds = bisect.bisect_left(range(MOST_SEEDS + 1), True, lo=2, key=enough)
    return seeds if seeds <= MOST_SEEDS else math.inf


def _repeated(*samples: Floats) -> bool:
    return all(len(sample) >= 2 and np.isfinite(sample).all() for sample in samples)


def _constant(values: Floats) -> bool:
    # Equal returns summed in another order differ in their last bits; that is not variance.
    return bool(np.ptp(values) <= 1e-12 * np.abs(values).max())
