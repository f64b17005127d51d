"""Refuses a job that cannot fit in memory before any of it is allocated."""

import psutil

from rlx.errors import RlxError


def require_memory(needed_bytes: int, what: str, remedy: str) -> None:
    available = psutil.virtual_memory().available
    if needed_bytes > available:
        raise RlxError(
            f"{what} needs about {needed_bytes / 2**30:,.1f} GiB of memory, and "
            f"{available / 2**30:,.1f} GiB is free. {remedy}"
        )
