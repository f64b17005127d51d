"""Decides what a config does to a folder. It needs no torch, so its refusals are quick."""

import hashlib
import zipfile
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

from filelock import FileLock, Timeout

from rlx import records
from rlx.config import RunConfig
from rlx.errors import RlxError
from rlx.fingerprint import fingerprint
from rlx.identity import Code, changed_files
from rlx.redaction import redact
from rlx.run.continuation import Changes, StoredRun, describe, with_values

# `accept`: a finished run is recorded as one of the present code, and is not trained.
type Action = Literal["start", "resume", "extend", "repair", "redo", "accept", "skip"]

_OWN_FILES = (
    records.RESULT,
    records.PROGRESS,
    records.EPISODES,
    records.EVALUATION,
    records.EVALUATIONS,
    records.CHECKPOINT,
)


@dataclass(frozen=True)
class Plan:
    action: Action
    config: RunConfig  # as the run is carried out, with the settings that it has stored
    code: Code
    stored: StoredRun | None = None
    history: Sequence[Mapping[str, Any]] = ()  # with what this command adds
    notices: Sequence[str] = ()

    def identity(self) -> dict[str, Any]:
        """The entries of result.json that `Identity` and `StoredRun` read."""
        config = self.config
        given = config.given()
        if self.stored and self.action not in ("start", "redo"):
            given = self.stored.given(config) | (given & set(config.budget_keys))
        values = {key: getattr(owner, name) for key, owner, name in config.leaves()}
        return {
            "code": dict(self.code),
            "history": list(self.history),
            "given": sorted(given - records.MECHANICS),
            "defaults": [key for key, value in config.defaults().items() if values[key] == value],
        }


@contextmanager
def locked(folder: Path) -> Iterator[None]:
    folder.mkdir(parents=True, exist_ok=True)
    lock = FileLock(folder / records.LOCK)
    try:
        lock.acquire(blocking=False)
    except Timeout:
        raise RlxError(f"{folder} is in use by another process.") from None
    try:
        yield
    finally:
        lock.release()


def finished_result(config: RunConfig, folder: Path) -> dict[str, Any] | None:
    """The stored result if nothing is left to do."""
    plan = plan_run(config, folder)
    return plan.stored.result if plan.stored and plan.action == "skip" else None


def plan_run(config: RunConfig, folder: Path) -> Plan:
    """What `train` would do. It writes nothing, and refuses a folder that holds another run."""
    if not (folder / records.CONFIG).exists():
        if taken := [name for name in _OWN_FILES if (folder / name).exists()]:
            raise RlxError(
                f"{folder} holds {taken[0]} but no {records.CONFIG}. Use another folder."
            )
        return Plan("start", config, code_of(config))
    stored = StoredRun.read(folder)
    changes, given = stored.changes(config), config.given()
    raised = {key: changes[key] for key in config.budget_keys if key in changes and key in given}
    lowered = {k: (old, new) for k, (old, new) in raised.items() if not (old and new and new > old)}
    if refused := stored.conflicts(config) | lowered:
        raise RlxError(
            "\n".join([f"{folder} holds a run with a different config:", *describe(refused)])
            + "\nUse another folder. Only the budget may change, and only upwards."
        )
    continued = stored.continued(config)
    code = code_of(continued)
    edited = changed_files(stored.identity.code, code)
    if not (edited or _has_trained(stored)):
        return Plan("start", continued, code, stored)
    if edited and (config.changed_code == "redo" or not _has_trained(stored)):
        # With the present settings, since the edit may be to a variant's default.
        budget = {k: changes[k][0] for k in config.budget_keys if k in changes and k not in given}
        notice = f"Redoing {folder}, since {', '.join(edited)} changed."
        return Plan("redo", with_values(config, budget), code_of(config), stored, notices=[notice])
    if edited and config.changed_code == "refuse":
        raise RlxError(
            f"{folder} was trained with other code: {', '.join(edited)} changed since.\n"
            "Add changed_code=redo to train such runs again, or changed_code=accept if the change "
            "does not affect them."
        )
    return _go_on(stored, continued, code, changes, raised, edited)


def record_failure(config: RunConfig, folder: Path, error: str) -> None:
    """For a run that died, or never began, and so has not said so itself."""
    with suppress(RlxError), locked(folder):  # a folder in use is its holder's to describe
        plan = plan_run(config, folder)
        if plan.stored and plan.stored.is_finished:
            return
        known = plan.stored.result if plan.stored and _has_trained(plan.stored) else None
        if known is None:
            write_config(plan.config, folder)
            known = plan.identity()
        labels = {"algorithm": config.algorithm.name, "env": config.env.name, "seed": config.seed}
        records.write_result(folder, known | labels | {"status": "failed", "error": redact(error)})


def write_config(config: RunConfig, folder: Path) -> None:
    # A copy of the file must not carry one command's consent to the next edit.
    records.write_config(folder, config.model_dump() | {"changed_code": "refuse"})


def code_of(config: RunConfig) -> Code:
    settings = [part.model_dump(exclude={"name"}) for part in (config.env, config.algorithm)]
    return fingerprint(settings, config.env.id)


def _go_on(
    stored: StoredRun,
    config: RunConfig,
    code: Code,
    changes: Changes,
    raised: Changes,
    edited: list[str],
) -> Plan:
    folder, history, notices = stored.folder, list(stored.identity.history), []
    action: Action = "skip" if stored.is_finished else "resume"

    def add_event(event: str, **details: Any) -> None:
        history.append({"event": event, "env_steps": stored.result.get("env_steps"), **details})

    if kept := {key: pair for key, pair in changes.items() if key not in raised}:
        heading = f"{folder} keeps its stored value of each key that you did not give:"
        notices.append("\n".join([heading, *describe(kept)]))
    if edited:
        action = "accept" if stored.is_finished else action
        add_event("code_accepted", files=edited)
        notices.append(f"Accepting {folder}, although {', '.join(edited)} changed.")
    if stored.is_finished and not raised and not _holds_weights(stored):
        action = "repair"
        notices.append(f"Repairing {folder}, whose {records.CHECKPOINT} is missing or damaged.")
    if stored.identity.code is None and code and (raised or action != "skip"):
        add_event("code_unknown")
    if raised:
        action = "extend"
        old, new = ({key: pair[side] for key, pair in raised.items()} for side in (0, 1))
        # A crash may have left the event, but not yet the config that it led to.
        history[:] = [event for event in history if event.get("from") != old]
        add_event("extended", **{"from": old, "to": new})
        budgets = " and ".join(f"from {key}={old[key]} to {new[key]}" for key in raised)
        notices.append(f"Extending {folder} {budgets}.")
    if action == "skip" and config.eval.every_steps != stored.config["eval"].get("every_steps"):
        notices.append(f"{folder} has finished, so eval.every_steps adds no evaluation to it.")
    if action == "skip" and (folder / records.NEXT / records.CONFIG).exists():
        notices.append(f"{folder / records.NEXT} is unfinished. Its own command goes on with it.")
    return Plan(action, config, code, stored, history, notices)


def _has_trained(stored: StoredRun) -> bool:
    progress = stored.folder / records.PROGRESS
    return bool(stored.result.get("env_steps") or (progress.exists() and progress.stat().st_size))


def _holds_weights(stored: StoredRun) -> bool:
    """A checkpoint is a zip file, in which each tensor's bytes are one member."""
    try:
        with zipfile.ZipFile(stored.folder / records.CHECKPOINT) as archive:
            digests = {hashlib.sha256(archive.read(m)).hexdigest() for m in archive.infolist()}
    except records.ZIP_ERRORS:
        return False
    return stored.result.get("weights_sha256") in digests
