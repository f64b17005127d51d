"""Dual-clip PPO (Ye et al. 2020): a bad action that became far more likely has a bounded loss."""

from typing import Annotated

import torch
from pydantic import Field

from rlx.config import PPOConfig
from rlx.config.search import Search
from rlx.policy_gradient.ppo import PPO, probability_ratio


class DualClipConfig(PPOConfig):
    dual_clip: Annotated[float, Field(gt=1), Search("interval(1.5, 5)")] = 3.0


class DualClip(PPO):
    Config = DualClipConfig

    def policy_loss(self, policy, batch):
        ratio, advantages = probability_ratio(policy, batch), batch.advantages
        clipped = ratio.clamp(1 - self.coef.clip, 1 + self.coef.clip)
        gain = torch.minimum(ratio * advantages, clipped * advantages)
        floored = gain.maximum(self.coef.dual_clip * advantages)
        return -torch.where(advantages < 0, floored, gain).mean()
