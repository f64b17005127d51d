"""The forward pass of many networks at once."""

from itertools import pairwise
from typing import NamedTuple

import numpy as np

from rlx.networks.network import Network

ACTIVATIONS = {"tanh": np.tanh, "relu": lambda x: np.maximum(x, 0)}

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


class Stack:
    def __init__(self, design: Design, population: np.ndarray) -> None:
        self._activation = ACTIVATIONS[design.activation]
        self._layers: list[Layer] = []
        rest = population
        for inputs, outputs in pairwise(design.widths):
            sizes = np.cumsum([inputs * outputs, outputs * design.bias])
            weights, bias, rest = np.split(rest, sizes, axis=1)
            weights = weights.reshape(-1, outputs, inputs).mT.copy()
            self._layers.append((weights, bias[:, None].copy() if design.bias else None))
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
