"""Decides whether a run may use a folder. It needs no torch, so its refusals are quick."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from rlx import records
from rlx.config import RunConfig
from rlx.errors import RlxError

_ABSENT = "(not set)"
_OWN_FILES = (
    records.RESULT,
    records.PROGRESS,
    records.EPISODES,
    records.EVALUATION,
    records.CHECKPOINT,
)


@contextmanager
def locked(folder: Path) -> Iterator[None]:
    folder.mkdir(parents=True, exist_ok=True)
    lock = FileLock(folder / ".lock")
    try:
        lock.acquire(blocking=False)
    except Timeout:
        raise RlxError(f"{folder} is in use by another process.") from None
    try:
        yield
    finally:
        lock.release()


def finished_result(config: RunConfig, folder: Path) -> dict[str, Any] | None:
    """The stored result if nothing is left to do. Refuses a folder that holds another run."""
    if not (folder / records.CONFIG).exists():
        if taken := [name for name in _OWN_FILES if (folder / name).exists()]:
            raise RlxError(
                f"{folder} holds {taken[0]} but no {records.CONFIG}. Use another folder."
            )
        return None
    changes = _changes(records.read_config(folder), config)
    budgets = {"steps", "episodes", *(f"algorithm.{key}" for key in config.algorithm.budget_keys)}
    refused = {
        key: (old, new)
        for key, (old, new) in changes.items()
        if not (key in budgets and isinstance(old, int) and isinstance(new, int) and new > old)
    }
    if refused:
        lines = [f"  {key}: {old} there, {new} here" for key, (old, new) in refused.items()]
        more = [f"  and {len(lines) - 8} more"] * (len(lines) > 8)
        raise RlxError(
            "\n".join([f"{folder} holds a run with a different config:", *lines[:8], *more])
            + "\nUse another folder. Only the budget may change, and only upwards."
        )
    if changes or not (folder / records.RESULT).exists():
        return None
    try:
        result = records.read_result(folder)
    except records.Damaged:
        return None  # the checkpoint gives it again
    return result if result.get("status") == "finished" else None


def _changes(stored: dict[str, Any], config: RunConfig) -> dict[str, tuple[Any, Any]]:
    if records.flatten(stored).get("algorithm.learner") == config.algorithm.learner:
        stored = RunConfig.parse(stored).model_dump()  # fills in keys that are newer than the run
    old, new = records.settings(stored), records.settings(config.model_dump())
    pairs = {key: (old.get(key, _ABSENT), new.get(key, _ABSENT)) for key in new | old}
    return {key: pair for key, pair in pairs.items() if pair[0] != pair[1]}
