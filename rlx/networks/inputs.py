"""What a model is given, and the same in the env's own form for a user's module."""

import math
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np
import torch
from gymnasium import Space, spaces
from torch import Tensor

from rlx.envs.observations import Observations, Part


class Inputs(NamedTuple):
    """A row for each observation. With memory, they are sequences: by step, then by sequence."""

    vectors: Tensor  # float32: all but the images, end to end, with categories one-hot
    images: Sequence[Tensor] = ()  # each uint8 (rows, height, width, channels)
    masks: Tensor | None = None  # which discrete choices are allowed
    state: Tensor | None = None  # each sequence's memory before its first step
    starts: Tensor | None = None  # 1 where an episode begins, and the memory is wiped

    def map(self, function: Callable[..., Any], *others: Inputs) -> Inputs:
        """Applies a function to each tensor, beside those in the same place of `others`."""

        def apply(ours: Any, *theirs: Any) -> Any:
            if isinstance(ours, list | tuple):
                return list(map(function, ours, *theirs, strict=True))
            return None if ours is None else function(ours, *theirs)

        return Inputs(*map(apply, self, *others, strict=True))


def as_observations(inputs: Inputs, observations: Observations) -> Any:
    """Nested and shaped like the space, in its units: int64 for categories, else float32."""
    sources: dict[str, Any] = {"image": iter(inputs.images)}
    if observations.vectors:
        widths = [part.encoded_shape[0] for part in observations.vectors]
        sources["numbers"] = sources["categories"] = iter(inputs.vectors.split(widths, 1))
    if widths := [math.prod(part.shape) for part in observations.parts if part.kind == "mask"]:
        assert inputs.masks is not None
        sources["mask"] = iter(inputs.masks.split(widths, 1))
    parts = observations.parts
    return nested([(part.path, _decoded(part, next(sources[part.kind]))) for part in parts])


def nested(leaves: Sequence[tuple[tuple[Any, ...], Any]]) -> Any:
    """Dicts and tuples that hold each value at its path."""
    path, value = leaves[0]
    if not path:
        return value
    children = {
        key: nested([(rest[1:], value) for rest, value in leaves if rest[0] == key])
        for key in dict.fromkeys(rest[0] for rest, _ in leaves)
    }
    return children if isinstance(path[0], str) else tuple(children.values())


def _decoded(part: Part, rows: Tensor) -> Tensor:
    if part.kind == "image":
        axes = part.image_axes
        rows = rows.reshape(-1, *(part.shape[axis] for axis in axes))
        return rows.movedim([*range(1, len(axes) + 1)], [axis + 1 for axis in axes]).float()
    if part.kind == "categories":
        pieces = zip(rows.split([n for _, n in part.categories], 1), part.categories, strict=True)
        rows = torch.stack([one_hot.argmax(1) + first for one_hot, (first, _) in pieces], 1)
    else:
        rows = rows.float() if part.scale == 1 else (rows / part.scale).round()
    return rows.reshape(-1, *part.shape)


def describe_space(space: Space) -> dict[str, Any]:
    """Tensors and plain values, which a checkpoint may hold."""
    arguments: dict[str, Any]
    match space:
        case spaces.Dict():
            arguments = {"spaces": {key: describe_space(part) for key, part in space.items()}}
        case spaces.Tuple():
            arguments = {"spaces": list(map(describe_space, space))}
        case spaces.Box():
            bounds = {"low": torch.tensor(space.low), "high": torch.tensor(space.high)}
            arguments = {**bounds, "dtype": str(space.dtype)}
        case spaces.Discrete():
            arguments = {"n": int(space.n), "start": int(space.start)}
        case spaces.MultiDiscrete():
            arguments = {"nvec": space.nvec.tolist(), "start": space.start.tolist()}
        case _:
            arguments = {"n": np.asarray(space.n).tolist()}  # type: ignore[attr-defined]
    return {
        "kind": next(name for name, kind in _KINDS.items() if isinstance(space, kind))
    } | arguments


def described_space(description: dict[str, Any]) -> Space:
    arguments = {k: v.numpy() if torch.is_tensor(v) else v for k, v in description.items()}
    match arguments.get("spaces"):
        case dict(parts):  # as pairs, whose order a Dict keeps
            arguments["spaces"] = [(key, described_space(part)) for key, part in parts.items()]
        case list(parts):
            arguments["spaces"] = list(map(described_space, parts))
    return _KINDS[str(arguments.pop("kind"))](**arguments)


_KINDS: dict[str, Any] = {
    name: getattr(spaces, name)
    for name in ("Dict", "Tuple", "Box", "Discrete", "MultiDiscrete", "MultiBinary")
}
