"""Robust Policy Optimization (Rahman and Xue 2022): training sees a jittered mean action."""

from typing import Annotated

import torch

from rlx.config import PPOConfig
from rlx.config.search import Search
from rlx.errors import RlxError
from rlx.networks.distributions import Gaussian
from rlx.policy_gradient.ppo import PPO


class RPOConfig(PPOConfig):
    alpha: Annotated[float, Search("tag(log, interval(0.01, 0.5))")] = 0.1


class RPO(PPO):
    Config = RPOConfig

    def policy_loss(self, policy, batch):
        if not isinstance(policy, Gaussian):
            raise RlxError("RPO needs continuous actions and a Gaussian policy.")
        jitter = self.coef.alpha * (2 * torch.rand_like(policy.mean) - 1)
        return super().policy_loss(Gaussian(policy.mean + jitter, policy.log_std), batch)
