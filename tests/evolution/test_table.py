import numpy as np
import pytest
from scipy import stats

from rlx.evolution.fitness import Draw
from tests.evolution.support import LAKE, own_env, wrapped

BEST_LAKE_POLICY = [0, 3, 3, 3, 0, 0, 0, 0, 3, 1, 0, 0, 0, 2, 1, 0]


def lake(**kwargs):
    return LAKE | {"kwargs": kwargs}


def greedy_policy(table):
    """A good policy, so that episodes end in varied ways."""
    values = np.zeros(len(table.start) + 1)
    for _ in range(300):
        gains = (table.rewards + 0.99 * values[table.successors]) @ table.faces
        values[:-1] = gains.max(axis=1)
    return gains.argmax(axis=1)


def as_weights(policy, actions):
    """For a network without hidden layers."""
    return np.eye(actions, dtype=np.float32)[policy].T.ravel()


def draw(episodes, shared=False):
    return Draw(0, "test", 0, episodes, shared)


@pytest.mark.parametrize(
    "env",
    [
        LAKE,
        LAKE | {"max_episode_steps": 17},
        lake(map_name="8x8", success_rate=0.6),
        lake(reward_schedule=[10, -5, -0.125], desc=["SFFH", "FFFF", "SHFG"]),
        {"id": "Taxi-v4"},
        {"id": "Taxi-v4", "kwargs": {"is_rainy": True}},
        {"id": "CliffWalkingSlippery-v1"},
    ],
    ids=str,
)
def test_drawn_episodes_are_distributed_like_stepped_ones(learner_on, env):
    drawn, stepped = (learner_on(env, hidden=[], max_steps=70, use_table=x) for x in (True, False))
    table = drawn.fitness.table
    weights = as_weights(greedy_policy(table), table.rewards.shape[1])
    many = drawn.fitness.play(np.tile(weights, (20, 1)), draw(2000))
    real = stepped.fitness.play(np.tile(weights, (50, 1)), draw(20))
    for ours, theirs in zip(many, real, strict=True):
        assert stats.ks_2samp(ours.ravel(), theirs.ravel(), method="asymp").pvalue > 0.001
    exact = drawn.fitness.expected_return(weights, None)
    for played in (many, real):
        assert played.returns.mean() == pytest.approx(
            exact, abs=4 * stats.sem(played.returns, None)
        )


def test_each_individual_plays_its_own_policy(learner_on):
    drawn, stepped = (
        learner_on(lake(is_slippery=False), population=200, bias=True, use_table=x)
        for x in (True, False)
    )
    ours = drawn.fitness.play(drawn.population, draw(120))  # too many for one batch
    theirs = stepped.fitness.play(drawn.population, draw(1))
    assert len(np.unique(theirs.lengths)) > 2
    assert (ours.lengths == theirs.lengths).all() and (ours.returns == theirs.returns).all()


def test_the_optimal_return_on_frozen_lake(learner_on):
    fitness = learner_on(LAKE).fitness
    assert fitness.optimal_return == pytest.approx(0.74419, abs=5e-6)
    # A network cannot count the steps it has left, which costs it a little.
    assert fitness.table.exact_return(np.array(BEST_LAKE_POLICY), 100) == pytest.approx(
        0.74016, abs=5e-6
    )
    assert fitness.table.exact_return(np.array(BEST_LAKE_POLICY), 5000) == pytest.approx(14 / 17)


@pytest.mark.parametrize(
    ("env", "optimum"), [({"id": "CliffWalking-v1"}, -13), ({"id": "Taxi-v4"}, 7.93)]
)
def test_known_optimal_returns(learner_on, env, optimum):
    assert learner_on(env).summary()["optimal_return"] == pytest.approx(optimum)


@pytest.mark.parametrize("use_table", [True, False])
@pytest.mark.parametrize("shared", [True, False])
def test_twins_meet_the_same_episodes_only_with_shared_seeds(learner_on, use_table, shared):
    fitness = learner_on(LAKE, hidden=[], use_table=use_table).fitness
    population = np.tile(as_weights(BEST_LAKE_POLICY, 4), (5, 1))
    population[1] = 0  # a stranger between them changes nothing
    lengths = fitness.play(population, draw(4000 if use_table else 10, shared)).lengths
    assert len(np.unique(lengths[[0, 2, 3, 4]], axis=0)) == (1 if shared else 4)


@pytest.mark.parametrize(
    ("env", "reason"),
    [
        (wrapped(LAKE, "Negated"), "Negated"),
        (LAKE | {"action_repeat": 2}, "ActionRepeat"),
        (own_env("LakeWithToll"), "LakeWithToll"),
        ({"id": "Taxi-v4", "kwargs": {"fickle_passenger": True}}, "fickle"),
        (lake(map_name=None), "different table"),
    ],
)
def test_an_untrue_table_is_not_used(learner_on, caplog, env, reason):
    with caplog.at_level("INFO", "rlx"):
        summary = learner_on(env).summary()
    assert not summary["table_drawn"] and "exact_return" not in summary
    assert reason in caplog.text


def test_a_subclass_that_only_builds_another_table_keeps_the_shortcut(learner_on):
    assert learner_on(own_env("LakeWithOwnMap")).summary()["optimal_return"] == 1


def test_the_tightest_time_limit_holds(learner_on):
    for steps, reachable in ((5, 0), (6, 1), (500, 1)):
        limit = {"_target_": "gymnasium.wrappers.TimeLimit", "max_episode_steps": steps}
        summary = learner_on(lake(is_slippery=False) | {"wrappers": [limit]}).summary()
        assert summary["optimal_return"] == reachable
        assert summary["episode_step_limit"] == min(steps, 100)
