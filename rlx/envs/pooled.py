"""EnvPool's simulators as plain Gymnasium envs, so that wrappers, workers and resuming apply."""

from typing import Any

import gymnasium as gym
import numpy as np

from rlx.envs.wrappers import Step
from rlx.errors import RlxError

LARGEST_INT = 2**31 - 1


class Pooled(gym.Env):
    def __init__(self, original: gym.Env) -> None:
        try:
            import envpool
        except ImportError:
            raise RlxError(
                'env.simulator=envpool needs the `envpool` extra: pip install "envpool<2"'
            ) from None
        assert original.spec
        self._id, self._make = original.spec.id, envpool.make_gymnasium
        self.observation_space = original.observation_space
        self.action_space = original.action_space
        self._pool: Any = None
        has_arrays = isinstance(self.observation_space, gym.spaces.Box)
        if not (has_arrays and self._id in envpool.list_all_envs()):
            raise RlxError(f"EnvPool cannot stand in for {self._id}. Use env.simulator=gymnasium.")

    def reset(self, *, seed: int | None = None, options: Any = None) -> tuple[Any, dict[str, Any]]:
        super().reset(seed=seed)
        # A pool takes a seed only when it is made, which costs about a millisecond.
        pool_seed = int(self.np_random.integers(LARGEST_INT))
        self._pool = self._make(self._id, seed=pool_seed, max_episode_steps=LARGEST_INT)
        return self._pool.reset()[0][0], {}

    def step(self, action: Any) -> Step:
        observations, rewards, terminated, _, _ = self._pool.step(np.array([action]))
        return observations[0], float(rewards[0]), bool(terminated[0]), False, {}

    def close(self) -> None:
        self._pool = None
