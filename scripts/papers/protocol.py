"""What the three protocols share: calling train.py, reading back its runs, and a random policy."""

import subprocess
import sys
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd
from hydra.core.override_parser.types import Quote, QuotedString

from rlx import records, seeding
from rlx.config import EnvConfig
from rlx.envs.make import make_env
from rlx.envs.wrappers import score_of
from rlx.errors import RlxError

ROOT = Path(__file__).parents[2]
SCALES = ("full", "quick", "smoke")


class Run(NamedTuple):
    folder: Path
    result: dict[str, Any]

    @property
    def labels(self) -> dict[str, Any]:
        return {"algorithm": self.result["algorithm"], "seed": self.result["seed"]}

    def read(self, name: str) -> pd.DataFrame:
        return pd.read_csv(self.folder / name)

    def settings(self, group: str) -> dict[str, Any]:
        return records.read_config(self.folder)[group]


class Outcome(NamedTuple):
    """Of one env: the small tables that its page is drawn from."""

    tables: dict[str, pd.DataFrame]
    runs: list[Run]
    extent: str  # the seeds and budget in words


@dataclass(frozen=True)
class Study:
    """One paper's protocol on one env."""

    paper: str
    env: str
    scale: str
    folder: Path
    jobs: int
    page: Path
    part: tuple[int, ...] = ()  # the seeds to run now, if not all

    @property
    def parts(self) -> Path:
        """Holds what its parts have found, until the last is in."""
        return self.page / "parts" / self.scale / self.env

    def seeds_of(self, count: int) -> str:
        return f"seed={','.join(map(str, self.part or range(count)))}"

    def sweep(self, name: str, *arguments: str) -> Path:
        """Run or resume `train.py -m` in a subfolder, and return that."""
        folder = self.folder / name
        quoted = QuotedString(str(folder), Quote.double).with_quotes()
        mechanics = [f"hydra.sweep.dir={quoted}"]
        if self.scale == "smoke":  # starting workers would take longer than the runs
            mechanics += ["backend=eager", "hydra/launcher=basic", "hydra.sweeper.report=false"]
        else:
            mechanics.append(f"hydra.launcher.n_jobs={self.jobs}")
        print(f"\n{self.env}: {name}", flush=True)
        command = [sys.executable, str(ROOT / "train.py"), "-m", *arguments, *mechanics]
        if subprocess.run(command).returncode:
            raise RlxError(f"The runs in {folder} did not all finish. The same command resumes.")
        return folder


def runs_in(sweep: Path) -> Iterator[Run]:
    runs = [Run(p.parent, records.read_result(p.parent)) for p in sweep.glob(f"*/{records.RESULT}")]
    finished = [run for run in runs if run.result["status"] == "finished"]
    return iter(sorted(finished, key=lambda run: (*run.labels.values(), run.folder.name)))


def random_policy(run: Run, episodes: int) -> pd.DataFrame:
    """Uniformly random actions, on the env that this run was evaluated on."""
    with make_env(EnvConfig.parse(run.settings("env")).on_gymnasium()) as env:
        env_seed, action_seed = seeding.evaluation_seeds(0, 2)
        env.reset(seed=env_seed)
        env.action_space.seed(action_seed)
        games = score_of(env).finished
        while len(games) < episodes:
            _, _, terminated, truncated, _ = env.step(env.action_space.sample())
            if terminated or truncated:
                env.reset()
    return pd.DataFrame(games, columns=["return", "length"])
