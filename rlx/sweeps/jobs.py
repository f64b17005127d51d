"""What a sweep and its workers tell each other. They use files, which reach across a cluster."""

import copy
import json
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any, Literal

from filelock import FileLock, Timeout
from omegaconf import DictConfig, OmegaConf

from rlx.config import RunConfig
from rlx.sweeps import definitions

# `refused`: rlx would not start the run. `stopped`: it was interrupted, and can go on.
type State = Literal["running", "finished", "paused", "stopped", "refused", "failed"]


@dataclass(frozen=True)
class Job:
    config: RunConfig
    folder: Path
    overrides: tuple[str, ...] = ()  # for messages, and Hydra's callbacks
    pause_at: float | None = None  # a share of the budget


@dataclass(frozen=True)
class Terms:
    """What a launcher expects of its workers."""

    owner: int | None = None  # the process on this machine that they must not outlive
    requeue_seconds: float = 0  # how long a job that got SIGTERM waits to be requeued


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

    def assign(self, job: Job, terms: Terms) -> None:
        """The config is passed whole, so that editing a YAML file cannot change a queued job."""
        self.path.mkdir(parents=True)
        order = {
            "config": job.config.pack(),
            "definitions": definitions.save(job.config, self.path.parent),
            "folder": str(job.folder.absolute()),
            "pause_at": job.pause_at,
            "terms": asdict(terms),
        }
        write_json(self.path / "job.json", order)
        write_json(self.path / "shown.json", job.config.model_dump())
        (self.path / "wanted").touch()

    def assignment(self) -> tuple[Job, Terms]:
        order = json.loads((self.path / "job.json").read_bytes())
        definitions.load(self.path.parent / order["definitions"])
        job = Job(RunConfig.unpack(order["config"]), Path(order["folder"]), (), order["pause_at"])
        return job, Terms(**order["terms"])

    def shown(self) -> dict[str, Any]:
        """The job's settings, without importing its learner."""
        try:
            return json.loads((self.path / "shown.json").read_bytes())
        except FileNotFoundError:  # the launch was called off
            return {}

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


class QueuedConfigs:
    """Stands in for Hydra's config loader in a worker, which then reads no YAML file."""

    def load_sweep_config(self, master: DictConfig, overrides: Sequence[str]) -> DictConfig:
        """The last override names the job's slot."""
        *task, slot = overrides
        sweep, subdir = master.hydra.sweep.dir, slot.partition("=")[2]
        config = OmegaConf.create(Slot(Path(sweep, subdir)).shown())
        config.hydra = copy.deepcopy(master.hydra)
        OmegaConf.set_readonly(config.hydra, False)
        config.hydra.sweep.update(dir=sweep, subdir=subdir)
        config.hydra.overrides.task = task
        OmegaConf.copy_cache(master, config)
        return config


def write_json(path: Path, content: Any) -> None:
    """Readers never see half of it. Unlike a run's records, it does not wait for the disk."""
    partial = path.with_name(f".{path.name}.partial")
    partial.write_text(json.dumps(content), "utf-8")
    partial.replace(path)


def pause_note(folder: Path, share: float) -> Path:
    """The file that holds a run's training return at this share of its budget."""
    return folder / f"return_at_{share}.json"
