"""The forward pass of many networks at once."""

from collections.abc import Iterator
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor

from rlx.networks.network import Network

ACTIVATIONS: dict[str, Any] = {"tanh": np.tanh, "relu": lambda x: np.maximum(x, 0)}

type Layer = tuple[np.ndarray, np.ndarray | None]  # (networks, inputs, outputs), and a bias


class Design(NamedTuple):
    """What is needed to read a row of the population as a `Network` does."""

    widths: tuple[int, ...]
    activation: str
    bias: bool

    @classmethod
    def of(cls, network: Network) -> Design:
        design = network.architecture
        widths = network.observations.vector_size, *design.hidden, network.actions.outputs
        return cls(widths, design.activation, design.bias)

    def layers(self, population: Any) -> Iterator[tuple[Any, Any]]:
        """Views of an array or tensor: weights (networks, outputs, inputs), and a bias or None."""
        end = 0
        for inputs, outputs in pairwise(self.widths):
            start, middle = end, end + inputs * outputs
            end = middle + outputs * self.bias
            weights = population[:, start:middle].reshape(-1, outputs, inputs)
            yield weights, population[:, middle:end] if self.bias else None


def tensor_outputs(design: Design, population: Tensor, vectors: Tensor) -> Tensor:
    """Each network on its own vector. It compiles to loops that vectorise across the networks."""
    x = vectors.T
    for index, (weights, bias) in enumerate(design.layers(population)):
        x = getattr(torch, design.activation)(x) if index else x
        x = (weights.permute(1, 2, 0) * x).sum(1)
        x = x if bias is None else x + bias.T
    return x.T


class Stack:
    def __init__(self, design: Design, population: np.ndarray) -> None:
        self._activation = ACTIVATIONS[design.activation]
        self._layers: list[Layer] = [
            (weights.mT.copy(), None if bias is None else bias[:, None].copy())
            for weights, bias in design.layers(population)
        ]
        self._rows, self._chosen = np.arange(len(population)), self._layers

    def outputs(self, vectors: np.ndarray, rows: np.ndarray) -> np.ndarray:
        """Network `rows[i]` on `vectors[i]`. Passing the same `rows` again spares a copy."""
        if rows is not self._rows:
            self._rows = rows
            self._chosen = [(w[rows], None if b is None else b[rows]) for w, b in self._layers]
        return self._from_first_product(vectors[:, None] @ self._chosen[0][0], self._chosen)[:, 0]

    def outputs_in_every_state(self) -> np.ndarray:
        """(networks, states, outputs), if states are one-hot: those are the identity matrix."""
        return self._from_first_product(self._layers[0][0].copy(), self._layers)

    def _from_first_product(self, x: np.ndarray, layers: list[Layer]) -> np.ndarray:
        for index, (weights, bias) in enumerate(layers):
            if index:
                x = self._activation(x) @ weights
            if bias is not None:
                x += bias
        return x
