"""A model and its action distribution, as a function of one flat weight vector.

A flat vector makes Adam, a moving average, a mutation and a whole population plain arithmetic.
"""

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor, nn

from rlx.envs.actions import Actions
from rlx.envs.observations import Observations
from rlx.errors import RlxError
from rlx.networks.distributions import Distribution
from rlx.networks.heads import Head
from rlx.networks.inputs import Inputs
from rlx.networks.models import ActorCritic, Architecture, Forward, OwnModel, blank_inputs

__all__ = ["Architecture", "Network"]

# They act differently on a rollout's step and on a minibatch, which falsifies PPO's ratio.
_BATCH_DEPENDENT = (nn.modules.batchnorm._BatchNorm, nn.modules.dropout._DropoutNd)


class _Caller(nn.Module):
    """Lets `functional_call`, which knows only `forward`, run any function of a model."""

    def __init__(self, model: nn.Module) -> None:
        super().__init__()
        self.model = model

    def forward(self, function: Callable[[nn.Module], Any]) -> Any:
        return function(self.model)


class Network:
    """`model`'s trained parameters are views of `weights`, which ends with the log deviations."""

    def __init__(
        self,
        observations: Observations,
        actions: Actions,
        architecture: Architecture,
        seed: int = 0,
        device: torch.device | str = "cpu",
    ) -> None:
        self.observations, self.actions, self.architecture = observations, actions, architecture
        self.head = Head(actions, architecture.distribution, not architecture.actor_only)
        with torch.random.fork_rng([]):
            torch.default_generator.manual_seed(seed)
            self.model = self._build()
        self._caller = _Caller(self.model).to(device)
        self.state_size: int = self.model.state_size
        trained = {name: p for name, p in self.model.named_parameters() if p.requires_grad}
        self._shapes = {name: parameter.shape for name, parameter in trained.items()}
        log_std = torch.zeros(self.head.log_stds, device=device)
        pieces = [*(parameter.detach().flatten() for parameter in trained.values()), log_std]
        self._sizes = list(map(len, pieces))
        self.weights = torch.cat(pieces)
        self.size = len(self.weights)
        for parameter, view in zip(
            trained.values(), self.split(self.weights).values(), strict=False
        ):
            parameter.data = view
        self.scheduled_log_std: Tensor | None = None  # if set, it stands in for the learned one

    def _build(self) -> ActorCritic | OwnModel:
        design, outputs = self.architecture, self.head.outputs
        model = (
            OwnModel(self.observations, outputs, design.model)
            if design.model
            else ActorCritic(self.observations, outputs, design)
        )
        for layer in model.modules():
            if isinstance(layer, _BATCH_DEPENDENT) and layer.training and vars(layer).get("p", 1):
                raise RlxError(
                    f"The model has a {type(layer).__name__} layer, so the policy that is trained "
                    "would not be the one that acted. Use LayerNorm, or call the layer's `eval()`."
                )
        if design.model:  # which gives lazy layers their sizes, and finds a wrong shape now
            with torch.no_grad():
                model(blank_inputs(self.observations, 0, model.state_size), True)
        return model

    @torch.no_grad()
    def initialize(self, seed: int, log_std: float) -> None:
        """A user's modules keep the weights that they gave themselves."""
        if isinstance(self.model, ActorCritic):
            self.model.initialize(torch.Generator().manual_seed(seed))
        self.log_std(self.weights).fill_(log_std)

    def split(self, weights: Tensor) -> dict[str, Tensor]:
        """Views of a weight vector, under the model's names for its parameters, and `log_std`."""
        *pieces, log_std = weights.split(self._sizes)
        pairs = zip(self._shapes.items(), pieces, strict=True)
        return {name: piece.view(shape) for (name, shape), piece in pairs} | {"log_std": log_std}

    def untrained(self) -> dict[str, Tensor]:
        """The model's buffers and frozen parameters."""
        tensors = (*self.model.named_parameters(), *self.model.named_buffers())
        return {name: tensor.detach() for name, tensor in tensors if name not in self._shapes}

    def load(self, weights: Tensor, untrained: dict[str, Tensor]) -> None:
        live = self.untrained()
        if weights.shape != self.weights.shape or live.keys() != untrained.keys():
            raise RlxError(
                f"The stored policy has {len(weights):,} weights and the buffers {[*untrained]}, "
                f"but its model now has {self.size:,} and {[*live]}. Put back the model's code."
            )
        self.weights.copy_(weights)
        for name, tensor in live.items():
            tensor.copy_(untrained[name])

    def forward(
        self, weights: Tensor, inputs: Inputs, with_values: bool = True
    ) -> tuple[Forward, Tensor]:
        """The one forward pass, for acting, training and export. Also gives the log deviations."""
        if weights is self.weights and not torch.is_grad_enabled():
            return self.model(inputs, with_values), self.log_std(weights)
        results, log_std = self._apply(weights, lambda model: model(inputs, with_values))
        return results, log_std if self.scheduled_log_std is None else self.scheduled_log_std

    def apply[T](self, weights: Tensor, function: Callable[[Any], T]) -> T:
        """`function(model)`, with `weights` as the model's parameters."""
        return self._apply(weights, function)[0]

    def _apply[T](self, weights: Tensor, function: Callable[[Any], T]) -> tuple[T, Tensor]:
        # One split for all, whose gradient is then one concatenation.
        views = self.split(weights)
        log_std = views.pop("log_std")
        parameters = {f"model.{name}": view for name, view in views.items()}
        return torch.func.functional_call(self._caller, parameters, (function,)), log_std

    def log_std(self, weights: Tensor) -> Tensor:
        return weights[self.size - self._sizes[-1] :]

    def policy(self, weights: Tensor, inputs: Inputs) -> Distribution:
        (outputs, _, _), log_std = self.forward(weights, inputs, with_values=False)
        return self.head(outputs, log_std, inputs.masks)

    def policy_and_value(self, weights: Tensor, inputs: Inputs) -> tuple[Distribution, Tensor]:
        (outputs, values, _), log_std = self.forward(weights, inputs)
        return self.head(outputs, log_std, inputs.masks), values
