"""Pocock's correction for testing after each batch of seeds, and stopping at a verdict."""

import functools
import itertools
import math

import numpy as np
import scipy.optimize
from scipy.special import ndtr, ndtri

CELLS_PER_SD = 6  # of the walk's smallest step


def over_all_looks(p: float, looks: tuple[int, ...]) -> float:
    """The chance, with no true difference, that some look gives a p this small."""
    if len(looks) < 2 or not 0 < p < 1:
        return p
    if p < 1e-8:
        return p * len(looks)  # Bonferroni's bound, which is as good for a verdict
    # The running sum of the seeds' differences is a random walk. Follow the paths still inside.
    critical, crossed = -ndtri(p / 2), 0.0
    sums, mass = np.zeros(1), np.ones(1)
    steps = list(itertools.pairwise((0, *looks)))
    width = math.sqrt(min(seeds - before for before, seeds in steps)) / CELLS_PER_SD
    for before, seeds in steps:
        bound = critical * math.sqrt(seeds)
        edges = np.linspace(-bound, bound, math.ceil(2 * bound / width) + 1)
        below = ndtr((edges[:, None] - sums) / math.sqrt(seeds - before)) @ mass
        crossed += 2 * below[0]
        sums, mass = (edges[1:] + edges[:-1]) / 2, np.diff(below)
    return min(float(crossed), 1.0)


@functools.cache
def level_at_each_look(alpha: float, looks: tuple[int, ...]) -> float:
    if len(looks) < 2:
        return alpha
    return scipy.optimize.brentq(lambda p: over_all_looks(p, looks) - alpha, 0, alpha)
