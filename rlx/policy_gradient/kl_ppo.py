"""PPO with an adaptive KL penalty in place of clipping (Schulman et al. 2017, Section 4)."""

from typing import ClassVar

from torch import Tensor

from rlx.config import KLPPOConfig
from rlx.learner import Episodes
from rlx.networks.distributions import Distribution
from rlx.policy_gradient.loop import PolicyGradient
from rlx.policy_gradient.minibatches import Batch
from rlx.policy_gradient.ppo import probability_ratio


def adapted_beta(beta: float, kl: float, target: float) -> float:
    if kl < target / 1.5:
        return beta / 2
    return beta * 2 if kl > target * 1.5 else beta


class KLPPO(PolicyGradient):
    Config = KLPPOConfig
    config: KLPPOConfig
    diagnostics: ClassVar[tuple[str, ...]] = ("beta", "kl")

    def setup(self) -> None:
        self.state.beta = self.config.beta_init

    def policy_loss(self, policy: Distribution, batch: Batch) -> Tensor:
        """The CPPO paper's Eq. 12, negated."""
        gain = probability_ratio(policy, batch) * batch.advantages
        return (self.state.beta * batch.old_policy.kl(policy) - gain).mean()

    def after_update(self, episodes: Episodes) -> dict[str, float]:
        def divergence(batch: Batch) -> Tensor:
            return batch.old_policy.kl(self.network.policy(self.weights, batch.inputs))

        kl = float(self.over_rows(self.main_step.minibatches.stored, divergence).mean())
        self.set_beta(adapted_beta(float(self.state.beta), kl, self.config.kl_target))
        return {"kl": kl, "beta": float(self.state.beta)}

    def set_beta(self, beta: float) -> None:
        self.state.beta = min(max(beta, self.config.beta_min), self.config.beta_max)
