"""The process-wide generators, which many envs draw from in place of their own `np_random`."""

import pickle
import random
import sys
import zlib

import numpy as np


def seed(value: int) -> None:
    random.seed(value)
    np.random.seed(value)
    if torch := sys.modules.get("torch"):  # an env that draws from torch has imported it
        torch.default_generator.manual_seed(value)


def digest() -> int:
    """Changes with any draw."""
    torch = sys.modules.get("torch")
    of_torch = torch and torch.default_generator.get_state().numpy()
    return zlib.crc32(pickle.dumps((random.getstate(), np.random.get_state(), of_torch)))
