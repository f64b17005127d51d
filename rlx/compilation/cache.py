"""Builds on disk, named by what they compute and the machine they are for."""

import ctypes
import hashlib
import json
import logging
import os
import platform
import shutil
import sys
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

import platformdirs
import torch
from filelock import FileLock

from rlx.compilation.tracing import NotCompilable, Trace
from rlx.records import atomic_write

log = logging.getLogger(__name__)


class Build(NamedTuple):
    kernels: dict[str, Any]  # C functions
    caller: str


def directory() -> Path:
    return Path(os.environ.get("RLX_CACHE_DIR") or platformdirs.user_cache_dir("rlx"))


def machine() -> str:
    """What a library is built for: `-march=native` ties it to this CPU's instructions."""
    cpu = sorted(torch.cpu.get_capabilities().items())
    features = [
        (name, value) for name, value in cpu if "cores" not in name and "sockets" not in name
    ]
    return repr((torch.__version__, platform.system(), platform.libc_ver(), features))


def entry_path(recorded: Trace) -> Path:
    key = hashlib.sha256((recorded.text + machine() + _recipe()).encode()).hexdigest()
    return directory() / f"{key[:32]}.json"


def load(recorded: Trace, name: str) -> Build:
    """The trace's build, made first if no process has left a sound one."""
    entry = entry_path(recorded)
    if build := _read(entry):
        return build
    compiler = os.environ.get("CXX", "clang++" if sys.platform == "darwin" else "g++")
    if not shutil.which(compiler):
        raise NotCompilable(f"there is no C++ compiler ('{compiler}' is not on PATH)")
    entry.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(entry.with_suffix(".lock")):
        if build := _read(entry):
            return build
        log.info("Compiling %s. This is done once for each shape of network.", name)
        from rlx.compilation import building  # importing Inductor takes seconds

        code, library = building.build(recorded, entry.parent)
        content = {"kernels": code.names, "caller": code.caller}
        with atomic_write(entry.with_suffix(".so")) as file:
            file.write(library)
        with atomic_write(entry) as file:
            file.write(json.dumps({**content, "sha256": _digest(content, library)}).encode())
        return _open(entry, content)


def _read(entry: Path) -> Build | None:
    """None if the entry is missing or damaged, or needs libraries that this machine lacks."""
    try:
        content = json.loads(entry.read_bytes())
        is_sound = content.pop("sha256") == _digest(content, entry.with_suffix(".so").read_bytes())
        return _open(entry, content) if is_sound else None
    except OSError, ValueError, KeyError:
        return None


def _open(entry: Path, content: dict[str, Any]) -> Build:
    library = ctypes.PyDLL(entry.with_suffix(".so").absolute())  # unlike CDLL, it keeps the GIL
    return Build({name: library[name] for name in content["kernels"]}, content["caller"])


def _digest(content: dict[str, Any], library: bytes) -> str:
    return hashlib.sha256(repr(content).encode() + library).hexdigest()


@cache
def _recipe() -> str:
    names = ("building.py", "codegen.py", "kernels.py")
    return "".join(Path(__file__).with_name(name).read_text("utf-8") for name in names)
