"""What a run needs from any learner."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from pathlib import Path
from typing import Any, ClassVar

import numpy as np

from rlx.agent import Agent
from rlx.config import AlgorithmConfig, RunConfig


@dataclass(frozen=True)
class Episodes:
    """Finished training episodes, in order, with their raw returns."""

    returns: np.ndarray
    lengths: np.ndarray
    env_steps: np.ndarray  # the run's count when each one ended


class Learner(ABC):
    """The constructor builds envs and compiles. It raises `RlxError` for what cannot train."""

    Config: ClassVar[type[AlgorithmConfig]]
    diagnostics: ClassVar[tuple[str, ...]] = ()  # the columns to draw in diagnostics.png

    def __init__(self, run: RunConfig) -> None:
        self.run = run
        self.backend = "eager"
        self.build_seconds = 0.0  # spent on compiling so far, which is no training time
        self.env_steps = 0
        self.episodes = 0

    def progress(self) -> float:
        """The share of the budget that is spent. Training ends at 1."""
        budgets = ((self.env_steps, self.run.steps), (self.episodes, self.run.episodes))
        return max((spent / budget for spent, budget in budgets if budget), default=0.0)

    @abstractmethod
    def iterate(self) -> tuple[dict[str, float], Episodes]:
        """One update or generation: its columns of progress.csv, always the same, and episodes."""

    @abstractmethod
    def agent(self) -> Agent:
        """The current policy."""

    @abstractmethod
    def state_dict(self) -> dict[str, Any]:
        """All that `iterate` depends on besides the two counters, as tensors and plain values."""

    @abstractmethod
    def load_state_dict(self, state: dict[str, Any]) -> None:
        """Called on a new learner, once its counters are restored."""

    @abstractmethod
    def close(self) -> None:
        """Release envs and processes."""

    def finish(self, folder: Path) -> None:  # noqa: B027
        """Called at the end of the budget, before `agent`. A larger budget may still follow."""

    def summary(self) -> dict[str, Any]:
        """The learner's own entries of result.json."""
        return {}
