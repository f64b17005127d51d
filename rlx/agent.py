"""A policy that acts on an env's raw observations: what every learner produces."""

import hashlib
from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor

from rlx.envs.actions import Actions
from rlx.envs.observations import Inputs, Observations
from rlx.networks.network import NUMPY_ACTIVATIONS, Architecture, Network, mlp
from rlx.records import atomic_write

NORMALIZED_LIMIT = 10.0


class Normalizer(NamedTuple):
    """Frozen statistics of the observation vector, as tensors or arrays."""

    mean: Any
    inverse_std: Any

    def __call__(self, vectors: Any) -> Any:
        return ((vectors - self.mean) * self.inverse_std).clip(-NORMALIZED_LIMIT, NORMALIZED_LIMIT)


class Agent:
    def __init__(self, network: Network, weights: Tensor, normalizer: Normalizer | None) -> None:
        self.network, self.normalizer = network, normalizer
        self.observations, self.actions = network.observations, network.actions
        self._has_images = bool(self.observations.images)
        self.weights = weights if self._has_images else weights.cpu()
        self._unpacked = network.unpack(self.weights)
        # A small network answers ten times sooner through NumPy, which shares the same memory.
        self._actor = [
            (weight.cpu().numpy(), None if bias is None else bias.cpu().numpy())
            for weight, bias in self._unpacked.actor
        ]
        self._activation = NUMPY_ACTIVATIONS[network.architecture.activation]

    def act(self, observation: Any) -> Any:
        """The deterministic action for one observation."""
        return self.actions.for_envs(self.outputs(self.observations.encode([observation])))[0]

    def initial_state(self, count: int) -> np.ndarray:
        return np.zeros((count, 0), np.float32)

    def act_batch(
        self, inputs: Inputs, masks: np.ndarray | None, state: np.ndarray
    ) -> tuple[Sequence[Any], np.ndarray]:
        return self.actions.for_envs(self.outputs(inputs), masks), state

    def outputs(self, inputs: Inputs) -> np.ndarray:
        """The actor's outputs for a batch of encoded observations."""
        features = inputs[0] if self.normalizer is None else self.normalizer(inputs[0])
        if self._has_images:
            device = self.weights.device
            tensors = [torch.from_numpy(x).to(device) for x in (features, *inputs[1:])]
            features = self.network.features(self._unpacked, tensors).cpu().numpy()
        return mlp(self._actor, features, self._activation, np.dot)

    def weights_sha256(self) -> str:
        return hashlib.sha256(self.weights.cpu().numpy().tobytes()).hexdigest()

    def state_dict(self) -> dict[str, Any]:
        return {
            "observations": self.observations.describe(),
            "actions": self.actions.describe(),
            "architecture": asdict(self.network.architecture),
            "weights": self.weights.cpu(),
            "normalizer": self.normalizer and [torch.from_numpy(x) for x in self.normalizer],
        }

    @classmethod
    def from_state_dict(cls, state: dict[str, Any]) -> Agent:
        network = Network(
            Observations.from_description(state["observations"]),
            Actions.from_description(state["actions"]),
            Architecture(**state["architecture"]),
        )
        normalizer = state["normalizer"] and Normalizer(*(x.numpy() for x in state["normalizer"]))
        return cls(network, state["weights"], normalizer)

    def export(self, path: str | Path) -> None:
        """Save `act` as a program that `torch.export.load` runs without rlx."""
        example = _example([(part.path, part) for part in self.observations.parts])
        program = torch.export.export(_ExportedPolicy(self), (example,))
        with atomic_write(Path(path)) as file:
            torch.export.save(program, file)


class _ExportedPolicy(torch.nn.Module):
    weights: Tensor

    def __init__(self, agent: Agent) -> None:
        super().__init__()
        self.agent = agent
        self.register_buffer("weights", agent.weights.cpu().clone())

    def forward(self, observation: Any) -> Tensor:
        agent, parts = self.agent, self.agent.observations
        vector = torch.cat([torch.zeros(0), *(p.encode(observation, torch) for p in parts.vectors)])
        if agent.normalizer is not None and parts.vectors:
            vector = Normalizer(*map(torch.tensor, agent.normalizer))(vector)
        inputs = [vector, *(part.encode(observation, torch) for part in parts.images)]
        weights = agent.network.unpack(self.weights)
        features = agent.network.features(weights, [x.unsqueeze(0) for x in inputs])
        return agent.actions.decode(agent.network.tower(weights.actor, features), torch)[0]


def _example(parts: Sequence[tuple[tuple[Any, ...], Any]]) -> Any:
    """An observation of zeros, nested as the parts' remaining paths say."""
    path, part = parts[0]
    if not path:
        return torch.zeros(part.shape, dtype=getattr(torch, part.dtype))
    children = {
        key: _example([(rest[1:], part) for rest, part in parts if rest[0] == key])
        for key in dict.fromkeys(rest[0] for rest, _ in parts)
    }
    return children if isinstance(path[0], str) else tuple(children.values())
