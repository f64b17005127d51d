"""Records the tensor operations of a function, in milliseconds.

The record is both what gets compiled and the key of the cache, so an edit anywhere in the code
that a function runs gives another key. `make_fx` would do, but importing it takes seconds.
"""

import gc
import operator
import pickle
import random
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from typing import Any, override

import numpy as np
import torch
from torch import Tensor, fx
from torch.overrides import TorchFunctionMode
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves, tree_map_only

from rlx.compilation.guards import Guard, watch

aten = torch.ops.aten


class NotCompilable(Exception):
    """The function, or this machine, allows no compiled form. The message says why."""


@dataclass(frozen=True)
class Trace:
    graph: fx.Graph
    inputs: list[Tensor]  # every tensor that the function found outside itself
    written: list[Tensor]  # those that it changes
    guards: list[Guard]

    @cached_property
    def text(self) -> str:
        layouts = [(x.dtype, x.device.type, x.shape, x.stride()) for x in self.inputs]
        operations = [(n.name, str(n.target), n.args, n.kwargs) for n in self.graph.nodes]
        return repr((layouts, operations))

    def same_as(self, other: Trace) -> bool:
        return self.text == other.text and all(
            # A constant such as `torch.tensor(0.5)` is a new tensor on each call.
            ours.data_ptr() == theirs.data_ptr() or torch.equal(ours, theirs)
            for ours, theirs in zip(self.inputs, other.inputs, strict=True)
        )

    def changed(self) -> Guard | None:
        """The first Python value that is no longer what was recorded."""
        return next((guard for guard in self.guards if not guard.holds()), None)


def trace(function: Callable[[], Any]) -> Trace:
    """Run a function that updates tensors in place, record it, and undo its effects."""
    recorded = _record(function)
    if changed := [guard for guard in recorded.guards if not guard.holds()]:
        for guard in changed:
            guard.undo()
        raise NotCompilable(f"it changes `{changed[0].label}`, which is no tensor of `self.state`")
    return recorded


def _record(function: Callable[[], Any]) -> Trace:
    if not hasattr(torch.compiler, "_compile_session_context"):
        raise NotCompilable(f"rlx does not know the internals of torch {torch.__version__}")
    recorder, generators = _Recorder(), (random.getstate(), np.random.get_state())
    try:
        with (
            _forked_generators(),
            torch.compiler._compile_session_context(),  # `torch.optim` then keeps to tensors
            without_garbage_collection(),  # whose callbacks would pass for the function's code
            _StayInTensors(),
            recorder,
            watch(function) as guards,
        ):
            function()
        if pickle.dumps(generators) != pickle.dumps((random.getstate(), np.random.get_state())):
            raise NotCompilable("it draws from `random` or `np.random` (use `torch.rand`)")
    finally:
        random.setstate(generators[0])
        np.random.set_state(generators[1])
        for tensor, original in recorder.originals.values():
            tensor.copy_(original)
    recorder.graph.output(())
    changed = [tensor for tensor, _ in recorder.originals.values()]
    return Trace(recorder.graph, list(recorder.inputs.values()), changed, guards)


@contextmanager
def undone(recorded: Trace) -> Iterator[None]:
    """Lets a compiled form of the trace run, and leave no mark."""
    originals = [tensor.clone() for tensor in recorded.written]
    try:
        with _forked_generators():
            yield
    finally:
        for tensor, original in zip(recorded.written, originals, strict=True):
            tensor.copy_(original)


@contextmanager
def without_garbage_collection() -> Iterator[None]:
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()


def _forked_generators() -> Any:
    gpus = [torch.cuda.current_device()] if torch.cuda.is_initialized() else []
    return torch.random.fork_rng(gpus)


class Intercept(TorchDispatchMode):
    @classmethod
    @override
    def _should_skip_dynamo(cls) -> bool:
        return False  # the default imports Dynamo, which takes seconds


def _written(func: Any, args: Sequence[Any], kwargs: dict[str, Any]) -> Iterator[Tensor]:
    """The arguments that an operation overwrites."""
    for index, argument in enumerate(func._schema.arguments):
        if argument.is_write:
            yield from tree_leaves(args[index] if index < len(args) else kwargs[argument.name])


def _storage(tensor: Tensor) -> int:
    return tensor.untyped_storage()._cdata


def _memory(tensor: Tensor) -> tuple[Any, ...]:
    # Autograd hands back saved tensors as new objects, so identity is no key.
    return _storage(tensor), tensor.storage_offset(), tensor.dtype, tensor.shape, tensor.stride()


def _indexes_by_position(func: Any, args: Sequence[Any]) -> bool:
    return func is aten.index.Tensor and all(
        index is None or index.dtype != torch.bool for index in args[1]
    )


class _Recorder(Intercept):
    def __init__(self) -> None:
        super().__init__()
        self.graph = fx.Graph()
        self.inputs: dict[int, Tensor] = {}  # by storage, since inputs must not overlap
        self.originals: dict[int, tuple[Tensor, Tensor]] = {}
        # Holding each tensor keeps its address from being used again.
        self._nodes: dict[tuple[Any, ...], tuple[fx.Node, Tensor]] = {}
        self._constants: dict[int, Tensor] = {}
        self._last_input: fx.Node | None = None

    @override
    def __torch_dispatch__(
        self, func: Any, types: Any, args: Sequence[Any] = (), kwargs: Any = None
    ) -> Any:
        kwargs = kwargs or {}
        if torch.Tag.data_dependent_output in func.tags:
            raise NotCompilable("it turns a tensor into a Python value (`if x > 0`, `x.item()`)")
        if torch.Tag.dynamic_output_shape in func.tags and not _indexes_by_position(func, args):
            raise NotCompilable("a shape depends on values (`x[x > 0]`; use `torch.where`)")
        if kwargs.get("generator") is not None:
            raise NotCompilable("it draws from a generator of its own (the global one is seeded)")
        is_constant = func is aten._to_copy.default and _storage(args[0]) in self._constants
        if func is aten.lift_fresh.default or (is_constant and "device" in kwargs):
            constant = func(*args, **kwargs)
            self._constants[_storage(constant)] = constant
            return constant
        if func.namespace == "profiler":  # `torch.optim` marks its steps
            return func(*args, **kwargs)
        node_args, node_kwargs = tree_map_only(Tensor, self._node_of, (tuple(args), kwargs))
        for key in map(_storage, _written(func, args, kwargs)):
            if key in self.inputs and key not in self.originals:
                self.originals[key] = self.inputs[key], self.inputs[key].clone()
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
        key, storage = _storage(tensor), tensor.untyped_storage()
        if key not in self.inputs:
            is_whole = tensor.is_contiguous() and tensor.nbytes == storage.nbytes()
            whole = tensor.detach() if is_whole else tensor.new_empty(0).set_(storage)
            self.inputs[key] = whole
            place = self.graph.inserting_after if self._last_input else self.graph.inserting_before
            with place(self._last_input):
                node = self._last_input = self.graph.placeholder(f"input_{len(self.inputs)}")
            if key in self._constants:  # each call begins from its first value
                node = self.graph.call_function(aten.clone.default, (node,))
            self._nodes[_memory(whole)] = node, whole
        node, whole = self._nodes[_memory(self.inputs[key])]
        if _memory(whole) == _memory(tensor):
            return node
        if whole.dtype != tensor.dtype:
            raise NotCompilable("it reads one tensor's memory as two types")
        view = (list(tensor.shape), list(tensor.stride()), tensor.storage_offset())
        return self.graph.call_function(aten.as_strided.default, (node, *view))


class _StayInTensors(TorchFunctionMode):
    """Catches the ways out of PyTorch that never reach the dispatcher."""

    @override
    def __torch_function__(
        self, func: Any, types: Any, args: Sequence[Any] = (), kwargs: Any = None
    ) -> Any:
        kwargs = dict(kwargs or {})
        if func in (Tensor.numpy, Tensor.tolist, Tensor.__array__):
            raise NotCompilable("it turns a tensor into a list or a NumPy array")
        # Optimisers give their rate as a factor that PyTorch would read into Python.
        for factor in ("alpha", "value"):
            if func in _SCALED and isinstance(kwargs.get(factor), Tensor):
                args = (args[0], args[1] * kwargs.pop(factor), *args[2:])
        return func(*args, **kwargs)


_SCALED = (Tensor.add, Tensor.add_, Tensor.sub_, Tensor.addcmul_, Tensor.addcdiv_)
