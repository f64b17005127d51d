"""A finished result stays until a later one replaces it, so that one is trained in `next/`."""

import shutil
from pathlib import Path

from rlx import records
from rlx.errors import RlxError
from rlx.run import checkpoints, logs
from rlx.run.folder import Plan, plan_run
from rlx.run.stored import is_final


def begin(plan: Plan, folder: Path) -> Plan:
    """The plan for `next/`, which starts as an unfinished copy of the run unless that is redone."""
    successor = folder / records.NEXT
    if not (successor / records.CONFIG).exists():
        if successor.exists() and any(not p.name.startswith(".") for p in successor.iterdir()):
            raise RlxError(f"{successor} is in the way: rlx trains a later result there. Move it.")
        successor.mkdir(exist_ok=True)
        if plan.action != "redo" and (checkpoint := _usable_checkpoint(plan, folder)):
            _copy(plan, folder, checkpoint)
    try:
        return plan_run(plan.config, successor)
    except RlxError as error:
        raise RlxError(f"{error}\nOr delete {successor}, which is unfinished.") from None


def promote(folder: Path) -> None:
    """Move a finished `next/` up. After a crash, calling this again completes the move."""
    successor = folder / records.NEXT
    result = successor / records.RESULT
    try:
        if records.read_result(successor).get("status") != "finished":
            return
    except RlxError:
        return
    if (successor / records.CONFIG).exists():
        clear(folder)  # without a result.json, no reader can take the files of two runs for one
        (successor / records.CONFIG).replace(folder / records.CONFIG)
    for path in [*successor.rglob("*")]:
        if path.is_file() and path != result:
            target = folder / path.relative_to(successor)
            target.parent.mkdir(parents=True, exist_ok=True)
            path.replace(target)
    result.replace(folder / records.RESULT)
    shutil.rmtree(successor)


def clear(folder: Path) -> None:
    """Delete what a run wrote, apart from its config."""
    (folder / records.RESULT).unlink(missing_ok=True)
    shutil.rmtree(folder / records.POLICIES, ignore_errors=True)
    for name in (records.EVALUATION, *records.PICTURES, *logs.NAMES, *records.CHECKPOINTS):
        (folder / name).unlink(missing_ok=True)


def _usable_checkpoint(plan: Plan, folder: Path) -> checkpoints.Checkpoint | None:
    """The finished one, or else one from earlier in the run."""
    assert plan.stored
    result = plan.stored.result
    try:
        whole = checkpoints.newest_first(folder)
    except records.Damaged:
        return None
    usable = [c for c in whole if c["env_steps"] < result["env_steps"] or is_final(c, result)]
    return logs.first_reached(folder, usable) if usable else None


def _copy(plan: Plan, folder: Path, checkpoint: checkpoints.Checkpoint) -> None:
    assert plan.stored
    partial = folder / f".{records.NEXT}.partial"
    shutil.rmtree(partial, ignore_errors=True)
    (partial / records.TENSORBOARD).mkdir(parents=True)
    for name in (records.CONFIG, *logs.NAMES):
        if (folder / name).exists():
            shutil.copyfile(folder / name, partial / name)
    checkpoints.save(partial, checkpoint)
    records.write_result(partial, plan.stored.result | {"status": "running"})
    partial.replace(folder / records.NEXT)
