"""Shares a machine's workers among its GPUs."""

import functools
import getpass
import itertools
import os
import tempfile
from pathlib import Path

from filelock import FileLock, Timeout


@functools.cache
def take_a_gpu() -> FileLock | None:
    """Leave this process one visible GPU. The cache keeps its seat until the process ends."""
    import torch

    count = torch.cuda.device_count()  # which does not start CUDA, so the choice still applies
    if count < 2:
        return None
    visible = os.environ.get("CUDA_VISIBLE_DEVICES") or ",".join(map(str, range(count)))
    number, seat = _first_free_seat()
    os.environ["CUDA_VISIBLE_DEVICES"] = visible.split(",")[number % count]
    return seat


def _first_free_seat() -> tuple[int, FileLock]:
    for number in itertools.count():
        seat = FileLock(Path(tempfile.gettempdir(), f"rlx-{getpass.getuser()}-gpu-seat-{number}"))
        try:
            seat.acquire(blocking=False)
        except Timeout:
            continue
        return number, seat
    raise AssertionError
