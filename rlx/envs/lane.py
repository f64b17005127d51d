"""One Gymnasium env of a vector env, with what is needed to play its episode in flight again.

Envs cannot be trusted to pickle, so the state that is saved is the env's generator at the last
reset and the actions since.
"""

from collections.abc import Callable
from typing import Any

import gymnasium as gym
import numpy as np

from rlx.envs.wrappers import as_number, score_of

LONGEST_REPLAY = 20_000  # actions kept for one episode, so that an endless one cannot fill memory


class Lane:
    def __init__(self, index: int, env: gym.Env) -> None:
        self.index = index
        self.actions: list[Any] = []  # of this episode, since `keep_actions`
        self.rewards: list[float] = []  # for the vector env to clear
        self.info: dict[str, Any] = {}
        self.last_reward = 0.0
        self._kept_actions: list[Any] = []
        self._generator_state: Any = None
        self.env, self.score = env, score_of(env)
        self.step: Callable[[Any], Any] = env.step
        # With no wrapper above them, whoever calls `step` does the work of the score and the time
        # limit. That saves two calls a step.
        self.is_bare, self.limit = env is self.score, -1
        if self.is_bare:
            inner: Any = self.score.env
            if type(inner) is gym.wrappers.TimeLimit:
                inner, self.limit = inner.env, inner._max_episode_steps
            self.step = inner.step

    def reset(self, seed: int | None = None) -> Any:
        if seed is None:
            self._generator_state = self.env.unwrapped.np_random.bit_generator.state
        self.actions, self._kept_actions, self.last_reward = [], [], 0.0
        observation, self.info = self.env.reset(seed=seed)
        return observation

    def start(self, seed: int) -> Any:
        """The second reset is like every later one, and so it can be replayed."""
        self.reset(seed)
        observation = self.reset()
        self.score.finished.clear()
        return observation

    def keep_actions(self) -> None:
        """Copy the newest actions, which may be views of memory that is about to be reused."""
        if self.actions and self._generator_state is not None:
            is_nested = isinstance(self.actions[0], dict | tuple)
            plain = map(_plain, self.actions) if is_nested else _plain(self.actions)
            self._kept_actions += plain
            self.last_reward = self.rewards[-1]
        self.actions = []
        if len(self._kept_actions) > LONGEST_REPLAY:
            self._generator_state, self._kept_actions = None, []

    def snapshot(self) -> dict[str, Any]:
        return {
            "generator": self._generator_state,
            "actions": list(self._kept_actions),
            "rewards": [self.score.total, self.last_reward],
        }

    def replay(self, snapshot: dict[str, Any], seed: int) -> Any:
        """The observation that the saved actions lead to, or None if they went another way."""
        if snapshot["generator"] is None:
            return None
        self.reset(seed)
        self.env.unwrapped.np_random.bit_generator.state = snapshot["generator"]
        observation = self.reset()
        self.score.finished.clear()
        for saved in snapshot["actions"]:
            action = _typed(saved, self.env.action_space)
            observation, reward, terminated, truncated, self.info = self.env.step(action)
            if terminated or truncated:
                return None
            self.last_reward = as_number(reward)
        self._kept_actions = list(snapshot["actions"])
        return observation if self.snapshot()["rewards"] == snapshot["rewards"] else None


def _plain(action: Any) -> Any:
    if isinstance(action, dict):
        return {key: _plain(part) for key, part in action.items()}
    return tuple(map(_plain, action)) if isinstance(action, tuple) else np.array(action).tolist()


def _typed(saved: Any, space: Any) -> Any:
    match space:
        case gym.spaces.Dict():
            return {key: _typed(saved[key], part) for key, part in space.items()}
        case gym.spaces.Tuple():
            return tuple(map(_typed, saved, space, strict=True))
        case gym.spaces.Discrete():
            return saved
    return np.array(saved, space.dtype)
