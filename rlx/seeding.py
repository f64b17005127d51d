"""Named random streams, all spawned from the run's one seed.

A stream is named by its purpose and, where it is drawn from throughout training, by the number of
the update. A resumed run therefore has no generator state to restore.
"""

import zlib

import numpy as np

# Run seeds from here up are kept for tuning, so a tuned setting is never judged on its own seeds.
FIRST_TUNING_SEED = 2**32

_EVALUATION_BIT = 2**31


def stream(seed: int, name: str, *indices: int) -> np.random.Generator:
    key = (zlib.crc32(name.encode()), *indices)
    return np.random.default_rng(np.random.SeedSequence(seed, spawn_key=key))


def training_seeds(seed: int, name: str, count: int, *indices: int) -> list[int]:
    """Seeds for `env.reset`, all below 2³¹."""
    return stream(seed, name, *indices).integers(_EVALUATION_BIT, size=count).tolist()


def evaluation_seeds(seed: int, count: int) -> list[int]:
    """Seeds for `env.reset` from 2³¹ up, which training cannot have seen."""
    return [_EVALUATION_BIT + drawn for drawn in training_seeds(seed, "evaluation", count)]
