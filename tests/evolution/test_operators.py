import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from rlx.config import GAConfig
from rlx.evolution import operators
from rlx.evolution.breeding import multi_step, single_step
from rlx.evolution.operators import Variation, initial_population

seeds = st.integers(0, 2**32)
sizes = st.integers(1, 80)
configs = st.builds(
    GAConfig,
    population=st.integers(2, 30),
    elite_fraction=st.floats(0.01, 0.7),
    initializer=st.sampled_from(list(operators.INITIALIZERS)),
    crossover=st.sampled_from(list(operators.CROSSOVERS)),
    mutation=st.sampled_from(list(operators.MUTATIONS)),
    density=st.floats(0.01, 1),
    prune_fraction=st.floats(0, 0.99),
    lookahead_steps=st.integers(1, 3),
)


def start(config, size, seed, scale=0.1):
    rng = np.random.default_rng(seed)
    return initial_population(config, size, rng), Variation(config, rng, scale)


def pairs(population, variation):
    return variation.rng.integers(len(population), size=(2, 20))


def connections(population):
    return np.count_nonzero(population, axis=-1)


def scoring(value):
    return lambda population: np.full(len(population), value)


@given(configs, sizes, seeds, st.sampled_from([single_step, multi_step]), st.sampled_from([-9, 99]))
def test_elites_pass_on_unchanged_and_best_first(config, size, seed, strategy, lookahead_score):
    population, variation = start(config, size, seed)
    scores, before = variation.rng.permutation(len(population)), population.copy()
    bred = strategy(population, scores, variation, scoring(lookahead_score)).population
    assert (bred.shape, bred.dtype) == (population.shape, np.float32)
    for rank in range(config.elites):
        assert np.array_equal(bred[rank], before[scores == len(scores) - 1 - rank][0])
    assert np.array_equal(population, before)


@given(configs, sizes, seeds)
def test_a_uniform_childs_genes_all_come_from_its_parents(config, size, seed):
    parents, variation = start(config, size, seed)
    mothers, fathers = pairs(parents, variation)
    children = operators.uniform_crossover(parents, mothers, fathers, variation)
    assert ((children == parents[mothers]) | (children == parents[fathers])).all()


def test_children_take_half_their_genes_from_each_of_two_different_elites():
    config = GAConfig(population=40)
    population = np.repeat(np.arange(1, 41, dtype=np.float32)[:, None], 2000, axis=1)
    variation = Variation(config, np.random.default_rng(0), scale=0)
    for child in single_step(population, population[:, 0], variation, None).population[4:]:
        parents, genes = np.unique(child, return_counts=True)
        assert len(parents) == 2 and parents.min() >= 37
        assert genes == pytest.approx([1000, 1000], abs=100)


@given(configs, sizes, seeds)
def test_directed_crossover_keeps_the_larger_magnitude_and_the_count(config, size, seed):
    config = config.model_copy(update={"regrow_scale": 1e-12})  # so that new weights stand out
    parents, variation = start(config, size, seed)
    mothers, fathers = pairs(parents, variation)
    children = operators.directed_crossover(parents, mothers, fathers, variation)
    assert (connections(children) == connections(parents[mothers])).all()
    for child, *couple in zip(children, parents[mothers], parents[fathers], strict=True):
        survivors = []
        for parent in couple:
            live = sorted(np.flatnonzero(parent), key=lambda at: abs(parent[at]))
            survivors.append(
                {at: parent[at] for at in live[round(config.prune_fraction * len(live)) :]}
            )
        inherited = np.flatnonzero(np.abs(child) > 1e-10)
        assert len(inherited) == min(len(survivors[0] | survivors[1]), connections(child))
        for at in inherited:
            assert child[at] == max((kept.get(at, 0) for kept in survivors), key=abs)


def cross(mother, father, prune_fraction):
    variation = Variation(GAConfig(prune_fraction=prune_fraction), np.random.default_rng(0), 0)
    parents = np.array([mother, father], np.float32)
    return operators.directed_crossover(parents, np.array([0]), np.array([1]), variation)[0]


def test_directed_crossover_on_worked_numbers():
    # Pruning takes 0.1 and 0.2, −5 beats 4, and of the five that remain 1 is trimmed.
    child = cross([-5, 0.1, 3, 1, 0, 0, 0], [4, 0, 0, 0, 0.2, -2, 6], 0.25)
    assert child.tolist() == [-5, 0, 3, 0, 0, -2, 6]


def test_equal_magnitudes_do_not_change_the_count():
    assert connections(cross([1, -1, 1, 0, 0, 0], [0, 0, 0, 1, -1, 1], 0.3)) == 3


@given(configs, sizes, seeds)
def test_mutation_of_live_weights_moves_each_and_adds_none(config, size, seed):
    population, variation = start(config, size, seed)
    mutated = operators.mutate_live(population, variation)
    assert np.array_equal(mutated != 0, population != 0)
    assert np.array_equal(mutated != population, population != 0)


def test_mutation_has_the_scale_asked_for():
    population, variation = start(GAConfig(), 300, 0, scale=0.25)
    noise = operators.mutate_all(population, variation) - population
    assert (noise.mean(), noise.std()) == pytest.approx((0, 0.25), abs=0.005)


def test_sparse_networks_differ_and_have_the_density_asked_for():
    population, _ = start(GAConfig(initializer="sparse", density=0.2, population=2000), 300, 0)
    assert (connections(population) == 60).all()
    assert (population != 0).mean(axis=0) == pytest.approx(np.full(300, 0.2), abs=0.04)


def look_ahead(population, variation, score):
    """Breeds a population whose mean score is 0. Also returns the look-ahead that was scored."""
    seen = []
    scores = np.arange(len(population)) - (len(population) - 1) / 2
    bred = multi_step(population, scores, variation, lambda p: seen.append(p) or scoring(score)(p))
    (lookahead,) = seen
    return bred, lookahead


@given(configs, sizes, seeds, st.sampled_from([0, 0.1]))
def test_a_lookahead_that_is_no_worse_becomes_the_population(config, size, seed, score):
    bred, lookahead = look_ahead(*start(config, size, seed), score)
    assert bred.lookahead_accepted
    assert np.array_equal(bred.population, lookahead)


class Recording(Variation):
    def offspring(self, parents, count):
        children = super().offspring(parents, count)
        self.calls.append((parents, children))
        return children


@given(configs, sizes, seeds)
def test_after_a_worse_lookahead_the_farthest_offspring_breed(config, size, seed):
    population, plain = start(config, size, seed)
    variation = Recording(config, plain.rng, plain.scale)
    variation.calls = []
    bred, lookahead = look_ahead(population, variation, -0.1)
    *steps, (elites, fresh), (chosen, children) = variation.calls
    assert not bred.lookahead_accepted
    assert len(steps) == config.lookahead_steps
    assert np.array_equal(bred.population, np.concatenate([elites, children]))

    def remoteness(rows):
        gaps = rows[:, None].astype(float) - lookahead[config.elites :]
        return np.sort((gaps**2).sum(axis=2).mean(axis=1))

    assert all((fresh == row).all(axis=1).any() for row in chosen)
    assert remoteness(chosen) == pytest.approx(remoteness(fresh)[-config.elites :], rel=1e-4)


def test_a_lookahead_accumulates_its_mutations():
    variation = Variation(GAConfig(lookahead_steps=9), np.random.default_rng(0), scale=1)
    _, lookahead = look_ahead(np.zeros((100, 300), np.float32), variation, 0)
    assert lookahead[10:].std() == pytest.approx(3, rel=0.03)


@pytest.mark.parametrize(("shrink_fraction", "grows"), [(0, True), (0.2, False)])
def test_shrinking_stops_the_growth_that_directed_crossover_causes(shrink_fraction, grows):
    parts = {"initializer": "sparse", "crossover": "directed", "mutation": "live"}
    config = GAConfig(population=20, shrink_fraction=shrink_fraction, **parts)
    population, variation = start(config, 50, 0, scale=0.5)
    for _ in range(200):
        population = variation.offspring(population, 20)
    assert (connections(population) == 25).all()
    assert (np.abs(population).max() > 20) == grows
