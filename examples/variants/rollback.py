"""PPO with rollback: past the clip, the objective slopes back down."""

import torch
from torch import Tensor

from rlx.config import PPOConfig
from rlx.networks.distributions import Distribution
from rlx.policy_gradient.minibatches import Batch
from rlx.policy_gradient.ppo import PPO, probability_ratio


class RollbackConfig(PPOConfig):
    slope: float = 0.3


class Rollback(PPO):
    Config = RollbackConfig

    def policy_loss(self, policy: Distribution, batch: Batch) -> Tensor:
        ratio = probability_ratio(policy, batch)
        clipped = ratio.clamp(1 - self.coef.clip, 1 + self.coef.clip)
        rolled_back = clipped - self.coef.slope * (ratio - clipped)
        return -torch.minimum(ratio * batch.advantages, rolled_back * batch.advantages).mean()
