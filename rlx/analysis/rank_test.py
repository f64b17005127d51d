"""The Mann–Whitney test and its stratified form, exact even where scores tie."""

import functools
import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import scipy.stats
from numpy.typing import NDArray
from scipy.special import ndtr

type Floats = NDArray[np.float64]

# Of both sides' size times the smaller side's: 35 a side. The normal limit serves above that.
MOST_EXACT = 2500
FINEST_GRID = 5000


class RankTest(NamedTuple):
    improvement: float = math.nan  # the chance that a score beats a baseline score, a tie as half
    p: float = math.nan


def rank_test(strata: Sequence[tuple[Floats, Floats]]) -> RankTest:
    """Two-sided, of the mean probability of improvement over (baseline, scores) pairs.

    Scores are exchanged only within a pair, so no pair's scale matters.
    """
    ranked = [_Stratum.of(baseline, scores) for baseline, scores in strata]
    improvement = float(np.mean([each.half_wins / each.most for each in ranked]))
    if all(len(each.ranks) * each.fewer <= MOST_EXACT for each in ranked):
        return RankTest(improvement, _exact_p(ranked))
    sd = math.sqrt(sum(each.variance for each in ranked)) / len(ranked)
    continuity = 1 / (len(ranked) * min(each.most for each in ranked))
    z = max(0, abs(improvement - 0.5) - continuity) / sd if sd else 0
    return RankTest(improvement, float(2 * ndtr(-z)))


class _Stratum(NamedTuple):
    ranks: tuple[int, ...]  # doubled, so that those of ties are whole
    n: int
    half_wins: int

    @classmethod
    def of(cls, baseline: Floats, scores: Floats) -> _Stratum:
        ranks = (2 * scipy.stats.rankdata(np.concatenate([scores, baseline]))).astype(int)
        n = len(scores)
        return cls(tuple(sorted(ranks.tolist())), n, int(ranks[:n].sum()) - n * (n + 1))

    @property
    def fewer(self) -> int:
        return min(self.n, len(self.ranks) - self.n)

    @property
    def most(self) -> int:
        return 2 * self.n * (len(self.ranks) - self.n)

    @property
    def variance(self) -> float:
        """Of the probability of improvement, over all exchanges."""
        return float(np.var(self.ranks, ddof=1)) / (2 * self.most * len(self.ranks))

    @property
    def chances(self) -> Floats:
        """Of each number of half wins, over all exchanges."""
        chances = _half_win_chances(self.ranks, self.fewer)
        return chances if self.n == self.fewer else chances[::-1]


def _exact_p(strata: Sequence[_Stratum]) -> float:
    # With unequal sizes the shares are rounded to a grid. The test of those is still exact.
    grid = min(math.lcm(*(each.most for each in strata)), FINEST_GRID)
    chances, observed = np.ones(1), 0
    for each in strata:
        places = np.arange(each.most + 1) * grid // each.most
        chances = np.convolve(chances, np.bincount(places, each.chances))
        observed += int(places[each.half_wins])
    return min(1.0, 2 * float(min(chances[: observed + 1].sum(), chances[observed:].sum())))


@functools.lru_cache(256)
def _half_win_chances(ranks: tuple[int, ...], n: int) -> Floats:
    ways = np.zeros((n + 1, 2 * n * len(ranks) + 1))  # to draw this many ranks, with this sum
    ways[0, 0] = 1
    for rank in ranks:
        ways[1:, rank:] += ways[:-1, :-rank]
    return ways[n, n * (n + 1) :][: 2 * n * (len(ranks) - n) + 1] / ways[n].sum()
