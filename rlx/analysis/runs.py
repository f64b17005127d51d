"""One training run as the analysis sees it, and how it is read from a run folder."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from rlx import records
from rlx.analysis.stats import Floats
from rlx.errors import RlxError


class Curve(NamedTuple):
    x: Floats
    y: Floats


@dataclass(frozen=True, eq=False)
class Run:
    """A finished run. One from a CSV file has no curve, settings or result."""

    source: Path
    algorithm: str
    env: str
    seed: str
    score: float
    episode_returns: Floats
    capped_episodes: int = 0
    curve: Curve | None = None
    settings: Mapping[str, Any] = field(default_factory=dict)
    result: Mapping[str, Any] = field(default_factory=dict)

    @property
    def from_csv(self) -> bool:
        return not self.result


class LeftOut(NamedTuple):
    source: Path
    reason: str


def read_run(folder: Path) -> Run:
    """Raises RlxError, with the reason, unless the run is finished and whole."""
    result = records.read_result(folder)
    try:
        algorithm, env, seed = (str(result[key]) for key in ("algorithm", "env", "seed"))
        if result["status"] != "finished":
            raise RlxError(f"{algorithm} on {env}, seed {seed}, {_why_unfinished(result)}")
        score = math.nan if (mean := result["eval_return_mean"]) is None else float(mean)
        result["env_steps"] = int(result["env_steps"])
    except (KeyError, TypeError, ValueError) as error:
        raise RlxError(f"{folder / records.RESULT} is damaged: {error!r}") from None
    settings = records.settings(records.read_config(folder))
    settings.pop("seed", None)
    returns, capped = read_columns(folder / records.EVALUATION, "return", "capped")
    return Run(
        source=folder,
        algorithm=algorithm,
        env=env,
        seed=seed,
        score=score,
        episode_returns=returns,
        capped_episodes=int(np.nansum(capped)),
        curve=read_curve(folder),
        settings=settings,
        result=result,
    )


def read_curve(folder: Path, x: str = "env_steps", y: str = "return_mean") -> Curve:
    """Two columns of progress.csv, without the rows where either is empty."""
    xs, ys = read_columns(folder / records.PROGRESS, x, y)
    known = np.isfinite(xs) & np.isfinite(ys)
    return Curve(xs[known], ys[known])


def read_columns(path: Path, *names: str) -> list[Floats]:
    """Numeric columns of one of a run's tables."""
    try:
        table = pd.read_csv(path, usecols=names)
        return [table[name].to_numpy(dtype=float) for name in names]
    except FileNotFoundError:
        raise RlxError(f"{path} is missing.") from None
    except ValueError as error:
        raise RlxError(f"{path} is damaged: {error}") from None


def _why_unfinished(result: Mapping[str, Any]) -> str:
    if result["status"] == "failed":
        return f"failed: {result.get('error') or 'no error was recorded'}"
    if result["status"] == "running":
        return "is still running, or was killed."
    return f"was {result['status']}."
