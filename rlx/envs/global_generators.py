"""The process-wide generators, which many envs draw from in place of their own `np_random`."""

import pickle
import random
import sys
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np


def seed(value: int) -> None:
    random.seed(value)
    np.random.seed(value)
    if torch := sys.modules.get("torch"):  # an env that draws from torch has imported it
        torch.default_generator.manual_seed(value)


def digest() -> int:
    """Changes with any draw."""
    of_python, of_numpy, of_torch = _states()
    return zlib.crc32(pickle.dumps((of_python, of_numpy, of_torch is None or of_torch.numpy())))


@contextmanager
def kept() -> Iterator[None]:
    """Undo the draws and seedings inside."""
    of_python, of_numpy, of_torch = _states()
    try:
        yield
    finally:
        random.setstate(of_python)
        np.random.set_state(of_numpy)
        if of_torch is not None:
            sys.modules["torch"].default_generator.set_state(of_torch)


def _states() -> tuple[Any, Any, Any]:
    torch = sys.modules.get("torch")
    return random.getstate(), np.random.get_state(), torch and torch.default_generator.get_state()
