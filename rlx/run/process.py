"""What a run asks of its process: threads, signals, global seeds and provenance."""

import functools
import importlib.metadata
import platform
import random
import shutil
import signal
import subprocess
import threading
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from typing import Any

import numpy as np
import torch
from threadpoolctl import threadpool_limits

from rlx import seeding
from rlx.errors import Interrupted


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
def deferred_signals() -> Iterator[list[int]]:
    """Collects SIGINT and SIGTERM in a list. A second Ctrl-C interrupts at once."""
    received: list[int] = []

    def defer(number: int, frame: Any) -> None:
        if number == signal.SIGINT and number in received:
            raise KeyboardInterrupt
        received.append(number)

    with _handling(defer):
        yield received


def immediate_signals() -> AbstractContextManager[None]:
    """For work that has nothing to save: either signal interrupts it at once."""

    def interrupt(number: int, frame: Any) -> None:
        raise Interrupted("Stopped after training. The same command finishes the run.", number)

    return _handling(interrupt)


@contextmanager
def _handling(handler: Callable[[int, Any], None]) -> Iterator[None]:
    may_handle = threading.current_thread() is threading.main_thread()
    numbers = (signal.SIGINT, signal.SIGTERM) if may_handle else ()
    before = {number: signal.signal(number, handler) for number in numbers}
    try:
        yield
    finally:
        for number, previous in before.items():
            signal.signal(number, previous)


def seed_globals(seed: int, env_steps: int) -> None:
    """For envs and variants that draw from a global generator, alike whether resumed or not."""
    python_seed, numpy_seed, torch_seed = seeding.training_seeds(seed, "globals", 3, env_steps)
    random.seed(python_seed)
    np.random.seed(numpy_seed)
    torch.default_generator.manual_seed(torch_seed)
    torch.backends.cudnn.deterministic = True


@functools.cache
def provenance() -> dict[str, Any]:
    packages = ("rlx", "torch", "gymnasium", "numpy")
    versions = {name: importlib.metadata.version(name) for name in packages}
    commit = None
    if shutil.which("git"):
        commit = subprocess.run(["git", "rev-parse", "HEAD"], capture_output=True, text=True)
    return {
        "versions": {"python": platform.python_version(), **versions},
        "git_commit": commit.stdout.strip() if commit and not commit.returncode else None,
        "cpu": torch.cpu.get_capabilities().get("cpu_name"),
    }
