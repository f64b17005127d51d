"""The actor-critic: encoder, memory and two heads. Or a user's own, with the same forward pass."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

import torch
from torch import Tensor, nn

from rlx.config.base import locate
from rlx.envs.observations import Observations
from rlx.errors import RlxError, suggestion
from rlx.networks.encoders import DESIGNS, Convolution, Encoder
from rlx.networks.inputs import Inputs, as_observations
from rlx.networks.memory import MEMORIES

ACTIVATIONS = {"tanh": nn.Tanh, "relu": nn.ReLU}

# The actor's outputs, the values, and the memory after the last step.
type Forward = tuple[Tensor, Tensor, Tensor | None]


@dataclass(frozen=True)
class Architecture:
    hidden: tuple[int, ...] = (64, 64)
    activation: str = "tanh"
    bias: bool = True
    actor_only: bool = False  # no critic and no learned standard deviation, as for evolution
    encoder: str = "nature"
    memory: str | None = None
    memory_size: int = 64
    model: str | None = None
    distribution: str = "gaussian"

    @property
    def has_own_module(self) -> bool:
        return self.model is not None or self.encoder not in DESIGNS


class ActorCritic(nn.Module):
    def __init__(self, observations: Observations, outputs: int, design: Architecture) -> None:
        super().__init__()
        encoder: nn.Module
        if design.encoder in DESIGNS:
            encoder = Encoder(observations.image_shapes, DESIGNS[design.encoder])
        else:
            encoder = OwnEncoder(observations, design.encoder)
        with torch.no_grad():
            features = encoder(blank_inputs(observations)).shape[1]
        memory = MEMORIES[design.memory](features, design.memory_size) if design.memory else None
        widths = (features + (memory.size if memory else 0), *design.hidden)
        # In the order of a stored weight vector.
        self.actor = _mlp((*widths, outputs), design)
        self.critic = None if design.actor_only else _mlp((*widths, 1), design)
        self.encoder, self.memory = encoder, memory
        self.state_size = memory.state_size if memory else 0

    def features(self, inputs: Inputs) -> tuple[Tensor, Tensor | None]:
        """What both heads read, and the memory after the last step."""
        features = self.encoder(inputs)
        if not self.memory:
            return features, None
        remembered, state = self.memory(features, inputs.state, inputs.starts)
        return torch.cat([features, remembered], 1), state

    def forward(self, inputs: Inputs, with_values: bool) -> Forward:
        features, state = self.features(inputs)
        outputs = self.actor(features)
        values = self.critic(features) if self.critic and with_values else outputs[:, :1]
        return outputs, values.squeeze(1), state

    def initialize(self, generator: torch.Generator) -> None:
        """Orthogonal weights, with a last actor layer so small that the policy starts unbiased."""
        own = [self.actor, self.critic, self.encoder if isinstance(self.encoder, Encoder) else None]
        gains = {self.actor[-1]: 0.01, self.critic and self.critic[-1]: 1.0}
        gains |= dict.fromkeys(self.memory.children() if self.memory else (), 1.0)
        layers = [layer for part in (*own, self.memory) if part for layer in part.modules()]
        for layer in layers:
            if isinstance(layer, nn.Linear | Convolution):
                weight = layer.weight.T if isinstance(layer, nn.Linear) else layer.weight
                gain = gains.get(layer, math.sqrt(2))
                weight.copy_(nn.init.orthogonal_(torch.empty(weight.shape), gain, generator))
                layer.bias.zero_()


class OwnEncoder(nn.Module):
    def __init__(self, observations: Observations, path: str) -> None:
        super().__init__()
        self.observations, self.path = observations, path
        self.module = _module_class(path, "encoder", [*DESIGNS])(observations.space)

    def forward(self, inputs: Inputs) -> Tensor:
        features = self.module(as_observations(inputs, self.observations))
        rows = len(inputs.vectors)
        if not torch.is_tensor(features) or features.shape[:-1] != (rows,):
            raise RlxError(
                f"algorithm.encoder={self.path} must give a tensor of shape (rows, features). For "
                f"{rows} rows it gave {_shapes(features)}."
            )
        return features


class OwnModel(nn.Module):
    def __init__(self, observations: Observations, outputs: int, path: str) -> None:
        super().__init__()
        self.observations, self.outputs, self.path = observations, outputs, path
        self.module = _module_class(path, "model", [])(observations.space, outputs)
        self.state_size = getattr(self.module, "state_size", 0)

    def forward(self, inputs: Inputs, with_values: bool) -> Forward:
        memory = (inputs.state, inputs.starts) if self.state_size else ()
        results = self.module(as_observations(inputs, self.observations), *memory)
        rows, state = len(inputs.vectors), _shapes(memory[:1])
        allowed = [[(rows, self.outputs), values, *state] for values in ((rows,), (rows, 1))]
        if _shapes(results) not in allowed:
            raise RlxError(
                f"algorithm.model={self.path} must give (outputs, values{', state' * len(state)}) "
                f"of shapes {allowed[0]}, and gave {_shapes(results)}."
            )
        return results[0], results[1].reshape(rows), results[2] if state else None


def blank_inputs(observations: Observations, mask_size: int = 0, state_size: int = 0) -> Inputs:
    """Two rows, for finding out what a module does."""
    vectors, *images = map(torch.from_numpy, observations.allocate(2))
    masks = [math.prod(part.shape) for part in observations.parts if part.kind == "mask"]
    allowed = torch.ones(2, sum(masks) or mask_size, dtype=torch.bool)
    return Inputs(vectors, images, allowed, torch.zeros(2, state_size), torch.ones(2))


def _mlp(widths: Sequence[int], design: Architecture) -> nn.Sequential:
    layers: list[nn.Module] = []
    for inputs, outputs in pairwise(widths):
        layers += [ACTIVATIONS[design.activation](), nn.Linear(inputs, outputs, design.bias)]
    return nn.Sequential(*layers[1:])


def _module_class(path: str, key: str, names: list[str]) -> type[nn.Module]:
    if "." not in path and ":" not in path:
        choices = " or ".join([*names, "`module.Class`"])
        raise RlxError(f"algorithm.{key}={path}: it takes {choices}.{suggestion(path, names)}")
    kind = locate(path, f"algorithm.{key}")
    if not (isinstance(kind, type) and issubclass(kind, nn.Module)):
        raise RlxError(f"algorithm.{key}: '{path}' is not a subclass of torch.nn.Module.")
    return kind


def _shapes(value: object) -> list:
    parts = value if isinstance(value, tuple | list) else [value]
    return [tuple(x.shape) if isinstance(x, Tensor) else type(x).__name__ for x in parts]
