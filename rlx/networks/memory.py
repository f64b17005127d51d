"""Recurrent layers that wipe their state where an episode starts.

They compute what `nn.GRU` and `nn.LSTM` do, which cannot be reset inside a sequence.
"""

from abc import ABC, abstractmethod
from typing import ClassVar, override

import torch
from torch import Tensor, nn


class Memory(nn.Module, ABC):
    gates: ClassVar[int]
    states: ClassVar[int]

    def __init__(self, features: int, size: int) -> None:
        super().__init__()
        self.from_input = nn.Linear(features, self.gates * size)
        self.from_state = nn.Linear(size, self.gates * size)
        self.size, self.state_size = size, self.states * size

    def forward(self, x: Tensor, state: Tensor, starts: Tensor) -> tuple[Tensor, Tensor]:
        """`x` and `starts` have a row for each step of each of `state`'s rows, ordered by step."""
        outputs, count = [], len(state)
        steps = self.from_input(x).split(count), (1 - starts).unsqueeze(1).split(count)
        for given, kept in zip(*steps, strict=True):
            output, state = self.step(given, state * kept)
            outputs.append(output)
        return torch.cat(outputs), state

    @abstractmethod
    def step(self, given: Tensor, state: Tensor) -> tuple[Tensor, Tensor]: ...


class GRU(Memory):
    gates, states = 3, 1

    @override
    def step(self, given: Tensor, state: Tensor) -> tuple[Tensor, Tensor]:
        reset, update, new = given.chunk(3, 1)
        own_reset, own_update, own_new = self.from_state(state).chunk(3, 1)
        new = (new + (reset + own_reset).sigmoid() * own_new).tanh()
        state = new + (update + own_update).sigmoid() * (state - new)
        return state, state


class LSTM(Memory):
    gates, states = 4, 2

    @override
    def step(self, given: Tensor, state: Tensor) -> tuple[Tensor, Tensor]:
        hidden, cell = state.chunk(2, 1)
        write, keep, new, read = (given + self.from_state(hidden)).chunk(4, 1)
        cell = keep.sigmoid() * cell + write.sigmoid() * new.tanh()
        hidden = read.sigmoid() * cell.tanh()
        return hidden, torch.cat([hidden, cell], 1)


MEMORIES: dict[str, type[Memory]] = {"gru": GRU, "lstm": LSTM}
