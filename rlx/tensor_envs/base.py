"""How an env is written in PyTorch."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Any, override

import gymnasium as gym
import numpy as np
import torch
from numpy.typing import ArrayLike
from torch import Tensor
from torch.utils._pytree import tree_map

from rlx.config import EnvConfig
from rlx.config.base import locate
from rlx.config.env import TENSOR_TWINS
from rlx.envs.make import make_env
from rlx.envs.observations import MASK_KEY
from rlx.envs.wrappers import Step, added_wrappers, time_limit
from rlx.errors import RlxError

type Transition = tuple[Tensor, Tensor, Tensor]


class TensorEnv(gym.Env, ABC):
    """Pure functions of a batch of states, whose first axis is the env.

    It is also an ordinary Gymnasium env, on a batch of one, and is registered as any other.
    """

    @abstractmethod
    def first_states(self, rng: np.random.Generator, count: int) -> ArrayLike:
        """Where `count` episodes begin. This is not compiled."""

    @abstractmethod
    def transition(self, states: Tensor, actions: Any, noise: Any) -> Transition:
        """The next states, the rewards, and which episodes have terminated."""

    def observe(self, states: Tensor) -> Tensor:
        return states

    def allowed(self, states: Tensor) -> Tensor | None:
        """The action masks, if the env has them."""
        return None

    def draw_noise(self, rng: np.random.Generator, count: int) -> ArrayLike | None:
        """The `noise` of `count` transitions, if they are random. This is not compiled."""
        return None

    @override
    def reset(self, *, seed: int | None = None, options: Any = None) -> tuple[Any, dict[str, Any]]:
        super().reset(seed=seed)
        self.states = as_tensor(self.first_states(self.np_random, 1))
        return self._shown()

    @override
    def step(self, action: Any) -> Step:
        actions = tree_map(lambda part: as_tensor(part)[None], action)
        noise = as_tensor(self.draw_noise(self.np_random, 1))
        self.states, rewards, terminated = checked_transition(self, self.states, actions, noise)
        observation, info = self._shown()
        return observation, rewards.item(), bool(terminated), False, info

    def _shown(self) -> tuple[np.ndarray, dict[str, Any]]:
        masks = self.allowed(self.states)
        observation = self.observe(self.states)[0].numpy().astype(self.observation_space.dtype)
        return observation, {} if masks is None else {MASK_KEY: masks[0].numpy()}


def checked_transition(env: TensorEnv, states: Tensor, actions: Any, noise: Any) -> Transition:
    following, rewards, terminated = env.transition(states, actions, noise)
    require_shape("next states", following, shape := states.shape)
    require_shape("rewards", rewards, shape[:1])
    require_shape("endings", terminated, shape[:1])
    if following.dtype != states.dtype:
        following = following.to(states.dtype)
    return following, rewards, terminated.bool()


def require_shape(what: str, given: Tensor, shape: Sequence[int]) -> None:
    """Another shape might be broadcast without a word."""
    if given.shape != shape:
        raise RlxError(
            f"The tensor env's {what} have the shape {tuple(given.shape)}, and need {tuple(shape)}."
        )


def as_tensor(values: Any, device: torch.device | str = "cpu") -> Any:
    """A copy, in which floats are float32. None stays None."""
    if values is None:
        return None
    tensor = torch.asarray(values, copy=True)
    return tensor.to(device, torch.float32 if tensor.is_floating_point() else None)


def make_tensor_env(config: EnvConfig, device: torch.device | str) -> tuple[TensorEnv, int | None]:
    """The env, with the tensors that its constructor made on the device, and its time limit."""
    with torch.device(device), make_env(config) as env:
        simulator, limit = env.unwrapped, time_limit(env)
        if config.id in TENSOR_TWINS:
            simulator = locate(TENSOR_TWINS[config.id], "env.id")()
    if not isinstance(simulator, TensorEnv):
        raise RlxError(
            f"env.simulator=tensor: {config.id} is no rlx.tensor_envs.TensorEnv, and rlx has "
            f"tensor forms only of {', '.join(TENSOR_TWINS)}. Use env.simulator=gymnasium."
        )
    if wrappers := added_wrappers(env):
        raise RlxError(
            f"env.simulator=tensor cannot apply the wrapper {type(wrappers[0]).__name__} of "
            f"{config.id}. Use env.simulator=gymnasium."
        )
    space = env.observation_space
    if not isinstance(space, gym.spaces.Box) or space.dtype == np.uint8:
        raise RlxError(f"A tensor env observes a Box of floats, and {config.id} has {space}.")
    return simulator, limit
