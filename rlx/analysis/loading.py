"""Finding the runs under the given paths, and keeping account of what was passed over."""

import os
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path

from rlx import records
from rlx.analysis.csv_input import read_csv
from rlx.analysis.runs import LeftOut, Run, read_run
from rlx.errors import RlxError

STUDY = "study.db"


@dataclass
class Loaded:
    runs: list[Run] = field(default_factory=list)
    left_out: list[LeftOut] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)


def load(paths: Iterable[str | Path]) -> Loaded:
    """Read run folders, folders that hold them at any depth, and CSV files."""
    loaded = Loaded()
    seen: set[Path] = set()
    for path in map(Path, paths):
        if not path.exists():
            raise RlxError(f"{path} does not exist.")
        if path.is_dir():
            _load_tree(path, seen, loaded)
        elif _first_visit(path, seen, loaded):
            _load_csv(path, loaded)
    return loaded


def _load_csv(path: Path, loaded: Loaded) -> None:
    runs, unread = read_csv(path)
    loaded.runs += runs
    if unread:
        loaded.notes.append(
            f"These columns of {path} were not read: {', '.join(unread)}. "
            "Rows that differ only in them are pooled."
        )


def _load_tree(root: Path, seen: set[Path], loaded: Loaded) -> None:
    def unreadable(error: OSError) -> None:
        loaded.left_out.append(LeftOut(Path(error.filename), str(error)))

    found = False
    for name, children, files in os.walk(root, onerror=unreadable, followlinks=True):
        folder = Path(name)
        is_study = STUDY in files
        if is_study and folder != root:
            loaded.notes.append(f"{folder} is a tuning study; its trials are not compared.")
        if (is_study and folder != root) or not _first_visit(folder, seen, loaded):
            found = True
            children.clear()
            continue
        if is_study:
            loaded.notes.append(
                f"{folder} is a tuning study. Its settings were chosen on these same scores, "
                "so confirm any winner on fresh seeds."
            )
        is_run = _looks_like_run({*files, *children})
        children[:] = sorted(child for child in children if not child.startswith("."))
        if is_run:
            found = True
            try:
                loaded.runs.append(read_run(folder))
            except (RlxError, OSError) as error:
                loaded.left_out.append(LeftOut(folder, str(error)))
    if not found:
        raise RlxError(
            f"{root} holds no run folders: there is no {records.RESULT} under it. "
            "A CSV file has to be named itself."
        )


def _looks_like_run(names: set[str]) -> bool:
    """A run that lost its result, or died before writing one, must be reported too."""
    return bool({records.RESULT, ".hydra"} & names) or {records.CONFIG, records.PROGRESS} <= names


def _first_visit(path: Path, seen: set[Path], loaded: Loaded) -> bool:
    if (real := path.resolve()) in seen:
        loaded.notes.append(f"{path} was given more than once, and counts once.")
        return False
    seen.add(real)
    return True
