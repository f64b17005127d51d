"""The logs that grow during training: progress.csv, episodes.csv and the TensorBoard events.

A resumed run cuts them back to its checkpoint. So no row is ever missing or written twice.
"""

import math
import os
import time
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import IO

from tensorboard.compat.proto.event_pb2 import Event
from tensorboard.summary.writer.record_writer import RecordWriter

from rlx import records
from rlx.errors import RlxError
from rlx.learner import Episodes
from rlx.run.checkpoints import Checkpoint
from rlx.run.tables import Table, csv_bytes, last_step

EVENTS = f"{records.TENSORBOARD}/events.out.tfevents.rlx"
NAMES = (records.PROGRESS, records.EPISODES, records.EVALUATIONS, EVENTS)


def first_reached(folder: Path, checkpoints: list[Checkpoint]) -> Checkpoint:
    """The first checkpoint for which the CSV logs still hold all that it counts on."""
    for checkpoint in checkpoints:
        steps, sizes = checkpoint["env_steps"], checkpoint["log_sizes"]
        has_progress = (last_step(folder / records.PROGRESS, steps) or 0) == steps
        if has_progress and _size(folder / records.EPISODES) >= sizes[records.EPISODES]:
            return checkpoint
    raise RlxError(
        f"{folder} cannot go on: its {records.PROGRESS} or {records.EPISODES} has lost rows."
    )


class Logs:
    def __init__(self, folder: Path, checkpoint: Checkpoint | None) -> None:
        (folder / records.TENSORBOARD).mkdir(exist_ok=True)
        self.folder, sizes = folder, checkpoint["log_sizes"] if checkpoint else {}
        steps = checkpoint["env_steps"] if checkpoint else 0
        self._progress = Table(folder / records.PROGRESS, steps)
        self._episodes, self._events = self._files = [
            _cut(folder / name, sizes.get(name, 0)) for name in (records.EPISODES, EVENTS)
        ]
        if not self._events.read(1):
            self._write_event(Event(file_version="brain.Event:2"))
        if not self._episodes.read(1):
            self._episodes.write(b"env_steps,return,length\n")

    def add(self, row: Mapping[str, float], episodes: Episodes) -> None:
        self._progress.add(row)
        columns = (episodes.env_steps, episodes.returns, episodes.lengths)
        self._episodes.write(csv_bytes(zip(*(x.tolist() for x in columns), strict=True)))
        self._episodes.flush()
        self.add_scalars(row)

    def add_scalars(self, row: Mapping[str, float], prefix: str = "") -> None:
        event = Event(step=int(row["env_steps"]))
        for name, value in row.items():
            if name != "env_steps" and math.isfinite(value):
                event.summary.value.add(tag=prefix + name, simple_value=value)
        self._write_event(event)
        self._events.flush()

    def sync(self) -> dict[str, int]:
        """Make the logs durable, and return their sizes."""
        self._progress.sync()
        for file in self._files:
            file.flush()
            os.fsync(file.fileno())
        return {name: _size(self.folder / name) for name in NAMES}

    def close(self) -> None:
        self._progress.close()
        for file in self._files:
            with suppress(OSError):  # only rows that a full disk already refused are pending
                file.close()

    def _write_event(self, event: Event) -> None:
        event.wall_time = time.time()
        RecordWriter(self._events).write(event.SerializeToString())


def _cut(path: Path, size: int) -> IO[bytes]:
    file = path.open("a+b")
    # People clear out TensorBoard events, and the run should not mind.
    file.truncate(size if _size(path) >= size else 0)
    file.seek(0)
    return file


def _size(path: Path) -> int:
    return path.stat().st_size if path.exists() else 0
