"""Registers envs of MinAtar and bsuite with Gymnasium."""

import gymnasium as gym
import minatar.gym
from bsuite.environments.catch import Catch


class SeededCatch(gym.Env):
    """bsuite's Catch, which takes its seed only when it is built."""

    observation_space = gym.spaces.Box(0, 1, (10, 5))
    action_space = gym.spaces.Discrete(3)

    def __init__(self):
        self.game = Catch()

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        if seed is not None:
            self.game = Catch(seed=self.np_random.integers(2**32))
        return self.game.reset().observation, {}

    def step(self, action):
        step = self.game.step(action)
        return step.observation, step.reward, step.last(), False, {}


gym.register("Catch-v0", SeededCatch)
minatar.gym.register_envs()
