"""Optimisers whose step is tensor operations alone, so that it compiles with the loss."""

from collections.abc import Callable, Sequence
from typing import Any, Protocol

import torch
from torch import Tensor

from rlx.config.base import locate
from rlx.errors import RlxError
from rlx.networks.network import Network

BETA1, BETA2, EPSILON = 0.9, 0.999, 1e-5

type Gradients = Sequence[Tensor | None]  # None where the loss does not reach


class Optimizer(Protocol):
    is_ready: bool  # False until a first, eager step has made its state

    def step(self, gradients: Gradients, shrink: Tensor, lr: Tensor) -> None:
        """Descend along the gradients times `shrink`."""

    def state_dict(self) -> Any: ...

    def load_state_dict(self, state: Any) -> None: ...


def make_optimizer(
    kind: str | Callable[..., Any], tensors: list[Tensor], network: Network
) -> Optimizer:
    if kind == "adam":
        return Adam(tensors)
    if isinstance(kind, str) and "." not in kind and ":" not in kind:
        raise RlxError(
            f"algorithm.optimizer={kind}: it takes adam, or a class such as torch.optim.RMSprop."
        )
    make = locate(kind, "algorithm.optimizer") if isinstance(kind, str) else kind
    return TorchOptimizer(make, tensors, network)


def clipping_factor(gradients: Gradients, max_norm: Tensor) -> Tensor:
    squares = torch.stack([x.square().sum() for x in gradients if x is not None])
    return (max_norm / (squares.sum().sqrt() + 1e-6)).clamp(max=1)


class Adam:
    """It takes the network's weights as one vector, which is quicker than layer by layer."""

    is_ready = True

    def __init__(self, tensors: list[Tensor]) -> None:
        self._tensors = tensors
        self._means, self._squares = ([*map(torch.zeros_like, tensors)] for _ in range(2))
        self._corrections = tensors[0].new_zeros(2)  # 1 − βᵗ for each moment
        self._rates = tensors[0].new_tensor([1 - BETA1, 1 - BETA2])

    def step(self, gradients: Gradients, shrink: Tensor, lr: Tensor) -> None:
        self._corrections += self._rates * (1 - self._corrections)
        first, root = self._corrections[0], self._corrections[1].sqrt()
        # Stacking makes the compiler work these out once, not again for every weight.
        shrink, epsilon, size = torch.stack([shrink, EPSILON * root, lr * root / first]).unbind()
        columns = self._tensors, gradients, self._means, self._squares
        for tensor, gradient, mean, square in zip(*columns, strict=True):
            if gradient is not None:
                gradient = gradient * shrink
                mean += (1 - BETA1) * (gradient - mean)
                square += (1 - BETA2) * (gradient * gradient - square)
                tensor -= size * mean / (square.sqrt() + epsilon)

    def state_dict(self) -> list[Tensor]:
        return [*self._means, *self._squares, self._corrections]

    def load_state_dict(self, state: list[Tensor]) -> None:
        for tensor, saved in zip(self.state_dict(), state, strict=True):
            tensor.copy_(saved)


class TorchOptimizer:
    """One in the style of `torch.optim`. It sees each layer's weights as a tensor of its own."""

    def __init__(self, make: Callable[..., Any], tensors: list[Tensor], network: Network) -> None:
        self._tensors, self._network = tensors, network
        self._copies = [[layer.clone() for layer in self._layers(x, x)] for x in tensors]
        layers = [layer for copies in self._copies for layer in copies]
        try:
            self._optimizer = make(layers, lr=1.0)
        except (TypeError, ValueError) as error:
            raise RlxError(f"The optimiser refused `Class(parameters, lr=...)`: {error}") from None
        self._rates = [group["lr"] for group in self._optimizer.param_groups]  # beside each other
        for group in self._optimizer.param_groups:
            group["lr"] = tensors[0].new_zeros(())
        self.is_ready = False

    def _layers(self, tensor: Tensor, values: Tensor) -> list[Tensor]:
        is_network = tensor is self._network.weights
        layers = self._network.split(values).values() if is_network else [values]
        return [layer for layer in layers if layer.numel()]

    def step(self, gradients: Gradients, shrink: Tensor, lr: Tensor) -> None:
        columns = zip(self._tensors, self._copies, gradients, strict=True)
        reached = [(x, copies, gradient) for x, copies, gradient in columns if gradient is not None]
        for tensor, copies, gradient in reached:
            layers = self._layers(tensor, tensor), self._layers(tensor, gradient * shrink)
            for copy, layer, layer_gradient in zip(copies, *layers, strict=True):
                copy.copy_(layer).grad = layer_gradient
        for group, rate in zip(self._optimizer.param_groups, self._rates, strict=True):
            group["lr"].copy_(rate * lr)
        self._optimizer.step()
        for tensor, copies, _ in reached:
            tensor.copy_(torch.cat([copy.flatten() for copy in copies]).view_as(tensor))
            for copy in copies:
                copy.grad = None
        self.is_ready = True

    def state_dict(self) -> dict[str, Any]:
        return {"optimizer": self._optimizer.state_dict(), "is_ready": self.is_ready}

    def load_state_dict(self, state: dict[str, Any]) -> None:
        self._optimizer.load_state_dict(state["optimizer"])
        for group in self._optimizer.param_groups:
            group["lr"] = group["lr"].to(self._tensors[0].device)
        self.is_ready = state["is_ready"]
