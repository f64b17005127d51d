"""Proximal Policy Optimization with the clipped objective (Schulman et al. 2017)."""

import torch
from torch import Tensor

from rlx.networks.distributions import Distribution
from rlx.policy_gradient.loop import PolicyGradient
from rlx.policy_gradient.minibatches import Batch


def probability_ratio(policy: Distribution, batch: Batch) -> Tensor:
    return torch.exp(policy.log_prob(batch.actions) - batch.old_log_probs)


def clipped_loss(ratio: Tensor, advantages: Tensor, clip: Tensor) -> Tensor:
    """Eq. 7, negated."""
    clipped = ratio.clamp(1 - clip, 1 + clip)
    return -torch.minimum(ratio * advantages, clipped * advantages).mean()


class PPO(PolicyGradient):
    def policy_loss(self, policy: Distribution, batch: Batch) -> Tensor:
        return clipped_loss(probability_ratio(policy, batch), batch.advantages, self.coef.clip)
