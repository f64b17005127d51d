"""A policy that acts on an env's raw observations: what every learner produces."""

import hashlib
from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.utils._pytree import tree_map

from rlx.envs.actions import Actions
from rlx.envs.observations import MASK_KEY, Observations
from rlx.errors import RlxError
from rlx.networks.distributions import Distribution
from rlx.networks.inputs import Inputs, describe_space, described_space, nested
from rlx.networks.network import Architecture, Network
from rlx.records import atomic_write

NORMALIZED_LIMIT = 10.0


class Normalizer(NamedTuple):
    """Frozen statistics of the observation vector."""

    mean: Tensor
    inverse_std: Tensor

    def __call__(self, vectors: Tensor) -> Tensor:
        return ((vectors - self.mean) * self.inverse_std).clamp(-NORMALIZED_LIMIT, NORMALIZED_LIMIT)


class Agent:
    def __init__(self, network: Network, weights: Tensor, normalizer: Normalizer | None) -> None:
        self.network, self.weights, self.normalizer = network, weights, normalizer
        self.observations, self.actions = network.observations, network.actions
        self.reset()

    def reset(self) -> None:
        """Wipe the memory, if the policy has one. Call it when an episode starts."""
        self._state = self.initial_state(1)

    def act(self, observation: Any, mask: Any = None) -> Any:
        """The deterministic action for one observation, among those that `mask` allows."""
        masks = self._flat_mask(observation, mask, np)
        if masks is not None and self.actions.dead_ends(masks).any():
            raise RlxError("The mask allows no action.")
        inputs = self.observations.encode([observation])
        actions, self._state = self.act_batch(inputs, masks, self._state)
        return actions[0]

    def initial_state(self, count: int) -> np.ndarray:
        return np.zeros((count, self.network.state_size), np.float32)

    @torch.no_grad()
    def act_batch(
        self, inputs: Sequence[np.ndarray], masks: np.ndarray | None, state: np.ndarray
    ) -> tuple[Sequence[Any], np.ndarray]:
        """An action for each row of encoded observations, and the memory after it."""
        vectors, *images = map(self._tensor, inputs)
        given = Inputs(vectors, images, None if masks is None else self._tensor(masks))
        policy, following = self.policy(given, self._tensor(state) if state.size else None)
        actions = self.actions.from_samples(policy.mode().cpu().numpy())
        return self.actions.one_by_one(actions), state if following is None else following.numpy(
            force=True
        )

    def policy(self, inputs: Inputs, state: Tensor | None) -> tuple[Distribution, Tensor | None]:
        """One step from raw vectors."""
        if self.normalizer is not None:
            inputs = inputs._replace(vectors=self.normalizer(inputs.vectors))
        if state is not None:
            inputs = inputs._replace(state=state, starts=state.new_zeros(len(state)))
        (outputs, _, state), log_std = self.network.forward(self.weights, inputs, with_values=False)
        return self.network.head(outputs, log_std, inputs.masks), state

    def _tensor(self, array: np.ndarray) -> Tensor:
        tensor = torch.from_numpy(array)
        return tensor if self.weights.is_cpu else tensor.to(self.weights.device)

    def _flat_mask(self, observation: Any, mask: Any, xp: Any) -> Any:
        source = self.observations.mask_source
        if mask is None and source == "observation":
            mask = observation[MASK_KEY]
        if mask is None and source:
            where = "info['action_mask']" if source == "info" else "env.action_masks()"
            raise RlxError(f"This policy was trained with action masks. Give it {where} too.")
        return None if mask is None else self.actions.flat_mask(mask, xp)[None]

    def weights_sha256(self) -> str:
        return hashlib.sha256(self.weights.cpu().numpy().tobytes()).hexdigest()

    def state_dict(self) -> dict[str, Any]:
        network = self.network
        has_own_module = network.architecture.has_own_module
        return {
            "observations": self.observations.describe(),
            "space": describe_space(self.observations.space) if has_own_module else None,
            "actions": self.actions.describe(),
            "architecture": asdict(network.architecture),
            "weights": self.weights.cpu(),
            "untrained": {name: tensor.cpu() for name, tensor in network.untrained().items()},
            "normalizer": self.normalizer and [x.cpu() for x in self.normalizer],
        }

    @classmethod
    def from_state_dict(cls, state: dict[str, Any]) -> Agent:
        observations = Observations.from_description(state["observations"])
        if space := state.get("space"):
            observations.space = described_space(space)
        actions = Actions.from_description(state["actions"])
        network = Network(observations, actions, Architecture(**state["architecture"]))
        network.load(state["weights"], state.get("untrained", {}))
        normalizer = state["normalizer"] and Normalizer(*state["normalizer"])
        return cls(network, network.weights, normalizer)

    def export(self, path: str | Path) -> None:
        """Save `act` as a program that `torch.export.load` runs without rlx."""
        agent = Agent.from_state_dict(self.state_dict())  # on the CPU
        parts = self.observations.parts
        zeros = [(p.path, torch.zeros(p.shape, dtype=getattr(torch, p.dtype))) for p in parts]
        examples = [nested(zeros)]
        if self.observations.mask_source in ("info", "method"):
            examples.append(torch.ones(self.actions.mask_size, dtype=torch.bool))
        if self.network.state_size:
            examples.append(torch.zeros(self.network.state_size))
        with torch.no_grad():
            program = torch.export.export(_ExportedPolicy(agent), tuple(examples))
        with atomic_write(Path(path)) as file:
            torch.export.save(program, file)


class _ExportedPolicy(torch.nn.Module):
    def __init__(self, agent: Agent) -> None:
        super().__init__()
        self.agent, self.model = agent, agent.network.model.requires_grad_(False)
        for parameter in self.model.parameters():
            parameter.data = parameter.clone()  # each in memory of its own

    def forward(self, observation: Any, *more: Tensor) -> Any:
        """`more` is the mask, then the memory, each only if the policy takes one."""
        agent, parts = self.agent, self.agent.observations
        vector = torch.cat([torch.zeros(0), *(p.encode(observation, torch) for p in parts.vectors)])
        images = [part.encode(observation, torch)[None] for part in parts.images]
        mask = more[0] if parts.mask_source in ("info", "method") else None
        inputs = Inputs(vector[None], images, agent._flat_mask(observation, mask, torch))
        policy, state = agent.policy(inputs, more[-1][None] if agent.network.state_size else None)
        actions = agent.actions.from_samples(policy.mode(), torch)
        action = tree_map(lambda rows: rows[0], actions)
        return action if state is None else (action, state[0])
