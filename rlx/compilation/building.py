"""Compiles a trace with AOTInductor. This file's text is part of the cache's key."""

import copy
import tempfile
import warnings
from pathlib import Path

import torch
import torch._inductor
from torch import Tensor, fx
from torch._inductor.utils import fresh_cache

from rlx.compilation.tracing import NotCompilable, Trace

OPTIONS = {
    "cpp.threads": 1,
    "cpp.enable_floating_point_contract_flag": "fast",  # fused multiply-add
    # These three save about half of the build time.
    "cpp.vec_isa_ok": True,
    "aot_inductor.precompile_headers": False,
    "aot_inductor.enable_line_tables": False,
}

# Eigen's minimax approximation of tanh: x·P(x²)/Q(x²), highest power first.
_TANH_LIMIT = 7.9053111
_TANH_P = (
    -2.76076847742355e-16,
    2.00018790482477e-13,
    -8.60467152213735e-11,
    5.12229709037114e-08,
    1.48572235717979e-05,
    6.37261928875436e-04,
    4.89352455891786e-03,
)
_TANH_Q = (1.19825839466702e-06, 1.18534705686654e-04, 2.268434632439e-03, 4.89352518554385e-03)


def rational_tanh(x: Tensor) -> Tensor:
    """Within 1e-6 of tanh in float32, and several times faster once compiled."""
    x = x.clamp(-_TANH_LIMIT, _TANH_LIMIT)
    return x * _polynomial(_TANH_P, x * x) / _polynomial(_TANH_Q, x * x)


def _polynomial(coefficients: tuple[float, ...], x: Tensor) -> Tensor:
    total = coefficients[0] * x + coefficients[1]
    for coefficient in coefficients[2:]:
        total = total * x + coefficient
    return total


def build(recorded: Trace) -> bytes:
    graph = copy.deepcopy(recorded.graph)
    for node in graph.nodes:
        if node.target is torch.ops.aten.tanh.default:
            node.target = rational_tanh
    module = fx.GraphModule(torch.nn.Module(), graph)
    examples = tuple(tensor.clone() for tensor in recorded.inputs)
    with tempfile.TemporaryDirectory() as scratch, fresh_cache(), warnings.catch_warnings():
        warnings.simplefilter("ignore", FutureWarning)  # torch's own use of its deprecated names
        package = Path(scratch, "package.pt2")
        try:
            torch._inductor.aoti_compile_and_package(
                torch.export.export(module, examples),
                package_path=str(package),
                inductor_configs=dict(OPTIONS),
            )
        except Exception as error:
            raise NotCompilable(f"the build failed ({str(error).strip()[:400]})") from error
        return package.read_bytes()
