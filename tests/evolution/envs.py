"""Small envs and wrappers for the genetic algorithm's tests. Workers import them by name."""

import os
import signal
import time
from pathlib import Path

import gymnasium as gym
import numpy as np
from gymnasium.envs.toy_text import FrozenLakeEnv


class Probe(gym.Env):
    """Pays 1 a step and never ends, unless `fault` says what happens at step 3."""

    observation_space = gym.spaces.Box(-np.inf, np.inf, (2,))
    action_space = gym.spaces.Discrete(2)

    def __init__(self, fault=None, main_pid=None, flag=None):
        self.fault, self.flag = fault, flag
        if main_pid == os.getpid():
            self.fault = None  # it is meant for workers only

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.steps = 0
        return np.zeros(2, np.float32), {}

    def step(self, action):
        self.steps += 1
        fault = self.fault if self.steps == 3 else None
        if fault == "raise":
            raise ZeroDivisionError("the env's own bug")
        if fault == "die":
            os.kill(os.getpid(), signal.SIGKILL)
        if fault == "stall":
            Path(self.flag, str(os.getpid())).touch()
            time.sleep(60)
        value = np.nan if fault in ("observation", "final observation") else 0
        reward = np.inf if fault == "reward" else 1.0
        return np.full(2, value, np.float32), reward, fault == "final observation", False, {}


class Untidy(gym.Env):
    """Prints, remembers earlier episodes, and may draw from NumPy's global generator."""

    observation_space = gym.spaces.Box(-np.inf, np.inf, (2,))
    action_space = gym.spaces.Box(2, 5, (1,), np.float64)

    def __init__(self, uses_global=False):
        self.uses_global, self.resets = uses_global, 0
        print("a new env")

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.resets += 1
        return self.np_random.normal(size=2).astype(np.float32), {}

    def step(self, action):
        assert self.action_space.contains(action)
        luck = np.random.random() if self.uses_global and action[0] > 3 else 0
        observation = self.np_random.normal(size=2).astype(np.float32)
        return observation, action[0] * self.resets + luck, observation[0] > 1, False, {}


class LakeWithToll(FrozenLakeEnv):
    def step(self, action):
        state, reward, *rest = super().step(action)
        return state, reward - 0.01, *rest


class LakeWithOwnMap(FrozenLakeEnv):
    def __init__(self):
        super().__init__(desc=["SF", "HG"], is_slippery=False)


class Negated(gym.RewardWrapper):
    def reward(self, reward):
        return -reward


class TwoLives(gym.Wrapper):
    """Ends an episode at step 2 of a game that goes on, as a lost Atari life does."""

    def step(self, action):
        self.last, reward, terminated, truncated, info = self.env.step(action)
        return self.last, reward, terminated or self.unwrapped.steps == 2, truncated, info

    def reset(self, *, seed=None, options=None):
        return (self.last, {}) if seed is None else self.env.reset(seed=seed)


for env_class in (Probe, Untidy, LakeWithToll, LakeWithOwnMap):
    gym.register(f"rlx_test/GA{env_class.__name__}-v0", env_class)
