"""Walk to a goal on a grid: Dict observations and MultiDiscrete actions."""

from typing import Any

import gymnasium as gym
import numpy as np
from gymnasium import spaces


class GridWorld(gym.Env):
    def __init__(self, size: int = 5) -> None:
        self.size = size
        cell = spaces.MultiDiscrete([size, size])
        self.observation_space = spaces.Dict(agent=cell, goal=cell)
        self.action_space = spaces.MultiDiscrete([3, 3], start=[-1, -1])

    def reset(self, *, seed: int | None = None, options: Any = None) -> tuple[dict, dict]:
        super().reset(seed=seed)
        self.agent, self.goal = self.np_random.integers(self.size, size=(2, 2))
        return {"agent": self.agent, "goal": self.goal}, {}

    def step(self, action: np.ndarray) -> tuple[dict, float, bool, bool, dict]:
        self.agent = np.clip(self.agent + action, 0, self.size - 1)
        arrived = bool((self.agent == self.goal).all())
        return {"agent": self.agent, "goal": self.goal}, -1.0, arrived, False, {}


gym.register("GridWorld-v0", GridWorld, max_episode_steps=30)
