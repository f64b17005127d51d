"""Runs a trace at the least cost for each call, since it always works on the same memory."""

import ctypes
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, override

import torch
from torch import Tensor, fx
from torch.utils._pytree import tree_leaves

from rlx.compilation.cache import Build
from rlx.compilation.tracing import Intercept, NotCompilable, Trace, undone
from rlx.errors import TrainingError

type Program = Callable[[int], None]  # runs the traced function that many times

_FAILED = 1  # what a kernel returns then. No library call does.
_OUT_OF_RANGE = "Compiled code used an index that is out of range. backend=eager shows where."


# A copy that Inductor leaves to PyTorch, which turns bytes into floats ten times as fast.
_OPERATORS = torch.library.Library("rlx", "DEF")
_OPERATORS.define("copy(Tensor(a!) target, Tensor source) -> ()")
_OPERATORS.impl("copy", lambda target, source: (target.copy_(source), None)[1], "CPU")
_OPERATORS.impl("copy", lambda target, source: None, "Meta")


def cpu_program(recorded: Trace, build: Build) -> Program:
    """Runs Inductor's caller once, and notes each kernel and library call with its buffers."""
    rehearsal, helpers = _Rehearsal(), vars(torch._C._dynamo.guards)
    names: dict[str, Any] = {
        "torch": torch,
        "aten": torch.ops.aten,
        "device": torch.device,
        "extern_kernels": torch,
        "empty_strided_cpu": helpers["_empty_strided_cpu"],
        "reinterpret_tensor": helpers["_reinterpret_tensor"],
        **{name: partial(rehearsal.kernel, kernel) for name, kernel in build.kernels.items()},
    }
    exec(build.caller, names)
    with undone(recorded), rehearsal:
        names["call"](list(recorded.inputs))
    calls = rehearsal.calls

    def run_each(times: int) -> None:
        for _ in range(times):
            for call in calls:
                if call() is _FAILED:
                    raise TrainingError(_OUT_OF_RANGE)

    if len(calls) != 1 or not build.kernels:
        return run_each
    kernel, (pointers, _) = calls[0].func, calls[0].args

    def run_kernel(times: int) -> None:
        if kernel(pointers, times):
            raise TrainingError(_OUT_OF_RANGE)

    return run_kernel


def cuda_program(recorded: Trace) -> Program:
    """A CUDA graph, which launches all of the trace's kernels with one call."""
    if any(tensor.is_cpu for tensor in recorded.inputs):
        raise NotCompilable("it reads a tensor that is not on the GPU")
    module = fx.GraphModule(torch.nn.Module(), recorded.graph)
    graph, stream = torch.cuda.CUDAGraph(), torch.cuda.Stream()
    with undone(recorded):
        stream.wait_stream(torch.cuda.current_stream())
        with torch.cuda.stream(stream):  # libraries set themselves up in their first call
            module(*recorded.inputs)
        torch.cuda.current_stream().wait_stream(stream)
        with torch.cuda.graph(graph, stream=stream):
            module(*recorded.inputs)

    def run(times: int) -> None:
        for _ in range(times):
            graph.replay()

    return run


class _Rehearsal(Intercept):
    def __init__(self) -> None:
        super().__init__()
        self.calls: list[partial[Any]] = []

    def kernel(self, function: Any, *buffers: Tensor) -> None:
        pointers: Any = (ctypes.c_void_p * len(buffers))(*(x.data_ptr() for x in buffers))
        pointers.buffers = buffers  # which must live as long
        self.calls.append(partial(function, pointers, 1))
        if self.calls[-1]():
            raise TrainingError(_OUT_OF_RANGE)

    @override
    def __torch_dispatch__(
        self, func: Any, types: Any, args: Sequence[Any] = (), kwargs: Any = None
    ) -> Any:
        # The plain function's arguments are parsed in half the time of the operator's.
        call = partial(_QUICKER.get(func, func), *args, **(kwargs or {}))
        result = call()
        if func._schema.is_mutable:
            self.calls.append(call)
        elif not func.is_view:
            self.calls.append(partial(_into, tree_leaves(result), call))
        return result


def _into(buffers: list[Any], call: Callable[[], Any]) -> None:
    """Later kernels hold the addresses of the first results."""
    results = call()
    for buffer, new in zip(
        buffers, [results] if torch.is_tensor(results) else results, strict=True
    ):
        if buffer is not None:
            buffer.copy_(new)


_QUICKER: dict[Any, Any] = {torch.ops.aten.mm.out: torch.mm, torch.ops.aten.addmm.out: torch.addmm}
