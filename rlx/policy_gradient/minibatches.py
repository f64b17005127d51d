"""Named tensors, and their loading, one minibatch at a time, into memory that does not move.

A compiled step reads that memory, so it does not depend on the rollout's length.
"""

import copy
import math
from collections.abc import Callable, Iterator, Mapping
from itertools import repeat
from typing import TYPE_CHECKING, Any, Self

import numpy as np
import torch
from torch import Tensor
from torch.utils._pytree import tree_map

from rlx.errors import RlxError
from rlx.networks.distributions import Distribution
from rlx.networks.heads import Head
from rlx.networks.inputs import Inputs

PASS_BYTES = 2**21  # of observations in one pass over a rollout, which bounds its memory
STATE = "inputs.state"


class Batch:
    """Tensors that share their first dimensions: (steps, envs), or a minibatch's rows."""

    inputs: Inputs
    info: dict[str, Tensor]

    def __init__(self, head: Head, **fields: Any) -> None:
        self._head = head
        vars(self).update(fields)

    @property
    def old_policy(self) -> Distribution:
        """The policy that collected a minibatch."""
        return self._head(self.old_outputs, self.old_log_std, self.inputs.masks)

    def replace(self, **fields: Any) -> Self:
        """A batch with these fields changed or added."""
        changed = copy.copy(self)
        vars(changed).update(fields)
        return changed

    def tensors(self) -> dict[str, Tensor]:
        """Every tensor, under names such as `actions`, `inputs.images.0` and `info.cost`."""
        fields = {name: value for name, value in vars(self).items() if name[0] != "_"}
        inputs = fields.pop("inputs")._asdict()
        inputs |= {f"images.{i}": image for i, image in enumerate(inputs.pop("images"))}
        return {
            **{f"inputs.{name}": x for name, x in inputs.items() if x is not None},
            **{f"info.{key}": x for key, x in fields.pop("info").items()},
            **fields,
        }

    def with_tensors(self, tensors: Mapping[str, Tensor]) -> Batch:
        """The batch that `tensors` would describe so."""
        groups: dict[str, dict[str, Any]] = {"inputs": {}, "info": {}, "": {}}
        for name, tensor in tensors.items():
            group, _, key = name.partition(".") if "." in name else ("", "", name)
            groups[group][key] = tensor
        inputs = groups["inputs"]
        images = [inputs.pop(key) for key in list(inputs) if key.startswith("images.")]
        return Batch(
            self._head, inputs=Inputs(images=images, **inputs), info=groups["info"], **groups[""]
        )

    if TYPE_CHECKING:

        def __getattr__(self, name: str) -> Tensor: ...
        def __setattr__(self, name: str, value: Any) -> None: ...


def sequences(shape: tuple[int, ...], length: int) -> np.ndarray:
    """The rows (length, sequences) that cover a rollout. Each env's last one may overlap."""
    steps, envs = shape
    length = min(length, steps)
    firsts = np.arange(0, steps, length).clip(max=steps - length)
    return (firsts[:, None] * envs + np.arange(envs)).ravel() + envs * np.arange(length)[:, None]


@torch.no_grad()
def in_passes(batch: Batch, function: Callable[[Batch], Any], length: int) -> Any:
    """Applies a function of a minibatch to every row, and shapes its tensors (steps, envs, ...)."""
    shape, tensors = _as_rows(batch)
    bytes_each = sum(x[:1].nbytes for name, x in tensors.items() if name.startswith("inputs."))
    order = torch.from_numpy(sequences(shape, length)).to(batch.inputs.vectors.device)
    at_once = max(min(PASS_BYTES // max(bytes_each, 1), 1024) // len(order), 1)
    pieces = order.split(at_once, 1)
    results = [
        function(
            batch.with_tensors(
                {name: x[rows[0] if name == STATE else rows.ravel()] for name, x in tensors.items()}
            )
        )
        for rows in pieces
    ]
    rows = torch.cat([rows.ravel() for rows in pieces])

    def in_place(*parts: Tensor) -> Tensor:
        whole = parts[0].new_empty(math.prod(shape), *parts[0].shape[1:])
        whole[rows] = torch.cat(parts)
        return whole.unflatten(0, shape)

    return tree_map(in_place, *results)


class Minibatches:
    def __init__(self, batch_size: int, length: int) -> None:
        self._batch_size, self._length = batch_size, min(length, batch_size)
        self._layout: Any = None
        self.stored: Any = None  # the whole batch

    def store(self, batch: Batch) -> bool:
        """Returns whether minibatches lie in new memory now."""
        shape, tensors = _as_rows(batch)
        self.stored, self._sequences = batch, sequences(shape, self._length)
        length, count = self._sequences.shape
        count = min(self._batch_size // length, count)
        if length == 1 and "idle" in tensors and (idle := tensors["idle"].numpy(force=True)).any():
            self._sequences = self._sequences[:, ~idle | idle.all()]
        # Floats and flags share a table, so that a minibatch is gathered with one call.
        packed = {n: x for n, x in tensors.items() if n != STATE and x.dtype in _PACKED}
        table = torch.cat([x.reshape(len(x), x[0].numel()).float() for x in packed.values()], 1)
        self._sources = {"": table} | {
            n: x.contiguous() for n, x in tensors.items() if n not in packed
        }
        layout = length, count, [(name, x.shape[1:], x.dtype) for name, x in tensors.items()]
        if layout == self._layout:
            return False
        self._layout, self._count = layout, count
        self._packed = {name: (x.shape[1:], x.dtype == torch.bool) for name, x in packed.items()}
        self._loaded = {
            name: x.new_zeros(count if name == STATE else length * count, *x.shape[1:])
            for name, x in self._sources.items()
        }
        return True

    def epoch(self, generator: np.random.Generator) -> Iterator[Any]:
        """Loads each minibatch in turn. The last one is filled up from the first."""
        total, count = self._sequences.shape[1], self._count
        order = generator.permutation(total)
        order = np.resize(order, total + -total % count) if total % count else order
        rows = self._sequences.take(order.reshape(-1, count), 1).swapaxes(0, 1)
        rows = rows.reshape(len(rows), -1)
        loads = [
            _loads(source, self._loaded[name], rows[:, :count] if name == STATE else rows)
            for name, source in self._sources.items()
        ]
        return zip(*loads, strict=True)

    def current(self) -> Batch:
        tensors = dict(self._loaded)
        table = tensors.pop("")
        columns = table.split([shape.numel() for shape, _ in self._packed.values()], 1)
        for (name, (shape, is_flag)), x in zip(self._packed.items(), columns, strict=True):
            tensors[name] = (x != 0 if is_flag else x).reshape(len(table), *shape)
        return self.stored.with_tensors(tensors)


_PACKED = (torch.float32, torch.float64, torch.bool)


def _as_rows(batch: Batch) -> tuple[tuple[int, ...], dict[str, Tensor]]:
    shape, tensors = tuple(batch.inputs.vectors.shape[:2]), batch.tensors()
    for name, x in tensors.items():
        if not isinstance(x, Tensor) or x.shape[:2] != shape:
            found = f"of shape {tuple(x.shape)}" if isinstance(x, Tensor) else type(x).__name__
            raise RlxError(
                f"batch.{name} must be a tensor whose shape begins with (steps, envs) = {shape}, "
                f"and is {found}."
            )
    return shape, {name: x.detach().flatten(0, 1) for name, x in tensors.items()}


def _loads(stored: Tensor, loaded: Tensor, minibatches: np.ndarray) -> Iterator[Any]:
    """Copies each minibatch's rows in turn. NumPy's call costs a quarter of PyTorch's."""
    if stored.is_cpu:
        take: Any = stored.numpy().take
        return map(take, minibatches, repeat(0), repeat(loaded.numpy()), repeat("clip"))
    rows = torch.from_numpy(minibatches).to(stored.device)
    return (torch.index_select(stored, 0, each, out=loaded) for each in rows)
