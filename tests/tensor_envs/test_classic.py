"""The shipped tensor envs against Gymnasium's, step by step."""

import gymnasium as gym
import numpy as np
import pytest
import torch

from rlx.config import EnvConfig
from rlx.config.env import TENSOR_TWINS
from rlx.tensor_envs.base import as_tensor, make_tensor_env

# Wide enough to meet every bound, wall and ending.
RANGES = {
    "CartPole-v1": ([-2.5, -3, -0.25, -3], [2.5, 3, 0.25, 3]),
    "Pendulum-v1": ([-np.pi, -8], [np.pi, 8]),
    "MountainCarContinuous-v0": ([-1.2, -0.07], [0.6, 0.07]),
    "Acrobot-v1": ([-np.pi, -np.pi, -9, -18], [np.pi, np.pi, 9, 18]),
}


def both(env_id):
    return make_tensor_env(EnvConfig(id=env_id), "cpu")[0], gym.make(env_id).unwrapped


@pytest.mark.parametrize("env_id", TENSOR_TWINS)
def test_a_step_from_any_state_is_gymnasiums(env_id):
    (ours, theirs), expected = both(env_id), []
    states = np.random.default_rng(0).uniform(*RANGES[env_id], (1000, len(RANGES[env_id][0])))
    theirs.action_space.seed(0)
    actions = np.array([theirs.action_space.sample() for _ in states])
    for state, action in zip(states, actions, strict=True):
        theirs.reset()
        theirs.state = state
        expected.append(theirs.step(action)[:3])
    observations, rewards, terminated = map(np.array, zip(*expected, strict=True))
    following, paid, over = ours.transition(as_tensor(states), torch.tensor(actions), None)
    tolerance = 2e-3 if env_id == "Acrobot-v1" else 1e-6  # fast spins magnify rounding
    np.testing.assert_allclose(ours.observe(following), observations, 1e-5, tolerance)
    np.testing.assert_allclose(paid, rewards, 1e-5, 1e-6)
    np.testing.assert_array_equal(over, terminated)
    assert terminated.any() != (env_id == "Pendulum-v1")


@pytest.mark.parametrize("env_id", TENSOR_TWINS)
def test_a_seed_gives_gymnasiums_episode(env_id):
    ours, theirs = both(env_id)
    ours.observation_space = theirs.observation_space
    theirs.action_space.seed(0)
    np.testing.assert_allclose(ours.reset(seed=5)[0], theirs.reset(seed=5)[0], atol=1e-6)
    for _ in range(40):
        action = theirs.action_space.sample()
        found, expected = ours.step(action), theirs.step(action)
        np.testing.assert_allclose(np.hstack(found[:4]), np.hstack(expected[:4]), atol=1e-3)
        if expected[2]:
            break
