"""What the three protocols share: calling train.py, and reading back its runs."""

import subprocess
import sys
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd
from hydra.core.override_parser.types import Quote, QuotedString

from rlx import records
from rlx.errors import RlxError

ROOT = Path(__file__).parents[2]
# `reduced` shortens only the pixel tasks, to what a CPU does in under half an hour an algorithm.
SCALES = ("full", "reduced", "quick", "smoke")


class Run(NamedTuple):
    folder: Path
    result: dict[str, Any]

    @property
    def labels(self) -> dict[str, Any]:
        return {"algorithm": self.result["algorithm"], "seed": self.result["seed"]}

    def read(self, name: str) -> pd.DataFrame:
        return pd.read_csv(self.folder / name)


class Outcome(NamedTuple):
    """Of one env: the small tables that its page is drawn from."""

    tables: dict[str, pd.DataFrame]
    runs: list[Run]
    extent: str  # the seeds and budget in words
    is_full: bool


@dataclass(frozen=True)
class Study:
    """One paper's protocol on one env."""

    paper: str
    env: str
    scale: str
    folder: Path
    jobs: int

    def sweep(self, name: str, *arguments: str) -> Path:
        """Run or resume `train.py -m` in a subfolder, and return that."""
        folder = self.folder / name
        quoted = QuotedString(str(folder), Quote.double).with_quotes()
        mechanics = [f"hydra.sweep.dir={quoted}", f"hydra.launcher.n_jobs={self.jobs}"]
        if self.scale == "smoke":
            mechanics += ["backend=eager", "hydra.sweeper.report=false"]
        print(f"\n{self.env}: {name}", flush=True)
        command = [sys.executable, str(ROOT / "train.py"), "-m", *arguments, *mechanics]
        if subprocess.run(command).returncode:
            raise RlxError(f"The runs in {folder} did not all finish. The same command resumes.")
        return folder


def runs_in(sweep: Path) -> Iterator[Run]:
    runs = [Run(p.parent, records.read_result(p.parent)) for p in sweep.glob(f"*/{records.RESULT}")]
    finished = [run for run in runs if run.result["status"] == "finished"]
    return iter(sorted(finished, key=lambda run: (*run.labels.values(), run.folder.name)))
