"""Turns a policy's choices into actions that lie inside the env's action space.

A network gives `outputs`. A *sample* is one row of numbers drawn from them: from −1 to 1 across a
continuous dimension's bounds, and the index of each discrete choice. A mask is one flag for each
choice of each discrete component, end to end. Methods take `numpy` or `torch` as `xp`.
"""

import math
from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import accumulate
from types import ModuleType
from typing import Any, override

import numpy as np
from gymnasium import Space, spaces

from rlx.envs.observations import categories_of
from rlx.errors import RlxError

WIDEST_RESCALED_RANGE = 1e6  # wider bounds are a way of saying "unbounded"
RULED_OUT = -1e30  # a logit with no probability. Unlike −∞, it gives no NaN when multiplied by 0.


class Actions(ABC):
    outputs: int  # how many numbers the network gives
    components: int  # how many a sample has
    mask_size = 0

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
            case spaces.Dict() if len(space):
                return Mixed({key: Actions.of(child) for key, child in space.items()})
            case spaces.Tuple() if len(space):
                return Mixed(dict(enumerate(map(Actions.of, space))))
        raise RlxError(
            f"rlx cannot act in a {type(space).__name__} space. It takes Box, Discrete, "
            "MultiDiscrete and MultiBinary, alone or in a Dict or Tuple."
        )

    @staticmethod
    def from_description(description: dict[str, Any]) -> Actions:
        if parts := description.get("parts"):
            return Mixed({key: Actions.from_description(part) for key, part in parts.items()})
        return (Choices if "categories" in description else Continuous)(**description)

    @abstractmethod
    def describe(self) -> dict[str, Any]: ...

    @abstractmethod
    def best(self, outputs: Any, masks: Any = None, xp: ModuleType = np) -> Any:
        """The samples (n, components) that outputs (n, `self.outputs`) favour."""

    @abstractmethod
    def from_samples(self, samples: Any, xp: ModuleType = np) -> Any:
        """The actions as one array (n, *shape), or as such arrays nested like the space."""

    def one_by_one(self, actions: Any) -> Sequence[Any]:
        """What `from_samples` gave, in the form that is quickest to hand to each `env.step`."""
        return actions

    def decode(self, outputs: Any, xp: ModuleType = np, masks: Any = None) -> Any:
        return self.from_samples(self.best(outputs, masks, xp), xp)

    def for_envs(self, outputs: np.ndarray, masks: np.ndarray | None = None) -> Sequence[Any]:
        return self.one_by_one(self.decode(outputs, np, masks))

    def flat_mask(self, mask: Any, xp: ModuleType = np) -> Any:
        """One env's mask, which may be flat already or nested like the action space."""
        pieces = [xp.asarray(piece).reshape(-1) != 0 for piece in self._mask_pieces(mask)]
        flat = pieces[0] if len(pieces) == 1 else xp.concatenate(pieces or [xp.zeros(0)])
        if len(flat) != self.mask_size:
            raise RlxError(
                f"An action mask has {len(flat)} entries, and needs one for each of the action "
                f"space's {self.mask_size} discrete choices."
            )
        return flat

    def dead_ends(self, masks: np.ndarray) -> np.ndarray:
        """Which rows of masks (n, mask_size) leave some component without a choice."""
        return np.zeros(len(masks), bool)

    def _mask_pieces(self, mask: Any) -> Iterator[Any]:
        if isinstance(mask, list | tuple) and not all(map(np.isscalar, mask)):
            for part in mask:
                yield from self._mask_pieces(part)
        elif mask is not None:
            yield mask


class Continuous(Actions):
    """Samples from −1 to 1 span each bounded dimension, and the rest is clipped.

    `powers` bend each dimension about its action nearest zero, and leave its bounds in place.
    """

    def __init__(
        self, shape: Sequence[int], dtype: str, low: Any, high: Any, powers: Sequence[float] = ()
    ) -> None:
        self.shape, self.dtype = tuple(map(int, shape)), dtype
        self.powers = np.array(powers, np.float32)
        self.outputs = self.components = len(low)
        self.low, self.high = np.array([low], dtype), np.array([high], dtype)
        low, high = self.low.astype(float), self.high.astype(float)
        bounded = high / 2 - low / 2 <= WIDEST_RESCALED_RANGE / 2
        self.is_bounded = bool(bounded.all())
        nearest_zero = np.clip(0, low, high)
        low, high = np.where(bounded, [low, high], [nearest_zero - 1, nearest_zero + 1])
        self.centre, self.scale = (x.astype(np.float32) / 2 for x in (high + low, high - low))
        down, up = low - nearest_zero, high - nearest_zero
        # A side without room is clipped away, whatever its length.
        bend = nearest_zero, np.where(down, down, -1), np.where(up, up, 1)
        self._bend = [x.astype(np.float32) for x in bend]
        self._rescales = bool(self.centre.any() or (self.scale != 1).any())
        self._is_plain = dtype == "float32" and len(self.shape) == 1

    @override
    def describe(self) -> dict[str, Any]:
        bounds = {"low": self.low[0].tolist(), "high": self.high[0].tolist()}
        powers = {"powers": self.powers.tolist()} if self.powers.size else {}
        return {"shape": self.shape, "dtype": self.dtype, **bounds, **powers}

    @override
    def best(self, outputs: Any, masks: Any = None, xp: ModuleType = np) -> Any:
        return outputs

    @override
    def from_samples(self, samples: Any, xp: ModuleType = np) -> Any:
        if self._rescales:
            samples = samples * _beside(samples, self.scale, xp) + _beside(samples, self.centre, xp)
        if self.powers.size:
            samples = self._bent(samples, self.powers, xp)
        # Unlike `clip`, these also keep a NaN away from the env, and they are quicker.
        actions = xp.fmax(samples, _beside(samples, self.low, xp))
        actions = xp.fmin(actions, _beside(samples, self.high, xp))
        if self._is_plain:
            return actions
        if "float" not in self.dtype:
            actions = xp.round(actions)
        return xp.asarray(actions, dtype=getattr(xp, self.dtype)).reshape(-1, *self.shape)

    def to_samples(self, actions: np.ndarray) -> np.ndarray:
        if self.powers.size:
            actions = self._bent(actions, 1 / self.powers, np)
        return (actions - self.centre) / np.where(self.scale, self.scale, 1)

    def _bent(self, actions: Any, powers: np.ndarray, xp: ModuleType) -> Any:
        rest, down, up, power = (_beside(actions, x, xp) for x in (*self._bend, powers))
        reach = xp.where(actions < rest, down, up)
        return rest + reach * ((actions - rest) / reach) ** power


class Choices(Actions):
    """The outputs are a table with a row for each component, padded to the widest."""

    def __init__(self, shape: Sequence[int], dtype: str, categories: Sequence[Any]) -> None:
        self.shape, self.dtype = tuple(map(int, shape)), dtype
        self.categories = tuple(categories)
        self.first, counts = map(np.array, zip(*categories, strict=True))
        self.table = len(counts), int(counts.max())
        self.components, self.outputs = len(counts), math.prod(self.table)
        self.mask_size = int(counts.sum())
        self._exists = np.arange(counts.max()) < counts[:, None]
        self._place_in_mask = self._exists.cumsum().reshape(self.table) - 1

    @override
    def describe(self) -> dict[str, Any]:
        return {"shape": self.shape, "dtype": self.dtype, "categories": self.categories}

    def logits(self, outputs: Any, masks: Any = None, xp: ModuleType = np) -> Any:
        """The table (n, components, widest), with padding and masked choices ruled out."""
        table = outputs.reshape(-1, *self.table)
        is_padded = self.mask_size < self.outputs
        if masks is not None:
            allowed = masks[:, _beside(masks, self._place_in_mask, xp)] if is_padded else masks
            table = xp.where(allowed.reshape(-1, *self.table), table, RULED_OUT)
        return xp.where(_beside(table, self._exists, xp), table, RULED_OUT) if is_padded else table

    @override
    def best(self, outputs: Any, masks: Any = None, xp: ModuleType = np) -> Any:
        return self.logits(outputs, masks, xp).argmax(-1)

    @override
    def from_samples(self, samples: Any, xp: ModuleType = np) -> Any:
        if self.first.any():
            samples = xp.asarray(samples, dtype=xp.int64) + _beside(samples, self.first, xp)
        return xp.asarray(samples, dtype=getattr(xp, self.dtype)).reshape(-1, *self.shape)

    @override
    def one_by_one(self, actions: np.ndarray) -> Sequence[Any]:
        return actions if self.shape else actions.tolist()  # type: ignore[return-value]

    @override
    def dead_ends(self, masks: np.ndarray) -> np.ndarray:
        return ~masks[:, self._place_in_mask].any(-1).all(-1)


class Mixed(Actions):
    """A Dict, or a Tuple if the keys are numbers. Its parts lie side by side in every row."""

    def __init__(self, parts: Mapping[Any, Actions]) -> None:
        self.parts = dict(parts)
        self.outputs, self.components, self.mask_size = (
            sum(getattr(part, size) for part in parts.values())
            for size in ("outputs", "components", "mask_size")
        )

    def split(self, rows: Any, size: str) -> list[Any]:
        """Each part's columns. `size` names the attribute that says how many it has."""
        sizes = [getattr(part, size) for part in self.parts.values()]
        return [
            None if rows is None else rows[:, end - width : end]
            for width, end in zip(sizes, accumulate(sizes), strict=True)
        ]

    @override
    def describe(self) -> dict[str, Any]:
        return {"parts": {key: part.describe() for key, part in self.parts.items()}}

    @override
    def best(self, outputs: Any, masks: Any = None, xp: ModuleType = np) -> Any:
        shares = self.split(outputs, "outputs"), self.split(masks, "mask_size")
        samples = [p.best(*own, xp) for p, *own in zip(self.parts.values(), *shares, strict=True)]
        return xp.concatenate([xp.asarray(x, dtype=outputs.dtype) for x in samples], 1)

    @override
    def from_samples(self, samples: Any, xp: ModuleType = np) -> Any:
        pairs = zip(self.parts.values(), self.split(samples, "components"), strict=True)
        return self._nested(part.from_samples(own, xp) for part, own in pairs)

    @override
    def one_by_one(self, actions: Any) -> Sequence[Any]:
        columns = (part.one_by_one(actions[key]) for key, part in self.parts.items())
        return list(map(self._nested, zip(*columns, strict=True)))

    @override
    def dead_ends(self, masks: np.ndarray) -> np.ndarray:
        pairs = zip(self.parts.values(), self.split(masks, "mask_size"), strict=True)
        return np.any([part.dead_ends(own) for part, own in pairs], axis=0)

    @override
    def _mask_pieces(self, mask: Any) -> Iterator[Any]:
        if not isinstance(mask, Mapping):
            yield from super()._mask_pieces(mask)
            return
        for key, part in self.parts.items():
            yield from part._mask_pieces(mask.get(key, np.ones(part.mask_size)))

    def _nested(self, values: Iterable[Any]) -> Any:
        return tuple(values) if 0 in self.parts else dict(zip(self.parts, values, strict=True))


def _beside(rows: Any, constant: np.ndarray, xp: ModuleType) -> Any:
    return constant if xp is np else xp.asarray(constant, device=rows.device)
