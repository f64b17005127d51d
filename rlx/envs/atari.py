"""Atari games: ale-py, and the usual preprocessing."""

import importlib
import sys
from collections import deque
from typing import Any, override

import gymnasium as gym
import numpy as np

from rlx.envs.wrappers import Step
from rlx.errors import RlxError


def import_ale() -> None:
    try:
        ale_py = importlib.import_module("ale_py")
    except ImportError:
        if sys.version_info >= (3, 15):
            raise RlxError(
                "Atari games need ale-py, which has no build for Python 3.15 or later. "
                "Use Python 3.14, with the `atari` extra."
            ) from None
        raise RlxError('Atari games need the `atari` extra: pip install "ale-py<0.13"') from None
    ale_py.ALEInterface.setLoggerMode(ale_py.LoggerMode.Error)


def emulator_of(env: gym.Env) -> Any:
    """None unless this is ale-py's own env."""
    game: Any = env.unwrapped
    return game.ale if type(game).__module__ == "ale_py.env" else None


class Preprocessing(gym.Wrapper):
    """The brighter of a step's last two frames, grey, shrunk and stacked, and clipped rewards.

    It shows what ale-py's vector env does, and needs no OpenCV.
    """

    def __init__(
        self, env: gym.Env, size: int = 84, stack: int = 4, clip_rewards: bool = True
    ) -> None:
        super().__init__(env)
        if not emulator_of(env):
            raise ValueError("it needs an Atari game")
        game: Any = env.unwrapped
        self.size, self.stack, self.clip_rewards = size, stack, clip_rewards
        self.observation_space = gym.spaces.Box(0, 255, (stack, size, size), np.uint8)
        game.ale = self._screens = _Screens(game.ale)
        game._obs_type = "grayscale"
        height, width = game.ale.getScreenDims()
        self._rows, self._columns = _shares(height, size), _shares(width, size).T.copy()
        self._frames: deque[np.ndarray] = deque(maxlen=stack)

    @override
    def reset(self, *, seed: int | None = None, options: Any = None) -> tuple[Any, dict[str, Any]]:
        screen, info = self.env.reset(seed=seed, options=options)
        self._frames.extend(np.zeros((self.stack, self.size, self.size), np.uint8))
        return self._stacked(screen), info

    @override
    def step(self, action: Any) -> Step:
        screen, reward, terminated, truncated, info = self.env.step(action)
        if self.clip_rewards:
            reward = max(-1.0, min(1.0, float(reward)))
        frames = self._stacked(np.maximum(screen, self._screens.previous))
        return frames, reward, terminated, truncated, info

    def _stacked(self, screen: np.ndarray) -> np.ndarray:
        shrunk = self._rows @ screen.astype(np.float32) @ self._columns
        self._frames.append((shrunk + 0.5).astype(np.uint8))
        return np.array(self._frames)


class _Screens:
    """An emulator that also keeps the screen from before its last frame."""

    def __init__(self, ale: Any) -> None:
        self._ale, self.previous = ale, ale.getScreenGrayscale()

    def __getattr__(self, name: str) -> Any:
        return getattr(self._ale, name)

    def act(self, *action: Any) -> int:
        self._ale.getScreenGrayscale(self.previous)
        return self._ale.act(*action)


def _shares(pixels: int, size: int) -> np.ndarray:
    """For each of `size` new pixels, the share of its area that each old one covers."""
    edges = np.linspace(0, pixels, size + 1)[:, None]
    covered = np.diff((edges - np.arange(pixels)).clip(0, 1), axis=0)
    return (covered * size / pixels).astype(np.float32)
