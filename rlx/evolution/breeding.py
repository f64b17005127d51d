"""Strategies that make the next population from a scored one.

The next population always begins with the elites, unchanged and best first.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from rlx.evolution.operators import Variation

Scorer = Callable[[np.ndarray], np.ndarray]  # plays a population, and returns its scores


class Bred(NamedTuple):
    population: np.ndarray
    lookahead_accepted: bool = False


def fittest(scores: np.ndarray, count: int) -> np.ndarray:
    """The best rows, best first. Children beat elites in a tie, so that a plateau is crossed."""
    return np.argsort(scores, kind="stable")[::-1][:count]


def single_step(
    population: np.ndarray, scores: np.ndarray, variation: Variation, score: Scorer
) -> Bred:
    elites = population[fittest(scores, variation.config.elites)]
    children = variation.offspring(elites, len(population) - len(elites))
    return Bred(np.concatenate([elites, children]))


def multi_step(
    population: np.ndarray, scores: np.ndarray, variation: Variation, score: Scorer
) -> Bred:
    """Multi-step mutation (Algorithm 2): adopt a look-ahead, or else breed away from it."""
    elites = population[fittest(scores, variation.config.elites)]
    count = len(population) - len(elites)
    descendants = elites
    for _ in range(variation.config.lookahead_steps):
        descendants = variation.offspring(descendants, count)
    lookahead = np.concatenate([elites, descendants])
    if score(lookahead).mean() >= scores.mean():
        return Bred(lookahead, lookahead_accepted=True)
    fresh = variation.offspring(elites, count)
    distances = np.linalg.norm(fresh - descendants.mean(axis=0), axis=1)
    farthest = fresh[fittest(distances, len(elites))]
    return Bred(np.concatenate([elites, variation.offspring(farthest, count)]))


STRATEGIES = {"single_step": single_step, "multi_step": multi_step}
