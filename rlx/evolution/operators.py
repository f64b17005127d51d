"""Initializers, crossovers and mutations, each for a whole population at once.

A population is a float32 matrix with one network in each row. A weight of exactly zero is a
missing connection, so a sparse population needs no mask beside it.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from rlx.config.evolution import GAConfig

_SMALLEST_LIVE = np.float32(1e-20)


@dataclass(frozen=True)
class Variation:
    """What one generation's operators draw on."""

    config: GAConfig
    rng: np.random.Generator
    scale: float  # the standard deviation of mutations

    def noise(self, shape: int | tuple[int, ...]) -> np.ndarray:
        return self.rng.standard_normal(shape, np.float32) * np.float32(self.scale)

    def offspring(self, parents: np.ndarray, count: int) -> np.ndarray:
        """Mutated children of random pairs. A lone parent is paired with itself."""
        mothers = self.rng.integers(len(parents), size=count)
        fathers = (mothers + self.rng.integers(1, max(2, len(parents)), count)) % len(parents)
        children = CROSSOVERS[self.config.crossover](parents, mothers, fathers, self)
        return MUTATIONS[self.config.mutation](children, self)


def initial_population(config: GAConfig, size: int, rng: np.random.Generator) -> np.ndarray:
    variation = Variation(config, rng, config.init_scale)
    return INITIALIZERS[config.initializer]((config.population, size), variation)


def dense(shape: tuple[int, int], variation: Variation) -> np.ndarray:
    return _kept_live(variation.noise(shape))


def sparse(shape: tuple[int, int], variation: Variation) -> np.ndarray:
    """Erdős–Rényi graphs that all have the same number of connections."""
    connections = max(1, round(variation.config.density * shape[1]))
    return _regrown(np.zeros(shape, np.float32), np.full(shape[0], connections), variation)


def uniform_crossover(
    parents: np.ndarray, mothers: np.ndarray, fathers: np.ndarray, variation: Variation
) -> np.ndarray:
    from_mother = variation.rng.integers(2, size=(len(mothers), parents.shape[1]), dtype=bool)
    return _select(from_mother, parents[mothers], parents[fathers])


def directed_crossover(
    parents: np.ndarray, mothers: np.ndarray, fathers: np.ndarray, variation: Variation
) -> np.ndarray:
    """The stronger of the pruned parents' weights, with as many connections as the mother."""
    connections = np.count_nonzero(parents, axis=1)
    weakest = np.rint(variation.config.prune_fraction * connections).astype(int)
    pruned = _trimmed(parents, connections - weakest)
    mother, father = pruned[mothers], pruned[fathers]
    children = _select(np.abs(mother) >= np.abs(father), mother, father)
    # Always taking the larger makes weights grow, until no mutation can change an action.
    children *= np.float32(1 - variation.config.shrink_fraction)
    regrowth = replace(variation, scale=variation.config.regrow_scale)
    return _regrown(_trimmed(children, connections[mothers]), connections[mothers], regrowth)


def mutate_all(population: np.ndarray, variation: Variation) -> np.ndarray:
    return population + variation.noise(population.shape)


def mutate_live(population: np.ndarray, variation: Variation) -> np.ndarray:
    live = np.flatnonzero(population != 0)
    mutated = np.zeros(population.size, np.float32)
    mutated[live] = _kept_live(population.take(live) + variation.noise(len(live)))
    return mutated.reshape(population.shape)


INITIALIZERS: dict[str, Callable] = {"dense": dense, "sparse": sparse}
CROSSOVERS: dict[str, Callable] = {"uniform": uniform_crossover, "directed": directed_crossover}
MUTATIONS: dict[str, Callable] = {"all": mutate_all, "live": mutate_live}


def _trimmed(population: np.ndarray, connections: np.ndarray) -> np.ndarray:
    """Each row without its weakest weights, down to its number of `connections`."""
    return population * _largest(np.abs(population), connections)


def _regrown(population: np.ndarray, connections: np.ndarray, variation: Variation) -> np.ndarray:
    """Each row with new weights in random empty places, up to its number of `connections`."""
    empty = population == 0
    missing = connections - (population.shape[1] - empty.sum(axis=1))
    lots = (1 + variation.rng.random(population.shape, np.float32)) * empty
    places = np.flatnonzero(_largest(lots, missing))
    grown = population.copy()
    grown.put(places, _kept_live(variation.noise(len(places))))
    return grown


def _largest(values: np.ndarray, counts: np.ndarray) -> np.ndarray:
    """A mask of each row's `counts` largest positive values. The first of equal ones wins."""
    # Sorting values is several times faster than ranking them, and ties are rare.
    bars = np.sort(values)[np.arange(len(values)), -counts]
    bars[counts == 0] = np.inf
    mask = (values >= bars[:, None]) & (values > 0)
    surplus = mask.sum(axis=1) - counts
    for row in np.flatnonzero(surplus > 0):
        mask[row, np.flatnonzero(values[row] == bars[row])[-surplus[row] :]] = False
    return mask


def _select(mask: np.ndarray, chosen: np.ndarray, others: np.ndarray) -> np.ndarray:
    """`np.where` without branches, which a random mask would keep mispredicting."""
    return chosen * mask + others * ~mask


def _kept_live(weights: np.ndarray) -> np.ndarray:
    """A float32 draw is exactly zero once in some millions, which would cut a connection."""
    weights[weights == 0] = _SMALLEST_LIVE
    return weights
