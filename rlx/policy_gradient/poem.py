"""POEM: PPO with evolutionary mutations (Czworkowski, Hornish and Yasin), after its Section 3."""

import math
from typing import Any

import torch
from torch import Tensor

from rlx import seeding
from rlx.config import POEMConfig
from rlx.learner import Episodes
from rlx.networks.distributions import Distribution
from rlx.policy_gradient.minibatches import Batch
from rlx.policy_gradient.ppo import PPO


def mutation_scale(divergence: float, delta: float, sigma_min: float, sigma_max: float) -> float:
    """Algorithm 1, line 11: the closer the policy is to its average, the larger the mutation."""
    sigma = sigma_min + (sigma_max - sigma_min) * (delta - divergence) / delta
    return min(max(sigma, sigma_min), sigma_max)


class POEM(PPO):
    Config = POEMConfig
    config: POEMConfig
    diagnostics = ("kl_to_average", "sigma", "mutations_tried", "mutations_accepted")

    def setup(self) -> None:
        self.state.average = self.weights
        self.state.divergence = 0.0
        self.state.tried = self.state.accepted = 0
        self._candidate, self._loss = self.weights.clone(), self.weights.new_zeros(())
        self._score = self.compile(self._score_candidate)
        self._generator: torch.Generator | None = None
        self._divergences: list[float] = []  # of the update in progress, as are the sigmas
        self._sigmas: list[float] = []

    def divergence(self, policy: Distribution, batch: Batch) -> Tensor:
        """KL(π ‖ π̂), where π̂ is the policy with the averaged weights."""
        average = self.network.policy(self.state.average, batch.inputs)
        if self.config.kl_estimate == "sampled":  # Algorithm 1, line 9
            return (policy.log_prob(batch.actions) - average.log_prob(batch.actions)).mean()
        return policy.kl(average).mean()

    def policy_loss(self, policy: Distribution, batch: Batch) -> Tensor:
        divergence = self.divergence(policy, batch)
        if self.config.diversity_limit:
            divergence = divergence.clamp(max=self.coef.diversity_limit)
        return super().policy_loss(policy, batch) - self.coef.diversity_coef * divergence

    def gradient_step(self) -> None:
        super().gradient_step()
        with torch.no_grad():
            batch = self.minibatch()
            policy = self.network.policy(self.weights, batch.inputs)
            self.state.divergence = self.divergence(policy, batch)

    def after_step(self) -> None:
        config, divergence = self.config, self.state.divergence.item()
        self._divergences.append(divergence)
        # An estimate can fall below zero, and δ = 0 must still mean "never".
        if max(divergence, 0) < config.delta:
            self.mutate(
                mutation_scale(divergence, config.delta, config.sigma_min, config.sigma_max)
            )
        self.state.average.lerp_(self.weights, 1 - config.ema_decay)

    def mutate(self, sigma: float) -> None:
        """Keep the best candidate only if it lowers the loss on this same minibatch."""
        if self._generator is None:
            (seed,) = seeding.training_seeds(self.run.seed, "mutation", 1, int(self.state.tried))
            self._generator = torch.Generator(self.device).manual_seed(seed)
        candidate, best = self._candidate.copy_(self.weights), None
        self._score()
        lowest = self._loss.item()
        for _ in range(self.config.candidates):
            candidate.normal_(0, sigma, generator=self._generator).add_(self.weights)
            self._score()
            if (loss := self._loss.item()) < lowest:
                best, lowest = candidate.clone(), loss
        self.state.tried.add_(1)
        self._sigmas.append(sigma)
        if best is not None:
            self.state.accepted.add_(1)
            self.weights.copy_(best)

    @torch.no_grad()
    def _score_candidate(self) -> None:
        term = "loss" if self.config.score == "total" else "policy_loss"  # the latter: line 13
        self._loss.copy_(self.loss_terms(self._candidate, self.minibatch())[term])

    def after_update(self, episodes: Episodes) -> dict[str, float]:
        divergences, sigmas = self._divergences, self._sigmas
        self._divergences, self._sigmas, self._generator = [], [], None
        return {
            "kl_to_average": sum(divergences) / len(divergences),
            "sigma": sum(sigmas) / len(sigmas) if sigmas else math.nan,
            **self._counts(),
        }

    def summary(self) -> dict[str, Any]:
        return super().summary() | self._counts()

    def _counts(self) -> dict[str, int]:
        return {
            "mutations_tried": int(self.state.tried),
            "mutations_accepted": int(self.state.accepted),
        }


class DetachedPOEM(POEM):
    """The authors' code passes no gradient through the bonus, which then only judges mutations."""

    def divergence(self, policy: Distribution, batch: Batch) -> Tensor:
        return super().divergence(policy, batch).detach()
