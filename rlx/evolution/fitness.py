"""What the loop asks of a source of episodes, be it a simulator or a transition table."""

from abc import ABC, abstractmethod
from typing import NamedTuple

import numpy as np
import torch

from rlx.networks.network import Layer, Network


class Played(NamedTuple):
    """Arrays of (individuals, episodes)."""

    rewards: np.ndarray  # each episode's sum, as the wrappers give it
    returns: np.ndarray  # raw
    lengths: np.ndarray  # in the simulator's steps
    capped: np.ndarray  # ended by `algorithm.max_steps`, not by the env

    @classmethod
    def allocate(cls, individuals: int, episodes: int) -> Played:
        return cls(*(np.zeros((individuals, episodes), kind) for kind in (float, float, int, bool)))

    def put(self, rows: slice, part: Played) -> None:
        for whole, values in zip(self, part, strict=True):
            whole[rows] = values

    @property
    def scores(self) -> np.ndarray:
        return self.rewards.mean(axis=1)


class Draw(NamedTuple):
    """Which episodes to play. The same draw always gives the same episodes."""

    seed: int
    purpose: str
    generation: int
    episodes: int  # for each individual
    shared: bool  # all individuals meet the same randomness


class Fitness(ABC):
    @abstractmethod
    def play(self, population: np.ndarray, draw: Draw) -> Played: ...

    @abstractmethod
    def expected_return(self, individual: np.ndarray, held_out: Draw) -> float:
        """The raw return: exact if that is possible, and else the mean of `held_out`."""

    def close(self) -> None:  # noqa: B027
        """Release processes."""


def stacked_layers(network: Network, population: np.ndarray) -> list[Layer]:
    """Each layer of every individual, as arrays (individuals, inputs, outputs) of their own."""
    return [
        (weight.numpy().copy(), None if bias is None else bias.numpy().copy())
        for weight, bias in network.unpack(torch.from_numpy(population)).actor
    ]
