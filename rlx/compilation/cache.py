"""Compiled packages on disk, named by what they compute and the machine they are for."""

import hashlib
import logging
import os
import platform
import zipfile
from pathlib import Path
from typing import Any

import platformdirs
import torch
from filelock import FileLock

from rlx.compilation.tracing import Trace
from rlx.records import atomic_write

log = logging.getLogger(__name__)


def directory() -> Path:
    return Path(os.environ.get("RLX_CACHE_DIR") or platformdirs.user_cache_dir("rlx"))


def machine() -> str:
    """What a package is built for: `-march=native` ties it to this CPU's instructions."""
    cpu = sorted(torch.cpu.get_capabilities().items())
    features = [
        (name, value) for name, value in cpu if "cores" not in name and "sockets" not in name
    ]
    return repr((torch.__version__, platform.system(), platform.libc_ver(), features))


def package_path(recorded: Trace) -> Path:
    sources = (Path(__file__).with_name(name) for name in ("building.py", "kernels.py"))
    recipe = "".join(source.read_text("utf-8") for source in sources)
    key = hashlib.sha256((recorded.text() + machine() + recipe).encode()).hexdigest()
    return directory() / f"{key[:32]}.pt2"


def load(recorded: Trace) -> Any:
    """The loaded package, built first if no process has built it yet."""
    path = package_path(recorded)
    if not _is_whole(path):
        path.parent.mkdir(parents=True, exist_ok=True)
        with FileLock(path.with_suffix(".lock")):
            if not _is_whole(path):
                log.info("Compiling the update. This is done once for each shape of network.")
                from rlx.compilation.building import build  # importing Inductor takes seconds

                with atomic_write(path) as file:
                    file.write(build(recorded))
    return torch._C._aoti.AOTIModelPackageLoader(str(path), "model", True, 1, -1)


def _is_whole(path: Path) -> bool:
    return zipfile.is_zipfile(path)  # its index comes last, so a cut file has none
