"""Action distributions for a batch of states. They check no arguments, and so they compile.

They are over *samples*: continuous dimensions run from −1 to 1 across the env's bounds, and a
discrete component is the index of its choice.
"""

import math
from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import ClassVar, Self, override

import torch
from torch import Tensor
from torch.nn import functional

_HALF_LOG_TWO_PI = 0.5 * math.log(2 * math.pi)


class Distribution(ABC):
    """One over continuous actions is built as `Class(outputs, log_std)`."""

    outputs_each: ClassVar[int] = 1  # how many of the actor's outputs each dimension takes
    has_log_std: ClassVar[bool] = False  # whether it is given learned weights, one a dimension

    @abstractmethod
    def log_prob(self, actions: Tensor) -> Tensor:
        """One number for each state, as `entropy` and `kl` give."""

    @abstractmethod
    def entropy(self) -> Tensor: ...

    @abstractmethod
    def kl(self, other: Self) -> Tensor:
        """KL(self ‖ other)."""

    @abstractmethod
    def sample(self, noise: Tensor) -> Tensor:
        """`noise` is standard normal, and correlated over time if the settings say so."""

    @abstractmethod
    def mode(self) -> Tensor:
        """The action that evaluation takes."""


class Gaussian(Distribution):
    """Independent normal dimensions, with a deviation that does not depend on the state."""

    has_log_std = True

    def __init__(self, mean: Tensor, log_std: Tensor) -> None:
        self.mean, self.log_std = mean, log_std

    @override
    def log_prob(self, actions: Tensor) -> Tensor:
        z = (actions - self.mean) * torch.exp(-self.log_std)
        return (-0.5 * z * z - self.log_std - _HALF_LOG_TWO_PI).sum(-1)

    @override
    def entropy(self) -> Tensor:
        return (self.log_std + 0.5 + _HALF_LOG_TWO_PI).sum(-1).expand(self.mean.shape[:-1])

    @override
    def kl(self, other: Self) -> Tensor:
        log_ratio = self.log_std - other.log_std
        z = (self.mean - other.mean) * torch.exp(-other.log_std)
        return (0.5 * (z * z + torch.expm1(2 * log_ratio)) - log_ratio).sum(-1)

    @override
    def sample(self, noise: Tensor) -> Tensor:
        return self.mean + noise * self.log_std.exp()

    @override
    def mode(self) -> Tensor:
        return self.mean


class Beta(Distribution):
    """Independent dimensions that never leave their bounds (Chou et al. 2017)."""

    outputs_each = 2
    EDGE = 1e-6  # keeps a sample's logarithms finite

    def __init__(self, outputs: Tensor, log_std: Tensor) -> None:
        # Above 1, each density has one peak.
        self.alpha, self.beta = (1 + functional.softplus(outputs)).chunk(2, -1)

    @override
    def log_prob(self, actions: Tensor) -> Tensor:
        share = ((actions + 1) / 2).clamp(self.EDGE, 1 - self.EDGE)
        return self._log_density(share.log(), (-share).log1p())

    @override
    def entropy(self) -> Tensor:
        return -self._log_density(*self._mean_logs())

    @override
    def kl(self, other: Self) -> Tensor:
        logs = self._mean_logs()
        return self._log_density(*logs) - other._log_density(*logs)

    @override
    def sample(self, noise: Tensor) -> Tensor:
        up, down = torch._standard_gamma(torch.stack([self.alpha, self.beta]))
        return (up - down) / (up + down)

    @override
    def mode(self) -> Tensor:
        """The mean, which unlike the peak moves smoothly while the density is flat."""
        return (self.alpha - self.beta) / (self.alpha + self.beta)

    def _mean_logs(self) -> tuple[Tensor, Tensor]:
        whole = (self.alpha + self.beta).digamma()
        return self.alpha.digamma() - whole, self.beta.digamma() - whole

    def _log_density(self, log_share: Tensor, log_rest: Tensor) -> Tensor:
        alpha, beta = self.alpha, self.beta
        scale = (alpha + beta).lgamma() - alpha.lgamma() - beta.lgamma() - math.log(2)
        return ((alpha - 1) * log_share + (beta - 1) * log_rest + scale).sum(-1)


class Categorical(Distribution):
    """Independent choices, from logits (n, components, choices)."""

    def __init__(self, logits: Tensor) -> None:
        self.logits, self.log_probs = logits, logits.log_softmax(-1)

    @override
    def log_prob(self, actions: Tensor) -> Tensor:
        choices = torch.arange(self.logits.shape[-1], device=actions.device)
        return (self.log_probs * (actions.unsqueeze(-1) == choices)).sum((-2, -1))

    @override
    def entropy(self) -> Tensor:
        return -(self.log_probs.exp() * self.log_probs).sum((-2, -1))

    @override
    def kl(self, other: Self) -> Tensor:
        """From log-probabilities, so that it is finite when one underflows."""
        return (self.log_probs.exp() * (self.log_probs - other.log_probs)).sum((-2, -1))

    @override
    def sample(self, noise: Tensor) -> Tensor:
        """This one's `noise` is Gumbel's: the largest sum is a draw from the softmax."""
        return (self.logits + noise.view_as(self.logits)).argmax(-1)

    @override
    def mode(self) -> Tensor:
        return self.logits.argmax(-1)


class Joint(Distribution):
    """The independent parts of a Dict or Tuple, whose columns lie side by side."""

    def __init__(
        self, parts: Sequence[Distribution], components: list[int], noises: list[int]
    ) -> None:
        self.parts, self._components, self._noises = parts, components, noises

    @override
    def log_prob(self, actions: Tensor) -> Tensor:
        pairs = zip(self.parts, actions.split(self._components, -1), strict=True)
        return torch.stack([part.log_prob(own) for part, own in pairs]).sum(0)

    @override
    def entropy(self) -> Tensor:
        return torch.stack([part.entropy() for part in self.parts]).sum(0)

    @override
    def kl(self, other: Self) -> Tensor:
        pairs = zip(self.parts, other.parts, strict=True)
        return torch.stack([ours.kl(theirs) for ours, theirs in pairs]).sum(0)

    @override
    def sample(self, noise: Tensor) -> Tensor:
        pairs = zip(self.parts, noise.split(self._noises, -1), strict=True)
        return torch.cat([part.sample(own).float() for part, own in pairs], -1)

    @override
    def mode(self) -> Tensor:
        return torch.cat([part.mode().float() for part in self.parts], -1)
