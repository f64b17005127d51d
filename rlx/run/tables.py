"""A CSV log whose rows are ordered by `env_steps`, and which may gain columns."""

import csv
import io
import math
import os
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from rlx import records


class Table:
    def __init__(self, path: Path, until: int) -> None:
        """Rows after step `until` are cut off, and so is a torn one."""
        self.path = path
        size, self.last_step = _extent(path, until)
        self._file = path.open("a+b")
        self._file.truncate(size)
        self._file.seek(0)
        self._columns = next(csv.reader([self._file.readline().decode()]))

    def add(self, row: Mapping[str, float]) -> None:
        if new := [name for name in row if name not in self._columns]:
            self._widen(new)
        values = [row.get(column, math.nan) for column in self._columns]
        self._file.write(csv_bytes([map(_cell, values)]))
        self._file.flush()
        self.last_step = int(row["env_steps"])

    def sync(self) -> None:
        os.fsync(self._file.fileno())

    def close(self) -> None:
        with suppress(OSError):  # only a row that a full disk already refused is pending
            self._file.close()

    def _widen(self, new: list[str]) -> None:
        self._columns += new
        self._file.seek(0)
        self._file.readline()
        with records.atomic_write(self.path) as wider:
            wider.write(csv_bytes([self._columns]))
            wider.writelines(line.rstrip() + b"," * len(new) + b"\n" for line in self._file)
            self._file.close()
        self._file = self.path.open("a+b")


def last_step(path: Path, until: int) -> int | None:
    """That of the last whole row that is no later than `until`."""
    return _extent(path, until)[1]


def csv_bytes(rows: Iterable[Iterable[Any]]) -> bytes:
    text = io.StringIO()
    csv.writer(text, lineterminator="\n").writerows(rows)
    return text.getvalue().encode()


def _extent(path: Path, until: int) -> tuple[int, int | None]:
    size, last = 0, None
    for end, step in _rows(path):
        if step > until:
            break
        size, last = end, step
    return size, last


def _rows(path: Path) -> Iterator[tuple[int, int]]:
    """Where each whole row ends, and its step."""
    with suppress(FileNotFoundError), path.open("rb") as file:
        end = len(file.readline())
        for line in file:
            step = line.partition(b",")[0]
            if not (line.endswith(b"\n") and step.isdigit()):
                return
            end += len(line)
            yield end, int(step)


def _cell(value: float) -> str:
    if isinstance(value, int):
        return str(value)
    return "" if math.isnan(value) else f"{value:.7g}"
