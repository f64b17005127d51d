"""What a run asks of its process: threads, global seeds and provenance."""

import functools
import importlib.metadata
import platform
import random
import shutil
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
import torch
from threadpoolctl import threadpool_limits

from rlx import seeding


@contextmanager
def limited_threads(count: int) -> Iterator[None]:
    before = torch.get_num_threads()
    torch.set_num_threads(count)
    try:
        with threadpool_limits(count, user_api="blas"):
            yield
    finally:
        torch.set_num_threads(before)


@contextmanager
def own_generators() -> Iterator[None]:
    """Gives the caller's global generators back, or a script would draw alike after each run."""
    python_state, numpy_state = random.getstate(), np.random.get_state()
    gpus = range(torch.cuda.device_count() if torch.cuda.is_initialized() else 0)
    try:
        with torch.random.fork_rng(gpus):
            yield
    finally:
        random.setstate(python_state)
        np.random.set_state(numpy_state)


def seed_globals(seed: int, env_steps: int, may_start_gpu: bool = False) -> None:
    """For envs and variants that draw from a global generator, alike whether resumed or not."""
    python_seed, numpy_seed, torch_seed = seeding.training_seeds(seed, "globals", 3, env_steps)
    random.seed(python_seed)
    np.random.seed(numpy_seed)
    torch.default_generator.manual_seed(torch_seed)
    # Until the GPU is in use, torch queues this call with a stack trace, which is slow.
    if may_start_gpu or torch.cuda.is_initialized():
        torch.cuda.manual_seed_all(torch_seed)
    torch.backends.cudnn.deterministic = True


@functools.cache
def provenance(simulator: str) -> dict[str, Any]:
    packages = ["rlx", "gymnasium", "numpy", *({"envpool"} & {simulator})]
    versions = {name: importlib.metadata.version(name) for name in packages}
    versions["torch"] = str(torch.__version__)  # which, unlike its package's, names the build
    commit = None
    if shutil.which("git"):
        commit = subprocess.run(["git", "rev-parse", "HEAD"], capture_output=True, text=True)
    return {
        "simulator": simulator,
        "versions": {"python": platform.python_version(), **versions},
        "git_commit": commit.stdout.strip() if commit and not commit.returncode else None,
        "cpu": torch.cpu.get_capabilities().get("cpu_name"),
    }
