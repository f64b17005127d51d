"""Builds a trace into a shared library. This file's text is part of the cache's key."""

import hashlib
import shlex
import subprocess
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import torch
from filelock import FileLock

from rlx.compilation import codegen
from rlx.compilation.tracing import NotCompilable, Trace, without_garbage_collection

PREFIX = "#include <torch/csrc/inductor/cpp_prefix.h>\n"


def build(recorded: Trace, cache: Path) -> tuple[codegen.Code, bytes]:
    # Inductor makes millions of small objects, and next to no garbage.
    with tempfile.TemporaryDirectory() as scratch, without_garbage_collection():
        source, library = Path(scratch, "kernels.cpp"), Path(scratch, "kernels.so")
        compiler, linking = _command()
        with _precompiled_header(compiler, cache) as header:
            code = codegen.generate(recorded)
        source.write_text(code.kernels, "utf-8")
        command = [*compiler, "-shared", str(source), "-o", str(library), *linking]
        if _errors(_start([*command, "-include", str(header)])):
            _precompiled(header).unlink(missing_ok=True)  # it may be what is broken
            if errors := _errors(_start(command)):
                raise NotCompilable(f"the build failed ({errors[-400:]})")
        return code, library.read_bytes()


def _command() -> tuple[list[str], list[str]]:
    from torch._inductor import config, cpp_builder, cpu_vec_isa

    with config.patch(codegen.OPTIONS):
        options = cpp_builder.CppTorchOptions(vec_isa=cpu_vec_isa.pick_vec_isa())
    compiler = [
        *shlex.split(options.get_compiler()),
        *(f"-{flag}" for flag in options.get_cflags() if flag != "shared"),
        *(f"-D{name.strip()}" for name in options.get_definitions()),
        *(f"-I{folder}" for folder in options.get_include_dirs()),
        *shlex.split(" ".join(options.get_passthrough_args())),
        *("-fPIC", "-g0", "-w"),
        "-mtune=generic",  # tuned for AMD's Zen, GCC loads a product's operands again for each use
    ]
    return compiler, [f"-L{Path(torch.__file__).parent / 'lib'}", "-ltorch_cpu", "-lc10"]


@contextmanager
def _precompiled_header(compiler: list[str], cache: Path) -> Iterator[Path]:
    """Reading torch's headers is two thirds of a compiler's work. It happens beside the block."""
    version = subprocess.check_output([compiler[0], "--version"], start_new_session=True)
    key = hashlib.sha256(repr((compiler, version, torch.__version__)).encode()).hexdigest()
    header = cache / f"{key[:32]}.h"
    with FileLock(header.with_suffix(".lock")):
        if not _precompiled(header).exists():
            header.write_text(PREFIX, "utf-8")
            partial = header.with_suffix(".partial")
            process = _start([*compiler, "-x", "c++-header", str(header), "-o", str(partial)])
            try:
                yield header
            finally:
                if not _errors(process):
                    partial.replace(_precompiled(header))
            return
    yield header


def _precompiled(header: Path) -> Path:
    return header.with_suffix(".h.gch")


def _start(command: list[str]) -> subprocess.Popen[str]:
    # In its own session, so that a Ctrl-C which the run defers does not fail the build.
    return subprocess.Popen(command, stderr=subprocess.PIPE, text=True, start_new_session=True)


def _errors(process: subprocess.Popen[str]) -> str:
    _, errors = process.communicate()
    return (errors.strip() or f"exit code {process.returncode}") if process.returncode else ""
