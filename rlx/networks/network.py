"""An actor and a critic as functions of one flat weight vector.

A flat vector makes Adam, a moving average, a mutation and a whole population plain arithmetic.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from rlx.envs.actions import Actions, Choices
from rlx.envs.observations import Observations
from rlx.networks.distributions import Categorical, Distribution, Gaussian

# The convolutions of Mnih et al. (2015): filters, kernel size and stride.
CONVOLUTIONS = ((32, 8, 4), (64, 4, 2), (64, 3, 1))
IMAGE_FEATURES = 512

TORCH_ACTIVATIONS = {"tanh": torch.tanh, "relu": torch.relu}
NUMPY_ACTIVATIONS: dict[str, Callable] = {"tanh": np.tanh, "relu": lambda x: np.maximum(x, 0)}

Layer = tuple[Any, Any]  # weights, and a bias or None


def mlp(layers: Sequence[Layer], x: Any, activation: Callable, matmul: Callable) -> Any:
    """The one forward pass, for tensors and arrays, for one network or a stack of them."""
    for index, (weight, bias) in enumerate(layers):
        x = matmul(activation(x) if index else x, weight)
        if bias is not None:
            x += bias
    return x


@dataclass(frozen=True)
class Architecture:
    hidden: tuple[int, ...] = (64, 64)
    activation: str = "tanh"
    bias: bool = True
    actor_only: bool = False  # no critic and no learned spread, as for evolution


class Weights(NamedTuple):
    """Views into a flat vector."""

    actor: list[Layer]
    critic: list[Layer]
    encoders: list[list[Layer]]  # one for each image, shared by actor and critic
    log_std: Tensor


class Network:
    def __init__(
        self, observations: Observations, actions: Actions, architecture: Architecture
    ) -> None:
        self.observations, self.actions, self.architecture = observations, actions, architecture
        features = observations.vector_size + IMAGE_FEATURES * len(observations.images)
        widths = (features, *architecture.hidden)
        # Each stack lists its layers' weight shapes, outputs first.
        self._stacks = [
            _dense_shapes((*widths, actions.outputs)),
            [] if architecture.actor_only else _dense_shapes((*widths, 1)),
            *map(_encoder_shapes, observations.image_shapes),
        ]
        has_spread = not (architecture.actor_only or isinstance(actions, Choices))
        self._sizes = [
            size
            for stack in self._stacks
            for shape in stack
            for size in (math.prod(shape), shape[0])[: 1 + architecture.bias]
        ] + [actions.outputs] * has_spread
        self.size = sum(self._sizes)

    def unpack(self, flat: Tensor) -> Weights:
        """The layers of `flat`, whose leading dimensions, if any, stack networks."""
        pieces = iter(flat.split(self._sizes, dim=-1))

        def layer(shape: tuple[int, ...]) -> Layer:
            weight = next(pieces).unflatten(-1, shape)
            bias = next(pieces).unsqueeze(-2) if self.architecture.bias else None
            return weight.mT if len(shape) == 2 else weight, bias

        actor, critic, *encoders = ([layer(shape) for shape in stack] for stack in self._stacks)
        return Weights(actor, critic, encoders, next(pieces, flat[..., :0]))

    def initial_weights(self, seed: int, log_std: float) -> Tensor:
        """Orthogonal weights, with a last actor layer so small that the policy starts unbiased."""
        generator = torch.Generator().manual_seed(seed)
        flat = torch.zeros(self.size)
        weights = self.unpack(flat)
        hidden = math.sqrt(2)
        last_gains = [(weights.actor, 0.01), (weights.critic, 1.0)]
        for stack, last_gain in last_gains + [(stack, hidden) for stack in weights.encoders]:
            for depth, (weight, _) in enumerate(stack, 1):
                gain = last_gain if depth == len(stack) else hidden
                weight.copy_(torch.nn.init.orthogonal_(torch.empty(weight.shape), gain, generator))
        weights.log_std.fill_(log_std)
        return flat

    def features(self, weights: Weights, inputs: Sequence[Tensor]) -> Tensor:
        vector, *images = inputs
        if not images:
            return vector
        return torch.cat(
            [vector, *map(_encode_image, weights.encoders, images, strict=True)], dim=1
        )

    def tower(self, layers: Sequence[Layer], features: Tensor) -> Tensor:
        return mlp(layers, features, TORCH_ACTIVATIONS[self.architecture.activation], torch.matmul)

    def distribution(self, outputs: Tensor, log_std: Tensor) -> Distribution:
        if isinstance(self.actions, Choices):
            return Categorical(self.actions.logits(outputs, None, torch))
        return Gaussian(outputs, log_std)

    def policy(self, flat: Tensor, inputs: Sequence[Tensor]) -> Distribution:
        weights = self.unpack(flat)
        outputs = self.tower(weights.actor, self.features(weights, inputs))
        return self.distribution(outputs, weights.log_std)

    def policy_and_value(
        self, flat: Tensor, inputs: Sequence[Tensor]
    ) -> tuple[Distribution, Tensor]:
        weights = self.unpack(flat)
        features = self.features(weights, inputs)
        policy = self.distribution(self.tower(weights.actor, features), weights.log_std)
        return policy, self.tower(weights.critic, features).squeeze(-1)


def _dense_shapes(widths: Sequence[int]) -> list[tuple[int, ...]]:
    return [(outputs, inputs) for inputs, outputs in pairwise(widths)]


def _encoder_shapes(image_shape: tuple[int, ...]) -> list[tuple[int, ...]]:
    height, width, channels = image_shape
    shapes: list[tuple[int, ...]] = []
    for filters, kernel, stride in CONVOLUTIONS:
        shapes.append((filters, kernel, kernel, channels))
        height, width = (height - kernel) // stride + 1, (width - kernel) // stride + 1
        channels = filters
    return [*shapes, (IMAGE_FEATURES, height * width * channels)]


def _pixels_used(length: int) -> int:
    """Along one side, how many pixels reach the last convolution's output."""
    for _, kernel, stride in CONVOLUTIONS:
        length = (length - kernel) // stride + 1
    for _, kernel, stride in reversed(CONVOLUTIONS):
        length = (length - 1) * stride + kernel
    return length


def _encode_image(layers: Sequence[Layer], pixels: Tensor) -> Tensor:
    # Pixels and filters lie channels-last in memory, which is the fast layout on a CPU.
    (first, first_bias), *convolutions, (weight, bias) = layers
    x = pixels[:, : _pixels_used(pixels.shape[1]), : _pixels_used(pixels.shape[2])].float()
    # The same sums, with each stride's worth of columns seen as channels, which vectorises
    # better than a few colours do. Scaling the filters costs less than scaling every pixel.
    stride = CONVOLUTIONS[0][2]
    x, first = (t.unflatten(2, (-1, stride)).flatten(3) for t in (x, first / 255))
    x = x.permute(0, 3, 1, 2)
    strides = [(stride, 1), *((s, s) for _, _, s in CONVOLUTIONS[1:])]
    for (filters, offset), step in zip([(first, first_bias), *convolutions], strides, strict=True):
        x = functional.conv2d(x, filters.permute(0, 3, 1, 2), offset.squeeze(0), step).relu_()
    return (x.permute(0, 2, 3, 1).flatten(1) @ weight + bias).relu_()
