"""Action distributions for a batch of states. Each method gives one number for each state.

They do no argument checks, unlike `torch.distributions`, so they compile.
"""

import math

import torch
from torch import Tensor

_HALF_LOG_TWO_PI = 0.5 * math.log(2 * math.pi)


class Gaussian:
    """Independent normal dimensions, with a spread that does not depend on the state."""

    def __init__(self, mean: Tensor, log_std: Tensor) -> None:
        self.mean, self.log_std = mean, log_std
        self.outputs = mean  # what the actor gave

    def log_prob(self, actions: Tensor) -> Tensor:
        z = (actions - self.mean) * torch.exp(-self.log_std)
        return (-0.5 * z * z - self.log_std - _HALF_LOG_TWO_PI).sum(-1)

    def entropy(self) -> Tensor:
        return (self.log_std + 0.5 + _HALF_LOG_TWO_PI).sum().expand(len(self.mean))

    def kl(self, other: Distribution) -> Tensor:
        """KL(self ‖ other)."""
        assert isinstance(other, Gaussian)
        log_ratio = self.log_std - other.log_std
        z = (self.mean - other.mean) * torch.exp(-other.log_std)
        return (0.5 * (z * z + torch.expm1(2 * log_ratio)) - log_ratio).sum(-1)


class Categorical:
    """Independent choices, from logits (n, components, choices)."""

    def __init__(self, logits: Tensor) -> None:
        self.log_probs = logits.log_softmax(-1)
        self.outputs = logits.flatten(1)

    def log_prob(self, actions: Tensor) -> Tensor:
        choices = torch.arange(self.log_probs.shape[-1], device=actions.device)
        return (self.log_probs * (actions.unsqueeze(-1) == choices)).sum((-2, -1))

    def entropy(self) -> Tensor:
        return -(self.log_probs.exp() * self.log_probs).sum((-2, -1))

    def kl(self, other: Distribution) -> Tensor:
        """KL(self ‖ other), from log-probabilities, so that it is finite when one underflows."""
        assert isinstance(other, Categorical)
        return (self.log_probs.exp() * (self.log_probs - other.log_probs)).sum((-2, -1))


Distribution = Gaussian | Categorical
