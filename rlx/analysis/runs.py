"""One training run as the analysis sees it, and how it is read from a run folder."""

import copy
import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd

from rlx import records
from rlx.analysis.stats import Floats
from rlx.errors import RlxError
from rlx.identity import Identity

RLX = "rlx"


class Curve(NamedTuple):
    x: Floats
    y: Floats

    @classmethod
    def of(cls, x: Any, y: Any) -> Self | None:
        """The points that are known, in the order of x, if there are any."""
        x, y = np.asarray(x, dtype=float), np.asarray(y, dtype=float)
        order = np.argsort(x, kind="stable")
        order = order[np.isfinite(x[order]) & np.isfinite(y[order])]
        return cls(x[order], y[order]) if len(order) else None


@dataclass(frozen=True, eq=False, repr=False)
class Run:
    """A run of rlx or of another tool. One that did not finish has a `problem` and no results."""

    source: Path
    algorithm: str
    env: str
    seed: str
    score: float = math.nan  # the mean of `episode_returns`
    episode_returns: Floats = field(default_factory=lambda: np.empty(0))  # of the last evaluation
    capped_episodes: int = 0
    curve: Curve | None = None  # of training returns
    evaluation_curve: Curve | None = None
    training_score: float | None = None  # from a table that has it without a curve
    env_steps: float = math.nan
    identity: Identity = field(default_factory=lambda: Identity({}))
    result: Mapping[str, Any] = field(default_factory=dict)
    tool: str = RLX
    problem: str | None = None
    cautions: tuple[str, ...] = ()  # for each comparison that the run is in
    looks: tuple[int, ...] = ()  # the seed counts at which its sweep could have stopped
    tuned: tuple[str, ...] = ()  # the keys whose values a search chose
    recipe: str = ""  # if its sweep had several

    @property
    def settings(self) -> Mapping[str, Any]:
        return self.identity.settings

    def __repr__(self) -> str:
        outcome = self.problem or f"score {self.score:g}"
        return f"<Run: {self.algorithm} on {self.env}, seed {self.seed}, {outcome}>"


class LeftOut(NamedTuple):
    source: Path
    reason: str


def read_run(folder: Path) -> Run:
    """Raises RlxError, with the reason, if not even the run's group can be told."""
    config = records.read_config(folder)
    try:
        result = records.read_result(folder)
        names = [str(result[key]) for key in ("algorithm", "env", "seed")]
        run = Run(folder, names[0], names[1], names[2], identity=Identity.of(config, result))
    except (RlxError, KeyError, TypeError) as error:
        return _known_by_config(folder, config, _reason(folder, error))
    try:
        return _with_results(run, result)
    except (RlxError, KeyError, TypeError, ValueError) as error:
        return copy.replace(run, problem=_reason(folder, error))


def read_curve(folder: Path, x: str = "env_steps", y: str = "return_mean") -> Curve:
    """Two columns of progress.csv, without the rows where either is empty."""
    return Curve.of(*read_columns(folder / records.PROGRESS, x, y)) or Curve(*np.empty((2, 0)))


def read_columns(path: Path, *names: str) -> list[Floats]:
    """Numeric columns of one of a run's tables."""
    try:
        table = pd.read_csv(path, usecols=names)
        return [table[name].to_numpy(dtype=float) for name in names]
    except FileNotFoundError:
        raise RlxError(f"{path} is missing.") from None
    except ValueError as error:
        raise RlxError(f"{path} is damaged: {error}") from None


def _with_results(run: Run, result: Mapping[str, Any]) -> Run:
    if result["status"] != "finished":
        raise RlxError(f"{run.algorithm} on {run.env}, seed {run.seed}, {_why_unfinished(result)}")
    returns, capped = read_columns(run.source / records.EVALUATION, "return", "capped")
    curves = {
        name: Curve.of(*read_columns(run.source / name, "env_steps", "return_mean"))
        for name in (records.PROGRESS, records.EVALUATIONS)
        if name == records.PROGRESS or (run.source / name).exists()
    }
    return copy.replace(
        run,
        score=math.nan if (mean := result["eval_return_mean"]) is None else float(mean),
        episode_returns=returns,
        capped_episodes=int(np.nansum(capped)),
        curve=curves[records.PROGRESS],
        evaluation_curve=curves.get(records.EVALUATIONS),
        env_steps=int(result["env_steps"]),
        result=result,
    )


def _known_by_config(folder: Path, config: Mapping[str, Any], problem: str) -> Run:
    identity = Identity.of(config, {})
    keys = ("algorithm.name", "env.name", "seed")
    if not set(keys) <= set(identity.settings):
        raise RlxError(problem)
    algorithm, env, seed = (str(identity.settings[key]) for key in keys)
    return Run(folder, algorithm, env, seed, identity=identity, problem=problem)


def _reason(folder: Path, error: Exception) -> str:
    if isinstance(error, RlxError):
        return str(error)
    return f"{folder / records.RESULT} is damaged: {error!r}"


def _why_unfinished(result: Mapping[str, Any]) -> str:
    if result["status"] == "failed":
        return f"failed: {result.get('error') or 'no error was recorded'}"
    if result["status"] == "running":
        return "is still running, or was killed."
    return f"was {result['status']}."
