"""Simple Policy Optimization (Xie et al. 2025): a quadratic penalty in place of the clip."""

from typing import Annotated

from rlx.config import PPOConfig
from rlx.config.search import Search
from rlx.policy_gradient.ppo import PPO, probability_ratio


class SPOConfig(PPOConfig):
    epsilon: Annotated[float, Search("interval(0.05, 0.5)")] = 0.2


class SPO(PPO):
    Config = SPOConfig

    def policy_loss(self, policy, batch):
        ratio, advantages = probability_ratio(policy, batch), batch.advantages
        penalty = advantages.abs() * (ratio - 1) ** 2 / (2 * self.coef.epsilon)
        return (penalty - ratio * advantages).mean()
