"""Finding the runs under the given paths, and keeping account of what was passed over."""

import copy
import functools
import os
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path

from rlx import records, redaction
from rlx.analysis import log_input
from rlx.analysis.csv_input import Columns, read_csv
from rlx.analysis.design import read_design
from rlx.analysis.env_names import with_common_env_names
from rlx.analysis.formatting import count
from rlx.analysis.runs import RLX, LeftOut, Run, read_run
from rlx.errors import RlxError
from rlx.identity import with_later_keys

STUDY = "study.db"


@dataclass
class Loaded:
    runs: list[Run] = field(default_factory=list)  # unfinished ones too: they bear on verdicts
    left_out: list[LeftOut] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)


def load(paths: Iterable[str | Path], columns: Columns = (), env: str | None = None) -> Loaded:
    """Read run folders, other tools' logs, folders that hold them at any depth, and CSV files."""
    loader = _Loader()
    for path in map(Path, paths):
        if not path.exists():
            raise RlxError(f"{path} does not exist.")
        if path.is_dir():
            loader.read_tree(path)
        elif loader.first_visit(path):
            loader.read_file(path, columns)
    runs = with_common_env_names(loader.runs, env)
    identities = with_later_keys([run.identity for run in runs if run.tool == RLX])[::-1]
    lost = []
    if loader.unreadable:
        lost = [f"{count(len(loader.unreadable), 'unreadable run')} may belong to either side."]
    runs = [
        copy.replace(
            run,
            algorithm=redaction.redact(run.algorithm),
            env=redaction.redact(run.env),
            identity=identities.pop() if run.tool == RLX else run.identity,
            problem=run.problem and redaction.redact(run.problem),
            cautions=(*run.cautions, *lost),
        )
        for run in runs
    ]
    unfinished = [LeftOut(run.source, run.problem) for run in runs if run.problem]
    return Loaded(runs, unfinished + loader.unreadable, loader.notes)


class _Loader:
    def __init__(self) -> None:
        self.runs: list[Run] = []
        self.unreadable: list[LeftOut] = []
        self.notes: list[str] = []
        self._seen: set[Path] = set()
        self._design = functools.cache(read_design)

    def first_visit(self, path: Path) -> bool:
        if (real := path.resolve()) in self._seen:
            self.notes.append(f"{path} was given more than once, and counts once.")
            return False
        self._seen.add(real)
        return True

    def read_file(self, path: Path, columns: Columns) -> None:
        if log_input.is_log(path.name):
            folder = log_input.run_folder(path, path.parent)
            self.runs.append(log_input.read_logs(folder, path.parent, [path]))
            return
        runs, unread = read_csv(path, columns)
        self.runs += runs
        if unread:
            self.notes.append(
                f"These columns of {path} were not read: {', '.join(unread)}. "
                "If one holds a setting, name it with --column setting=NAME."
            )

    def read_tree(self, root: Path) -> None:
        def unreadable(error: OSError) -> None:
            self.unreadable.append(LeftOut(Path(error.filename), str(error)))

        found, logs = False, defaultdict(list)
        for name, children, files in os.walk(root, onerror=unreadable, followlinks=True):
            folder, names = Path(name), {*files, *children}
            children[:] = sorted(child for child in children if not child.startswith("."))
            if STUDY in names and folder != root and not self._design(folder.parent.parent).tuned:
                self.notes.append(f"{folder} is a tuning study; its trials are not compared.")
            if (STUDY in names and folder != root) or not self.first_visit(folder):
                found = True
                children.clear()
            elif _looks_like_run(names):
                found = True
                children[:] = [c for c in children if c not in (records.TENSORBOARD, records.NEXT)]
                self._read_run(folder)
            else:
                for log in (folder / file for file in sorted(filter(log_input.is_log, files))):
                    logs[log_input.run_folder(log, root)].append(log)
        self.runs += [log_input.read_logs(folder, root, files) for folder, files in logs.items()]
        if not found and not logs:
            raise RlxError(
                f"{root} holds no run folders: there is no {records.RESULT}, Stable-Baselines3 log "
                "or TensorBoard file under it. A CSV file has to be named itself."
            )

    def _read_run(self, folder: Path) -> None:
        try:
            run = read_run(folder)
        except (RlxError, OSError) as error:
            self.unreadable.append(LeftOut(folder, redaction.redact(str(error))))
            return
        # Looked for above the given paths too: naming a sweep's runs one by one changes nothing.
        real = folder.resolve()
        for above in real.parents:
            design = self._design(above)
            if design.looks or design.tuned or design.recipes:
                name = real.relative_to(above).as_posix()
                run = copy.replace(
                    run,
                    looks=(*run.looks, *design.looks),
                    tuned=tuple(design.tuned.get(name, run.tuned)),
                    recipe=design.recipes.get(name, run.recipe),
                )
        if any((above / STUDY).exists() for above in real.parents[:4]) and not run.tuned:
            caution = (
                "These are a tuning study's trials, whose settings were chosen on these same "
                "scores. Confirm any winner on fresh seeds."
            )
            run = copy.replace(run, cautions=(caution,))
        self.runs.append(run)


def _looks_like_run(names: set[str]) -> bool:
    """A run that lost its result, or died before writing one, must be reported too."""
    if records.RESULT in names or {records.CONFIG, records.PROGRESS} <= names:
        return True
    return ".hydra" in names and not any(map(log_input.is_log, names))
