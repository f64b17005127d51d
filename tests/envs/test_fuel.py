import gymnasium as gym
import numpy as np
import pytest

from rlx.config import EnvConfig
from rlx.envs.make import make_env


def lander(**kwargs):
    env = make_env(EnvConfig(id="rlx/LunarLanderFuel-v0", kwargs=kwargs))
    return env, env.reset(seed=0)[0]


@pytest.mark.parametrize(
    ("action", "cost"),
    [((0, 0.5), 0), ((-1, -0.5), 0), ((0.01, 0), 3), ((1, 0), 3), ((0, -0.6), 1), ((1, 1), 4)],
)
def test_each_engine_pays_on_a_step_that_it_fires(action, cost):
    env, first = lander()
    observation = env.step(np.float32(action))[0]
    assert (first.shape, first[8]) == ((9,), 1)
    assert observation[8] * 600 == pytest.approx(600 - cost)
    assert env.observation_space.contains(observation)


def test_it_flies_as_the_stock_lander_until_empty_and_then_as_an_idle_one():
    env, _ = lander(fuel=10)
    stock = gym.make("LunarLanderContinuous-v3")
    stock.reset(seed=0)
    full = np.ones(2, np.float32)
    for step, left in enumerate([0.6, 0.2, 0, 0, 0]):
        observation, reward, *_ = env.step(full)
        expected, expected_reward, *_ = stock.step(full * (step < 3))
        assert observation.tolist() == pytest.approx([*expected, left])
        assert reward == expected_reward


def test_an_empty_lander_falls_to_an_end_and_a_reset_fills_it():
    env, _ = lander(fuel=3)
    steps = (env.step(np.ones(2, np.float32)) for _ in range(300))
    assert any(terminated for _, _, terminated, _, _ in steps)
    assert env.reset()[0][8] == 1
