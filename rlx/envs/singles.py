"""Batched simulators as plain Gymnasium envs, so that wrappers, workers and replays apply."""

from collections.abc import Mapping
from typing import Any

import gymnasium as gym
import numpy as np
from gymnasium.vector.utils import concatenate, create_empty_array, iterate

from rlx.envs.observations import MASK_KEY
from rlx.envs.wrappers import Step
from rlx.errors import RlxError

LARGEST_INT = 2**31 - 1


def make_pool(env_id: str, seeds: list[int], threads: int = 1) -> Any:
    """An EnvPool without a time limit, and with an env for each seed."""
    import envpool

    return envpool.make_gymnasium(
        env_id.rpartition(":")[2],
        num_envs=len(seeds),
        num_threads=threads,
        seed=seeds if len(seeds) > 1 else seeds[0],
        max_episode_steps=LARGEST_INT,
    )


class Pooled(gym.Env):
    def __init__(self, original: gym.Env) -> None:
        try:
            import envpool
        except ImportError:
            raise RlxError(
                'env.simulator=envpool needs the `envpool` extra: pip install "envpool<2"'
            ) from None
        assert original.spec
        self._id = original.spec.id
        self.observation_space = original.observation_space
        self.action_space = original.action_space
        self._pool: Any = None
        has_arrays = isinstance(self.observation_space, gym.spaces.Box)
        if not (has_arrays and self._id in envpool.list_all_envs()):
            raise RlxError(f"EnvPool cannot stand in for {self._id}. Use env.simulator=gymnasium.")

    def reset(self, *, seed: int | None = None, options: Any = None) -> tuple[Any, dict[str, Any]]:
        super().reset(seed=seed)
        # A pool takes a seed only when it is made, which costs about a millisecond.
        self._pool = make_pool(self._id, [int(self.np_random.integers(LARGEST_INT))])
        return self._pool.reset()[0][0], {}

    def step(self, action: Any) -> Step:
        observations, rewards, terminated, _, _ = self._pool.step(np.array([action]))
        return observations[0], float(rewards[0]), bool(terminated[0]), False, {}

    def close(self) -> None:
        self._pool = None


class OneOfVector(gym.Env):
    """A vector env of one, for an id that has no other entry point."""

    def __init__(self, batch: gym.vector.VectorEnv) -> None:
        self._batch, self.metadata = batch, batch.metadata
        self.observation_space = batch.single_observation_space
        self.action_space = batch.single_action_space
        if hasattr(batch.unwrapped, "action_masks"):
            self.action_masks = lambda: row_of(vector_masks(batch), 0)

    def reset(self, *, seed: int | None = None, options: Any = None) -> tuple[Any, dict[str, Any]]:
        super().reset(seed=seed)
        return self._only(*self._batch.reset(seed=int(self.np_random.integers(LARGEST_INT))))

    def step(self, action: Any) -> Step:
        actions = joined([action], self.action_space)
        observations, rewards, terminated, truncated, info = self._batch.step(actions)
        observation, info = self._only(observations, info)
        return info.get("final_obs", observation), rewards[0], terminated[0], truncated[0], info

    def close(self) -> None:
        self._batch.close()

    def _only(self, observations: Any, info: dict[str, Any]) -> tuple[Any, dict[str, Any]]:
        own = {key: row_of(info[key], 0) for key in (MASK_KEY, "final_obs") if key in info}
        return next(iter(iterate(self._batch.observation_space, observations))), own


def joined(actions: Any, space: gym.Space) -> Any:
    """An action for each env, in the form that a Gymnasium vector env takes."""
    if space.dtype is not None:
        return np.asarray(actions, space.dtype)
    empty: Any = create_empty_array(space, len(actions))
    return concatenate(space, actions, empty)


def vector_masks(batch: Any) -> Any:
    """From a vector env's `action_masks()`, or from those of the envs that it holds."""
    batch = batch.unwrapped
    if hasattr(batch, "action_masks"):
        return batch.action_masks()
    return batch.call("action_masks") if hasattr(batch, "call") else None


def row_of(values: Any, index: int) -> Any:
    """One env's part of an entry in a vector env's info, where `_key` says who gave `key`."""
    if isinstance(values, Mapping):
        return {key: row_of(part, index) for key, part in values.items() if key[0] != "_"}
    return values[index]
