"""Refuses a job that cannot fit in memory before any of it is allocated."""

import os
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import psutil

from rlx.errors import RlxError

OWN_CGROUPS = Path("/proc/self/cgroup")
CGROUP_ROOT = Path("/sys/fs/cgroup")
# By controller, for cgroups v2 and v1: the limit, the usage, and the cache that can be given back.
_CGROUP_NAMES = {
    "": ("memory.max", "memory.current", "inactive_file"),
    "memory": ("memory.limit_in_bytes", "memory.usage_in_bytes", "total_inactive_file"),
}


def require_memory(needed_bytes: int, what: str, remedy: str) -> None:
    available, where = min(_room())
    if needed_bytes > available:
        raise RlxError(
            f"{what} needs about {needed_bytes / 2**30:,.1f} GiB of memory, and "
            f"{max(available, 0) / 2**30:,.1f} GiB is free{where}. {remedy}"
        )


def available_memory() -> int:
    """The bytes left under the tightest limit that applies to this process."""
    return min(_room())[0]


def _room() -> Iterator[tuple[int, str]]:
    yield psutil.virtual_memory().available, ""
    for room in _cgroup_room():
        yield room, " within the container's or job's limit"
    if megabytes := _slurm_megabytes():  # some clusters enforce it without cgroups
        yield megabytes * 2**20 - psutil.Process().memory_info().rss, " within Slurm's limit"


def _cgroup_room() -> Iterator[int]:
    """A limit may be set on the process's own group, or on any above it."""
    for line in OWN_CGROUPS.read_text().splitlines() if OWN_CGROUPS.exists() else ():
        _, controller, path = line.split(":", 2)
        if controller not in _CGROUP_NAMES:
            continue
        limit, usage, cache = _CGROUP_NAMES[controller]
        group = Path(path.lstrip("/"))
        for folder in (CGROUP_ROOT / controller / each for each in (group, *group.parents)):
            with suppress(OSError, ValueError):  # not mounted here, or `max`
                room = int((folder / limit).read_text()) - int((folder / usage).read_text())
                stat = dict(map(str.split, (folder / "memory.stat").read_text().splitlines()))
                yield room + int(stat.get(cache, 0))


def _slurm_megabytes() -> int:
    def number(name: str) -> int:
        text = os.environ.get(name, "")
        return int(text) if text.isdigit() else 0

    per_cpu = number("SLURM_MEM_PER_CPU") * number("SLURM_CPUS_ON_NODE")
    return number("SLURM_MEM_PER_NODE") or per_cpu
