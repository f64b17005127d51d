"""What a sweep and its workers tell each other. They use files, which reach across a cluster."""

import json
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any, Literal

from filelock import FileLock, Timeout

from rlx.config import RunConfig

# `refused`: rlx would not start the run. `stopped`: it was interrupted, and can go on.
State = Literal["running", "finished", "paused", "stopped", "refused", "failed"]


@dataclass(frozen=True)
class Job:
    config: RunConfig
    folder: Path
    overrides: tuple[str, ...] = ()  # what Hydra's launcher composes for its callbacks
    pause_at: float | None = None  # a share of the budget


@dataclass(frozen=True)
class Status:
    state: State
    share: float = 0.0  # of the budget
    resumed_share: float = 0.0  # the part of it that was spent before this launch
    error: str = ""

    @property
    def has_failed(self) -> bool:
        return self.state in ("refused", "failed")


class Slot:
    """One job's folder inside a launch's scratch folder."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.busy = FileLock(path / "busy")  # held by the worker, and freed even if it is killed

    def assign(self, job: Job, owner: int | None) -> None:
        """The config is passed whole, so that editing a YAML file cannot change a queued job."""
        self.path.mkdir(parents=True)
        folder = str(job.folder.absolute())
        order = {"config": job.config.model_dump(), "folder": folder, "pause_at": job.pause_at}
        write_json(self.path / "job.json", order | {"owner": owner})
        (self.path / "wanted").touch()

    def assignment(self) -> tuple[Job, int | None]:
        order = json.loads((self.path / "job.json").read_bytes())
        job = Job(RunConfig.parse(order["config"]), Path(order["folder"]), (), order["pause_at"])
        return job, order["owner"]

    def withdraw(self) -> None:
        (self.path / "wanted").unlink(missing_ok=True)

    def is_wanted(self) -> bool:
        return (self.path / "wanted").exists()

    def report(self, status: Status) -> None:
        write_json(self.path / "status.json", asdict(status))

    def status(self) -> Status | None:
        try:
            return Status(**json.loads((self.path / "status.json").read_bytes()))
        except FileNotFoundError:
            return None

    def is_busy(self) -> bool:
        try:
            with self.busy.acquire(blocking=False):
                return False
        except Timeout:
            return True


def write_json(path: Path, content: Any) -> None:
    """Readers never see half of it. Unlike a run's records, it does not wait for the disk."""
    partial = path.with_name(f".{path.name}.partial")
    partial.write_text(json.dumps(content), "utf-8")
    partial.replace(path)


def pause_note(folder: Path, share: float) -> Path:
    """The file that holds a run's training return at this share of its budget."""
    return folder / f"return_at_{share}.json"
