"""CPPO: KL-penalty PPO whose β is corrected when the distribution of returns shifts."""

import math
from typing import Any

import torch

from rlx.config import CPPOConfig
from rlx.learner import Episodes
from rlx.policy_gradient.fragments import evaluate_policy_distribution
from rlx.policy_gradient.kl_ppo import KLPPO


def corrected_beta(beta: float, earlier_entropy: float, later_entropy: float) -> float:
    """Eq. 15. Its branches for ξ > 0 and ξ < 0 are both this one ratio."""
    return beta * later_entropy / earlier_entropy


class CPPO(KLPPO):
    Config = CPPOConfig
    config: CPPOConfig
    diagnostics = ("beta", "kl", "fragment_entropy", "divergence", "corrections")

    def setup(self) -> None:
        super().setup()
        # The last whole fragment, then the one being filled.
        self.state.returns = torch.zeros(2 * self.config.fragment_episodes, dtype=torch.float64)
        self.state.held = self.state.corrections = 0
        self.state.entropy = self.state.divergence = math.nan

    def after_update(self, episodes: Episodes) -> dict[str, float]:
        config, state = self.config, self.state
        metrics = super().after_update(episodes)
        returns = state.returns[: state.held].tolist() + episodes.returns.tolist()
        comparisons = evaluate_policy_distribution(
            returns,
            config.fragment_episodes,
            config.divergence_threshold,
            config.kernel,
            config.grid_points,
        )
        for comparison in comparisons:
            state.entropy, state.divergence = comparison.later_entropy, comparison.divergence
            if comparison.changed and abs(comparison.xi) >= config.entropy_threshold:
                entropies = [comparison.earlier_entropy, comparison.later_entropy]
                if config.direction == "prose":  # ξ > 0 asks for smaller steps, so a larger β
                    entropies.reverse()
                beta = float(state.beta)
                self.set_beta(corrected_beta(beta, *entropies))
                state.corrections += float(state.beta) != beta  # not if β's limits undid it
        kept = returns[len(comparisons) * config.fragment_episodes :]
        state.held = len(kept)
        state.returns[: len(kept)] = state.returns.new_tensor(kept)
        return (
            metrics
            | self._counts()
            | {
                "beta": float(state.beta),
                "fragment_entropy": float(state.entropy),
                "divergence": float(state.divergence),
            }
        )

    def summary(self) -> dict[str, Any]:
        return super().summary() | self._counts()

    def _counts(self) -> dict[str, int]:
        return {
            "fragments": self.episodes // self.config.fragment_episodes,
            "corrections": int(self.state.corrections),
        }
