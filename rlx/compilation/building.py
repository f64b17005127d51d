"""Compiles a trace with AOTInductor. This file's text is part of the cache's key."""

import copy
import tempfile
import warnings
from pathlib import Path

import torch
import torch._inductor
from torch import fx
from torch._inductor.utils import fresh_cache

from rlx.compilation.kernels import FASTER_FORMS
from rlx.compilation.tracing import NotCompilable, Trace

OPTIONS = {
    "cpp.threads": 1,
    "cpp.enable_floating_point_contract_flag": "fast",  # fused multiply-add
    "aot_inductor.allow_stack_allocation": True,
    # These three save about half of the build time.
    "cpp.vec_isa_ok": True,
    "aot_inductor.precompile_headers": False,
    "aot_inductor.enable_line_tables": False,
}


def build(recorded: Trace) -> bytes:
    graph = copy.deepcopy(recorded.graph)
    for node in graph.nodes:
        node.target = FASTER_FORMS.get(node.target, node.target)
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
