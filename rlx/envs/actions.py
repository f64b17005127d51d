"""Turns a network's outputs into actions that lie inside the env's action space.

`decode` takes `numpy` or, for export, `torch` as `xp`.
"""

import math
from abc import ABC, abstractmethod
from collections.abc import Sequence
from types import ModuleType
from typing import Any

import numpy as np
from gymnasium import Space, spaces

from rlx.envs.observations import categories_of
from rlx.errors import RlxError

WIDEST_RESCALED_RANGE = 1e6  # wider bounds are a way of saying "unbounded"


class Actions(ABC):
    outputs: int  # how many numbers the network gives

    def __init__(self, shape: Sequence[int], dtype: str) -> None:
        self.shape, self.dtype = tuple(map(int, shape)), dtype

    @staticmethod
    def of(space: Space) -> Actions:
        shape, dtype = space.shape or (), str(space.dtype)
        match space:
            case spaces.Box():
                return Continuous(shape, dtype, space.low.ravel(), space.high.ravel())
            case spaces.Discrete() | spaces.MultiDiscrete():
                return Choices(shape, dtype, categories_of(space))
            case spaces.MultiBinary():
                return Choices(shape, dtype, [(0, 2)] * math.prod(shape))
        raise RlxError(
            f"rlx cannot act in a {type(space).__name__} space. It takes Box, Discrete, "
            "MultiDiscrete and MultiBinary."
        )

    @staticmethod
    def from_description(description: dict[str, Any]) -> Actions:
        return (Choices if "categories" in description else Continuous)(**description)

    @abstractmethod
    def describe(self) -> dict[str, Any]: ...

    @abstractmethod
    def decode(self, outputs: Any, xp: ModuleType = np) -> Any:
        """The actions for outputs (n, `self.outputs`), as one array (n, *shape)."""

    def for_envs(self, outputs: np.ndarray) -> Sequence[Any]:
        """`decode`, in the form that is quickest to hand to `env.step`."""
        return self.decode(outputs)


class Continuous(Actions):
    """Outputs from −1 to 1 span each bounded dimension, and the rest is clipped."""

    def __init__(self, shape: Sequence[int], dtype: str, low: Any, high: Any) -> None:
        super().__init__(shape, dtype)
        self.outputs = len(low)
        self.low, self.high = np.array([low], dtype), np.array([high], dtype)
        low, high = self.low.astype(float), self.high.astype(float)
        bounded = high / 2 - low / 2 <= WIDEST_RESCALED_RANGE / 2
        nearest_zero = np.clip(0, low, high)
        low, high = np.where(bounded, [low, high], [nearest_zero - 1, nearest_zero + 1])
        self.centre, self.scale = (x.astype(np.float32) / 2 for x in (high + low, high - low))
        self._rescales = bool(self.centre.any() or (self.scale != 1).any())
        self._is_plain = dtype == "float32" and len(self.shape) == 1

    def describe(self) -> dict[str, Any]:
        bounds = {"low": self.low[0].tolist(), "high": self.high[0].tolist()}
        return {"shape": self.shape, "dtype": self.dtype, **bounds}

    def decode(self, outputs: Any, xp: ModuleType = np) -> Any:
        if self._rescales:
            outputs = outputs * xp.asarray(self.scale) + xp.asarray(self.centre)
        # Unlike `clip`, these also keep a NaN away from the env, and they are quicker.
        actions = xp.fmin(xp.fmax(outputs, xp.asarray(self.low)), xp.asarray(self.high))
        if self._is_plain:
            return actions
        if "float" not in self.dtype:
            actions = xp.round(actions)
        return xp.asarray(actions, dtype=getattr(xp, self.dtype)).reshape(-1, *self.shape)


class Choices(Actions):
    """Each component takes the choice with the largest output.

    The outputs are a (components, widest) table; `mask` rules out the cells that are padding.
    """

    def __init__(self, shape: Sequence[int], dtype: str, categories: Sequence[Any]) -> None:
        super().__init__(shape, dtype)
        self.categories = tuple(categories)
        self.first, counts = map(np.array, zip(*categories, strict=True))
        self.table = len(counts), int(counts.max())
        self.outputs = math.prod(self.table)
        padding = np.arange(counts.max()) >= counts[:, None]
        self.mask = np.float32(-1e30) * padding if padding.any() else None
        self._is_plain = not self.shape and not self.first.any()

    def describe(self) -> dict[str, Any]:
        return {"shape": self.shape, "dtype": self.dtype, "categories": self.categories}

    def choose(self, outputs: Any, xp: ModuleType = np) -> Any:
        """Each component's choice, counted from zero: (n, components)."""
        table = outputs.reshape(-1, *self.table)
        return (table if self.mask is None else table + xp.asarray(self.mask)).argmax(-1)

    def decode(self, outputs: Any, xp: ModuleType = np) -> Any:
        actions = self.choose(outputs, xp) + xp.asarray(self.first)
        return xp.asarray(actions, dtype=getattr(xp, self.dtype)).reshape(-1, *self.shape)

    def for_envs(self, outputs: np.ndarray) -> Sequence[Any]:
        if self._is_plain:
            return outputs.argmax(1).tolist()
        return self.decode(outputs) if self.shape else self.decode(outputs).tolist()
