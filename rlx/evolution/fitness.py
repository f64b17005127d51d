"""What the loop asks of a source of episodes, be it a simulator or a transition table."""

from abc import ABC, abstractmethod
from typing import NamedTuple

import numpy as np

from rlx import seeding
from rlx.envs.episodes import Played


class Draw(NamedTuple):
    """Which episodes to play. The same draw always gives the same episodes."""

    seed: int
    purpose: str
    generation: int
    episodes: int  # for each individual
    shared: bool  # all individuals meet the same randomness

    def seeds(self, individuals: int) -> np.ndarray:
        """(individuals, episodes)"""
        count = self.episodes * (1 if self.shared else individuals)
        seeds = seeding.training_seeds(self.seed, self.purpose, count, self.generation)
        return np.broadcast_to(np.reshape(seeds, (-1, self.episodes)), (individuals, self.episodes))


class Fitness(ABC):
    @abstractmethod
    def play(self, population: np.ndarray, draw: Draw) -> Played: ...

    @abstractmethod
    def expected_return(self, individual: np.ndarray, held_out: Draw) -> float:
        """The raw return: exact if that is possible, and else the mean of `held_out`."""

    def close(self) -> None:  # noqa: B027
        """Release processes."""
