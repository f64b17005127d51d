"""Has Inductor turn a trace into C++ kernels, and into Python that says how to call them."""

import ast
import copy
import logging
import warnings
from typing import Any, NamedTuple
from unittest import mock

import torch
from torch import fx

from rlx.compilation.tracing import Trace

# It says on import that it finds no CUDA runtime, which a build for the CPU does not need.
logging.getLogger("torch.utils.cpp_extension").setLevel(logging.ERROR)

import torch._inductor.graph  # noqa: E402

from rlx.compilation.kernels import FASTER_FORMS  # noqa: E402

OPTIONS = {
    "cpp.threads": 1,
    "cpp.enable_floating_point_contract_flag": "fast",  # fused multiply-add
    "cpp.sqrt_without_errno": True,
    "fallback_random": True,  # the numbers that eager code would draw
    "layout_optimization": False,  # images are channels-last already
    "graph_partition": False,
    # The rest saves time in the build.
    "cpp.vec_isa_ok": True,
    "pattern_matcher": False,
    "joint_graph_constant_folding": False,
    "fx_graph_cache": False,
    "size_asserts": False,
    "alignment_asserts": False,
    "compile_threads": 1,
}

# Lets one ctypes call run a kernel many times. An exception must not reach ctypes.
_ENTRY = """
template <class... Arguments>
static int repeat(void (*kernel)(Arguments...), void** pointers, long times) {
    try {
        while (times--) [&]<std::size_t... I>(std::index_sequence<I...>) {
            kernel(static_cast<Arguments>(pointers[I])...);
        }(std::index_sequence_for<Arguments...>{});
    } catch (...) { return 1; }
    return 0;
}
"""


class Code(NamedTuple):
    kernels: str  # C++ with `int NAME(void** pointers, long times)` for each of `names`
    names: list[str]
    caller: str  # the Python source of `call(args)`


class _Generated(BaseException):
    """Leaves Inductor with its code, before it builds that in its own, slower way."""


def generate(recorded: Trace) -> Code:
    graph = copy.deepcopy(recorded.graph)
    for node in graph.nodes:
        node.target = FASTER_FORMS.get(node.target, node.target)
    module = fx.GraphModule(torch.nn.Module(), graph)
    examples: list[Any] = [torch.empty_like(tensor) for tensor in recorded.inputs]

    def leave(lowering: Any) -> None:
        raise _Generated(lowering.codegen()[0].value)

    with (
        mock.patch.object(torch._inductor.graph.GraphLowering, "compile_to_module", leave),
        warnings.catch_warnings(action="ignore"),  # torch's own use of its deprecated names
        torch.random.fork_rng([]),
        torch.no_grad(),
    ):
        try:
            torch._inductor.compile(module, examples, OPTIONS)
        except _Generated as generated:
            return _split(generated.args[0])
    return Code("", [], "def call(args): pass")  # it changes nothing


def _split(module: str) -> Code:
    if torch.backends.cpu.get_cpu_capability() == "AVX2":
        # Inductor's own wrapper misses this specialisation, and transposes number by number.
        eight = "static_cast<int64_t>(8)"
        wrapped = f"transpose_mxn<float,{eight},{eight},false>"
        module = module.replace(wrapped, "at::vec::transpose_mxn<float, 8, 8>")
    kernels, names, caller = [], [], ""
    for statement in ast.parse(module).body:
        match statement:
            case ast.Assign(
                [ast.Name(name)],
                ast.Call(ast.Attribute(attr="cpp_pybinding"), [_, ast.Constant(str(source))]),
            ):
                names.append(name)
                kernels += [
                    source.replace('extern "C"', "static").replace(" kernel(", f" {name}_once("),
                    f'extern "C" int {name}(void** pointers, long times)',
                    f"{{ return repeat({name}_once, pointers, times); }}",
                ]
            case ast.FunctionDef(name="call"):
                caller = ast.unparse(statement)
    return Code("\n".join(["#include <utility>", _ENTRY, *kernels]), names, caller)
