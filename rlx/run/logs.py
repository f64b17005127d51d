"""The logs that grow during training: progress.csv, episodes.csv and the TensorBoard events.

A checkpoint records their sizes, and a resumed run cuts them back to those. So no row is ever
missing or written twice.
"""

import csv
import io
import math
import os
import time
from collections.abc import Iterable, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from tensorboard.compat.proto.event_pb2 import Event
from tensorboard.summary.writer.record_writer import RecordWriter

from rlx import records
from rlx.learner import Episodes

EVENTS = f"{records.TENSORBOARD}/events.out.tfevents.rlx"
NAMES = (records.PROGRESS, records.EPISODES, EVENTS)


def reach(folder: Path, sizes: Mapping[str, int]) -> bool:
    """Whether the CSV logs still hold all that a checkpoint counts on."""
    return all(_size(folder / name) >= sizes[name] for name in NAMES[:2])


def are_empty(folder: Path) -> bool:
    return not _size(folder / records.PROGRESS)


def _size(path: Path) -> int:
    return path.stat().st_size if path.exists() else 0


class Logs:
    def __init__(self, folder: Path, sizes: Mapping[str, int]) -> None:
        (folder / records.TENSORBOARD).mkdir(exist_ok=True)
        self._files = {}
        for name in NAMES:
            # People clear out TensorBoard events, and the run should not mind.
            size = sizes.get(name, 0) if _size(folder / name) >= sizes.get(name, 0) else 0
            file = self._files[name] = (folder / name).open("a+b")
            file.truncate(size)
            file.seek(0)
        self._progress, self._episodes, events = self._files.values()
        self._columns = next(csv.reader([self._progress.readline().decode()]))
        self._events = RecordWriter(events)
        if not events.read(1):
            self._write_event(Event(file_version="brain.Event:2"))
        if not self._episodes.read(1):
            self._episodes.write(b"env_steps,return,length\n")

    def add(self, row: Mapping[str, float], episodes: Episodes) -> None:
        if not self._columns:
            self._columns = list(row)
            self._progress.write(csv_bytes([self._columns]))
        if unknown := row.keys() - self._columns:
            raise ValueError(f"The first row of progress.csv had no {sorted(unknown)}: give NaN.")
        values = [row.get(column, math.nan) for column in self._columns]
        self._progress.write(csv_bytes([map(_cell, values)]))
        columns = (episodes.env_steps, episodes.returns, episodes.lengths)
        self._episodes.write(csv_bytes(zip(*(x.tolist() for x in columns), strict=True)))
        event = Event(step=int(row["env_steps"]))
        for name, value in row.items():
            if name != "env_steps" and math.isfinite(value):
                event.summary.value.add(tag=name, simple_value=value)
        self._write_event(event)
        for file in self._files.values():
            file.flush()

    def sync(self) -> dict[str, int]:
        """Make the logs durable, and return their sizes."""
        for file in self._files.values():
            file.flush()
            os.fsync(file.fileno())
        return {name: os.fstat(file.fileno()).st_size for name, file in self._files.items()}

    def close(self) -> None:
        for file in self._files.values():
            with suppress(OSError):  # only rows that a full disk already refused are pending
                file.close()

    def _write_event(self, event: Event) -> None:
        event.wall_time = time.time()
        self._events.write(event.SerializeToString())


def _cell(value: float) -> str:
    if isinstance(value, int):
        return str(value)
    return "" if math.isnan(value) else f"{value:.7g}"


def csv_bytes(rows: Iterable[Iterable[Any]]) -> bytes:
    text = io.StringIO()
    csv.writer(text, lineterminator="\n").writerows(rows)
    return text.getvalue().encode()
