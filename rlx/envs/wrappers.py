"""Wrappers that rlx applies itself or names in its configs."""

from collections.abc import Iterator, Sequence
from typing import Any, SupportsFloat

import gymnasium as gym
import numpy as np

from rlx.envs.frames import grey_square
from rlx.errors import RlxError

Step = tuple[Any, SupportsFloat, bool, bool, dict[str, Any]]

OLD_GYM = "Port it to Gymnasium's API, or wrap it with the package shimmy."


def as_number(reward: Any) -> float:
    try:
        return float(reward)
    except TypeError:  # which an array gets, even of one number
        if np.size(reward) == 1 and np.asarray(reward).dtype != object:
            return float(np.asarray(reward).item())
    raise RlxError(f"A reward must be one number, and the env gave {reward!r}.")


def name_old_step(error: ValueError) -> None:
    if "(expected 5, got 4)" in str(error):
        message = f"`step` must return five values, and not the old Gym's four. {OLD_GYM}"
        raise RlxError(message) from None


class Score(gym.Wrapper):
    """Counts the simulator's own steps and rewards, whatever outer wrappers make of them."""

    def __init__(self, env: gym.Env) -> None:
        super().__init__(env)
        self.total = 0.0  # the return of the episode in flight
        self.length = 0
        self.steps = 0  # of all earlier episodes
        self.finished: list[tuple[float, int]] = []  # returns and lengths, for the caller to clear

    def step(self, action: Any) -> Step:
        try:
            observation, reward, terminated, truncated, info = self.env.step(action)
        except ValueError as error:
            name_old_step(error)
            raise
        reward = as_number(reward)
        self.total += reward
        self.length += 1
        if terminated or truncated:
            self.close_episode()
        return observation, reward, terminated, truncated, info

    def reset(self, *, seed: int | None = None, options: Any = None) -> tuple[Any, dict[str, Any]]:
        self.close_episode()  # an outer wrapper may have ended it
        try:
            result = self.env.reset(seed=seed, options=options)
        except TypeError as error:
            if "reset() got an unexpected keyword argument" not in str(error):
                raise
            raise RlxError(
                f"`reset` must take `seed` and `options`, unlike the old Gym's: {error}. {OLD_GYM}"
            ) from None
        if not (isinstance(result, tuple) and len(result) == 2 and isinstance(result[1], dict)):
            raise RlxError(
                "`reset` must return an observation and an info dict, unlike the old Gym's. "
                + OLD_GYM
            )
        return result

    def close_episode(self) -> None:
        if self.length:
            self.finished.append((self.total, self.length))
            self.steps += self.length
            self.total, self.length = 0.0, 0


class ActionRepeat(gym.Wrapper):
    """Holds each action for several steps and sums their rewards."""

    def __init__(self, env: gym.Env, repeat: int) -> None:
        super().__init__(env)
        self.repeat = repeat

    def step(self, action: Any) -> Step:
        total = 0.0
        for _ in range(self.repeat):
            observation, reward, terminated, truncated, info = self.env.step(action)
            total += float(reward)
            if terminated or truncated:
                break
        return observation, total, terminated, truncated, info


class NarrowActions(gym.ActionWrapper):
    """Offers the learner only a part of a `Box` of actions, in the env's own units."""

    def __init__(self, env: gym.Env, low: Sequence[float], high: Sequence[float]) -> None:
        super().__init__(env)
        whole = env.action_space
        if not isinstance(whole, gym.spaces.Box):
            raise ValueError(f"it needs a Box of actions, and this env has {whole}")
        self.low, self.high = (np.array(bound).astype(whole.dtype.name) for bound in (low, high))
        if self.low not in whole or self.high not in whole:
            raise ValueError(f"low={low} and high={high} must both be actions in {whole}")
        self.action_space = gym.spaces.Box(self.low, self.high, dtype=whole.dtype.type)

    def action(self, action: np.ndarray) -> np.ndarray:
        return np.clip(action, self.low, self.high)


class EndOnLifeLoss(gym.Wrapper):
    """Shows the learner each lost Atari life as the end of an episode, while the game goes on."""

    def __init__(self, env: gym.Env) -> None:
        super().__init__(env)
        self._lives = 0
        self._mid_game: tuple[Any, dict[str, Any]] | None = None

    def step(self, action: Any) -> Step:
        observation, reward, terminated, truncated, info = self.env.step(action)
        lost, self._lives = info["lives"] < self._lives, info["lives"]
        self._mid_game = (observation, info) if lost and not (terminated or truncated) else None
        return observation, reward, terminated or lost, truncated, info

    def reset(self, *, seed: int | None = None, options: Any = None) -> tuple[Any, dict[str, Any]]:
        if self._mid_game is not None and seed is None:
            return self._mid_game
        observation, info = self.env.reset(seed=seed, options=options)
        self._lives, self._mid_game = info["lives"], None
        return observation, info


class GreyFrames(gym.ObservationWrapper):
    """Square grey frames, several times faster than Gymnasium's wrappers and without OpenCV."""

    def __init__(self, env: gym.Env, size: int) -> None:
        super().__init__(env)
        self.size = size
        self.observation_space = gym.spaces.Box(0, 255, (size, size), np.uint8)

    def observation(self, observation: np.ndarray) -> np.ndarray:
        return grey_square(observation, self.size)


class FrameStackObservation(gym.wrappers.FrameStackObservation):
    """Stands in for Gymnasium's over a `Box`, and gives the same in less than half the time."""

    def step(self, action: Any) -> Step:
        observation, reward, terminated, truncated, info = self.env.step(action)
        self.obs_queue.append(observation)
        stacked = np.array(self.obs_queue, self.observation_space.dtype)
        return stacked, reward, terminated, truncated, info


def wrappers_of(env: Any) -> Iterator[Any]:
    """The outermost first."""
    while isinstance(env, gym.Wrapper | gym.vector.VectorWrapper):
        yield env
        env = env.env


def added_wrappers(env: gym.Env) -> list[gym.Wrapper]:
    """Those that do more than count, limit and repeat steps."""
    plain = Score, ActionRepeat, gym.wrappers.TimeLimit
    return [layer for layer in wrappers_of(env) if type(layer) not in plain]


def score_of(env: gym.Env) -> Score:
    return next(layer for layer in wrappers_of(env) if isinstance(layer, Score))


def time_limit(env: gym.Env) -> int | None:
    limits = (x for x in wrappers_of(env) if isinstance(x, gym.wrappers.TimeLimit))
    return min((limit._max_episode_steps for limit in limits), default=None)
