"""Turns an env's observations into a network's inputs: one float vector and any images."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import asdict, dataclass, replace
from functools import cached_property
from types import ModuleType
from typing import Any, Literal

import numpy as np
from gymnasium import Space, spaces

from rlx.errors import RlxError

# The float32 vectors (n, size), then each uint8 image (n, height, width, channels).
Inputs = Sequence[np.ndarray]
type MaskSource = Literal["observation", "method", "info"]

MASK_KEY = "action_mask"  # in a Dict observation or in `info`
SMALLEST_IMAGE = 36  # the convolutions need this many pixels; less is read as a vector


@dataclass(frozen=True)
class Part:
    """One array of an observation. Its methods take `numpy` or, for export, `torch` as `xp`."""

    path: tuple[str | int, ...]  # the keys that lead to it in a Dict or Tuple
    kind: Literal["numbers", "categories", "image", "mask"]
    shape: tuple[int, ...]
    dtype: str
    scale: float = 1.0
    categories: tuple[tuple[int, int], ...] = ()  # each component's first value and count

    @cached_property
    def _one_hot(self) -> tuple[np.ndarray, np.ndarray]:
        """For each feature, the component that it reads and the value that turns it on."""
        counts = [count for _, count in self.categories]
        values = [np.arange(first, first + count) for first, count in self.categories]
        return np.repeat(np.arange(len(counts)), counts), np.concatenate(values)

    @cached_property
    def image_axes(self) -> tuple[int, ...]:
        """Height and width, then the axes of stacked frames and colours."""
        if len(self.shape) == 4:
            return (1, 2, 0, 3) if self.shape[3] <= self.shape[1] else (2, 3, 0, 1)
        if len(self.shape) == 3 and self.shape[0] < self.shape[2]:
            return (1, 2, 0)
        return tuple(range(len(self.shape)))

    @cached_property
    def encoded_shape(self) -> tuple[int, ...]:
        if self.kind == "image":
            height, width, *channels = (self.shape[axis] for axis in self.image_axes)
            return height, width, math.prod(channels)
        return (sum(count for _, count in self.categories) or math.prod(self.shape),)

    def encode(self, observation: Any, xp: ModuleType = np) -> Any:
        value = self._read(observation, xp)
        if self.kind == "image":
            permute = value.transpose if xp is np else value.permute
            return permute(self.image_axes).reshape(self.encoded_shape)
        value = value.reshape(-1)
        if self.kind == "categories":
            component, on = self._one_hot
            value = value[xp.asarray(component)] == xp.asarray(on)
        value = xp.asarray(value, dtype=xp.float32)
        return value if self.scale == 1 else value * self.scale

    def _read(self, observation: Any, xp: ModuleType) -> Any:
        where = f" at {list(self.path)}" if self.path else ""
        try:
            for key in self.path:
                observation = observation[key]
            value = xp.asarray(observation)
        except LookupError, TypeError, ValueError:
            raise RlxError(f"An observation has no array{where}, as its space does.") from None
        if value.shape != self.shape and _long_axes(value.shape) != _long_axes(self.shape):
            raise RlxError(
                f"An observation has the shape {tuple(value.shape)}{where}, and does not fit its "
                f"space, whose shape is {self.shape}."
            )
        return value.reshape(self.shape)


class Observations:
    """What a policy is shown: features, and an action mask if `mask_source` says where one is."""

    def __init__(self, parts: Sequence[Part], mask_source: MaskSource | None = None) -> None:
        self.parts, self.mask_source = list(parts), mask_source
        self.space: Any = None  # a description does not hold it
        self.mask_key = mask_source == "observation"  # the mask is `observation[MASK_KEY]`
        self.vectors = [part for part in parts if part.kind in ("numbers", "categories")]
        self.images = [part for part in parts if part.kind == "image"]
        self.vector_size = sum(part.encoded_shape[0] for part in self.vectors)
        self.image_shapes = [part.encoded_shape for part in self.images]
        self.bytes_each = 4 * self.vector_size + sum(map(math.prod, self.image_shapes))

    @classmethod
    def of(cls, space: Space, mask_source: MaskSource | None = None) -> Observations:
        parts = list(_parts(space, ()))
        if mask_source == "observation":
            parts = [replace(p, kind="mask") if p.path[0] == MASK_KEY else p for p in parts]
        observations = cls(parts, mask_source)
        observations.space = space
        return observations

    def describe(self) -> list[dict[str, Any]]:
        mask = [{"mask_source": self.mask_source}] if self.mask_source else []
        return [*map(asdict, self.parts), *mask]

    @classmethod
    def from_description(cls, description: Sequence[dict[str, Any]]) -> Observations:
        parts = [Part(**part) for part in description if "path" in part]
        return cls(parts, description[-1].get("mask_source"))

    def allocate(self, count: int) -> list[np.ndarray]:
        images = [np.zeros((count, *shape), np.uint8) for shape in self.image_shapes]
        return [np.zeros((count, self.vector_size), np.float32), *images]

    def writer(self, inputs: Inputs) -> Callable[[int, Any], None]:
        """A function that copies an observation into the given row of `inputs`."""
        vectors, first = inputs[0], self.parts[0]
        ends = np.cumsum([part.encoded_shape[0] for part in self.vectors], dtype=int)
        columns = np.split(vectors, ends, axis=1)[:-1]
        targets = list(zip([*self.vectors, *self.images], [*columns, *inputs[1:]], strict=True))
        shape, rows = (self.vector_size,), list(vectors)  # views are quicker to write to

        def write(row: int, observation: Any) -> None:
            for part, target in targets:
                value = part.encode(observation)
                if value.ndim < 3 or value.flags.c_contiguous:
                    target[row] = value
                    continue
                for channel in range(value.shape[2]):  # a third of the time of one copy
                    target[row, ..., channel] = value[..., channel]

        def write_vector(row: int, observation: Any) -> None:
            if type(observation) is np.ndarray and observation.shape == shape:
                rows[row][...] = observation
            else:
                write(row, observation)

        def write_category(row: int, observation: Any) -> None:
            if type(observation) in (int, np.int64) and 0 <= observation < shape[0]:
                rows[row].fill(0)
                rows[row][observation] = 1
            else:
                write(row, observation)

        if self.parts == [Part((), "numbers", shape, first.dtype)]:
            return write_vector
        if self.parts == [Part((), "categories", (), first.dtype, categories=((0, *shape),))]:
            return write_category
        return write

    def encode(self, observations: Sequence[Any]) -> list[np.ndarray]:
        inputs = self.allocate(len(observations))
        write = self.writer(inputs)
        for row, observation in enumerate(observations):
            write(row, observation)
        return inputs


def categories_of(space: spaces.Discrete | spaces.MultiDiscrete) -> tuple[tuple[int, int], ...]:
    counts = space.n if isinstance(space, spaces.Discrete) else space.nvec
    return tuple(zip(np.ravel(space.start).tolist(), np.ravel(counts).tolist(), strict=True))


def _long_axes(shape: Sequence[int]) -> list[int]:
    return [length for length in shape if length != 1]


def _parts(space: Space, path: tuple[str | int, ...]) -> Iterator[Part]:
    shape, dtype = tuple(map(int, space.shape or ())), str(space.dtype)
    match space:
        case spaces.Dict() if len(space):
            for key, child in space.items():
                yield from _parts(child, (*path, key))
        case spaces.Tuple() if len(space):
            for index, child in enumerate(space):
                yield from _parts(child, (*path, index))
        case spaces.Discrete() | spaces.MultiDiscrete():
            yield Part(path, "categories", shape, dtype, categories=categories_of(space))
        case spaces.Box() if dtype == "uint8":
            image = Part(path, "image", shape, dtype)
            is_image = 2 <= len(shape) <= 4 and min(image.encoded_shape[:2]) >= SMALLEST_IMAGE
            scale = 1 / max(1, int(space.high.max()))
            yield image if is_image else Part(path, "numbers", shape, dtype, scale)
        case spaces.Box() | spaces.MultiBinary():
            yield Part(path, "numbers", shape, dtype)
        case _:
            where = f" at {list(path)}" if path else ""
            raise RlxError(
                f"rlx cannot observe the {type(space).__name__} space{where}. It takes Box, "
                "Discrete, MultiDiscrete and MultiBinary, alone or in a Dict or Tuple."
            )
