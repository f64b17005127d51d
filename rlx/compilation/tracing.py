"""Records the tensor operations of a function, in milliseconds.

The record is both what gets compiled and the key of the cache, so an edit anywhere in the code
that a function runs gives another key. `make_fx` would do, but importing it takes seconds.
"""

import operator
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor, fx
from torch.overrides import TorchFunctionMode
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_map_only


class NotCompilable(Exception):
    """The function's operations depend on the values in its tensors."""


@dataclass(frozen=True)
class Trace:
    graph: fx.Graph
    inputs: list[Tensor]  # every tensor that the function found outside itself

    def text(self) -> str:
        layouts = [(x.dtype, x.device.type, x.shape, x.stride()) for x in self.inputs]
        operations = [(n.name, str(n.target), n.args, n.kwargs) for n in self.graph.nodes]
        return repr((layouts, operations))

    def same_as(self, other: Trace) -> bool:
        return self.text() == other.text() and all(
            # A constant such as `torch.tensor(0.5)` is a new tensor on each call.
            ours.data_ptr() == theirs.data_ptr() or torch.equal(ours, theirs)
            for ours, theirs in zip(self.inputs, other.inputs, strict=True)
        )


def trace(function: Callable[[], None]) -> Trace:
    """Run a function that updates tensors in place, record it, and undo its effects."""
    recorder = _Recorder()
    try:
        with torch.random.fork_rng(devices=[]), _RefuseNumbers(), recorder:
            function()
    finally:
        for tensor, original in zip(recorder.inputs, recorder.originals, strict=True):
            tensor.copy_(original)
    recorder.graph.output(())
    return Trace(recorder.graph, recorder.inputs)


def _memory(tensor: Tensor) -> tuple[Any, ...]:
    # Autograd hands back saved tensors as new objects, so identity is no key.
    return tensor.data_ptr(), tensor.dtype, tensor.shape, tensor.stride()


def _indexes_by_position(func: Any, args: Sequence[Any]) -> bool:
    return func is torch.ops.aten.index.Tensor and all(
        index is None or index.dtype != torch.bool for index in args[1]
    )


class _Recorder(TorchDispatchMode):
    def __init__(self) -> None:
        super().__init__()
        self.graph = fx.Graph()
        self.inputs: list[Tensor] = []
        self.originals: list[Tensor] = []
        # Holding each tensor keeps its address from being used again.
        self._nodes: dict[tuple[Any, ...], tuple[fx.Node, Tensor]] = {}
        self._last_input: fx.Node | None = None

    @classmethod
    def _should_skip_dynamo(cls) -> bool:
        return False  # the default imports Dynamo, which takes seconds

    def __torch_dispatch__(
        self, func: Any, types: Any, args: Sequence[Any] = (), kwargs: Any = None
    ) -> Any:
        kwargs = kwargs or {}
        if torch.Tag.data_dependent_output in func.tags:
            raise NotCompilable("it turns a tensor into a Python value (`if x > 0`, `x.item()`)")
        if torch.Tag.dynamic_output_shape in func.tags and not _indexes_by_position(func, args):
            raise NotCompilable("a shape depends on values (`x[x > 0]`; use `torch.where`)")
        if func is torch.ops.aten.lift_fresh.default:
            return args[0]
        node_args, node_kwargs = tree_map_only(Tensor, self._node_of, (tuple(args), kwargs))
        result = func(*args, **kwargs)
        node = self.graph.call_function(func, node_args, node_kwargs)
        if isinstance(result, Tensor):
            self._nodes[_memory(result)] = node, result
        elif isinstance(result, list | tuple):
            for index, part in enumerate(result):
                if isinstance(part, Tensor):
                    item = self.graph.call_function(operator.getitem, (node, index))
                    self._nodes[_memory(part)] = item, part
        return result

    def _node_of(self, tensor: Tensor) -> fx.Node:
        if _memory(tensor) not in self._nodes:
            self._nodes[_memory(tensor)] = self._capture(tensor), tensor
        return self._nodes[_memory(tensor)][0]

    def _capture(self, tensor: Tensor) -> fx.Node:
        base = tensor._base
        if base is not None and _memory(base) != _memory(tensor):
            # Views of one tensor enter as one input: inputs must not overlap, and each costs time.
            view = (list(tensor.shape), list(tensor.stride()), tensor.storage_offset())
            return self.graph.call_function(
                torch.ops.aten.as_strided.default, (self._node_of(base), *view)
            )
        self.inputs.append(tensor.detach())
        self.originals.append(tensor.detach().clone())
        place = self.graph.inserting_after if self._last_input else self.graph.inserting_before
        with place(self._last_input):
            self._last_input = self.graph.placeholder(f"input_{len(self.inputs)}")
        return self._last_input


class _RefuseNumbers(TorchFunctionMode):
    """Catches the ways out of PyTorch that never reach the dispatcher."""

    def __torch_function__(
        self, func: Any, types: Any, args: Sequence[Any] = (), kwargs: Any = None
    ) -> Any:
        if func in (Tensor.numpy, Tensor.tolist, Tensor.__array__):
            raise NotCompilable("it turns a tensor into a list or a NumPy array")
        return func(*args, **(kwargs or {}))
