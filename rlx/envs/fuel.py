"""The POEM paper's lander, which carries a limited tank of fuel."""

from typing import Any

import numpy as np
from gymnasium import spaces
from gymnasium.envs.box2d.lunar_lander import LunarLander

from rlx.envs.wrappers import Step

MAIN_ENGINE_COST = 3
SIDE_ENGINE_COST = 1


class LunarLanderFuel(LunarLander):
    """The continuous lander with the fraction of fuel left as a ninth observation.

    An engine pays on each step that it fires, whatever its throttle. With an empty tank both are
    dead, and the episode goes on until the lander comes to rest or crashes.
    """

    def __init__(self, fuel: int = 600, **kwargs: Any) -> None:
        super().__init__(continuous=True, **kwargs)
        if not fuel > 0:
            raise ValueError("fuel must be above zero")
        self.capacity = self.fuel = fuel
        stock: Any = self.observation_space
        self.observation_space = spaces.Box(
            np.append(stock.low, np.float32(0)), np.append(stock.high, np.float32(1))
        )

    def reset(self, *, seed: int | None = None, options: Any = None) -> tuple[Any, dict[str, Any]]:
        self.fuel = self.capacity
        return super().reset(seed=seed, options=options)  # observes through an idle `step`

    def step(self, action: np.ndarray) -> Step:
        if self.fuel > 0:
            # The thresholds above which Gymnasium fires each engine.
            main, side = bool(action[0] > 0), bool(abs(action[1]) > 0.5)
            self.fuel = max(0, self.fuel - MAIN_ENGINE_COST * main - SIDE_ENGINE_COST * side)
        else:
            action = np.zeros(2, np.float32)
        stock, reward, terminated, truncated, info = super().step(action)
        observation = np.empty(9, np.float32)
        observation[:8], observation[8] = stock, self.fuel / self.capacity
        return observation, reward, terminated, truncated, info
