"""The vectorised CartPole must be indistinguishable from CartPoles stepped one at a time."""

import numpy as np
import pytest

from rlx.config import EnvConfig
from rlx.envs.cartpoles import CartPoles
from rlx.envs.lockstep import Lockstep
from rlx.envs.make import check_env

CONFIG = EnvConfig(id="CartPole-v1", num_envs=8)
SEEDS = range(8)


def started(kind):
    envs = kind(CONFIG, check_env(CONFIG)[0], CONFIG.num_envs)
    return envs, envs.start(SEEDS)[0]


def play(envs, vectors, rollouts):
    """Half of the envs balance until the time limit, and the others fall."""
    history = []
    for steps in rollouts:
        for _ in range(steps):
            actions = (vectors @ [0.05, 0.3, 1.5, 1] > 0) | (np.arange(8) % 2 == 1)
            vectors = envs.step(actions.astype(int).tolist())[0]
            history.append(vectors.copy())
        history.append((envs.take(), envs.snapshot()))
    return history


def test_steps_endings_and_snapshots_are_the_same():
    expected, actual = (play(*started(kind), [1, 9, 300, 300]) for kind in (Lockstep, CartPoles))
    np.testing.assert_equal(actual, expected)
    (_, endings, _), _ = actual[-1]
    assert {ending.cut_at is None for ending in endings} == {True, False}


@pytest.mark.parametrize("saver", [Lockstep, CartPoles])
def test_it_goes_on_from_a_snapshot_of_either_kind(saver):
    original, vectors = started(saver)
    play(original, vectors, [37])
    resumed, _ = started(CartPoles)
    restarted, restored = resumed.restore(original.snapshot(), range(10, 18), vectors)
    assert not restarted.any()
    np.testing.assert_equal(play(resumed, restored, [500]), play(original, vectors, [500]))


@pytest.mark.parametrize(
    "change",
    [
        {"id": "CartPole-v0"},
        {"kwargs": {"sutton_barto_reward": True}},
        {"max_episode_steps": 100},
        {"action_repeat": 2},
        {"wrappers": [{"_target_": "gymnasium.wrappers.ClipReward", "max_reward": 0.5}]},
    ],
)
def test_a_changed_cartpole_is_stepped_as_it_is(change):
    assert CartPoles.suits(CONFIG)
    assert not CartPoles.suits(CONFIG.model_copy(update=change))
