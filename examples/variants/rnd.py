"""Random Network Distillation (Burda et al. 2019): a bonus for states that are hard to predict.

The bonus is added to the reward, so one critic values both. It reads vector observations.
"""

from typing import Annotated

from torch import nn

from rlx.config import PPOConfig
from rlx.config.search import Search
from rlx.errors import RlxError
from rlx.policy_gradient.ppo import PPO

FEATURES = 64


class RNDConfig(PPOConfig):
    bonus_coef: Annotated[float, Search("tag(log, interval(0.001, 1))")] = 0.1
    predictor_lr: float = 1e-3


def embedding(inputs):
    return nn.Sequential(nn.Linear(inputs, FEATURES), nn.ReLU(), nn.Linear(FEATURES, FEATURES))


class RND(PPO):
    Config = RNDConfig
    diagnostics = ("novelty", "predictor_loss")

    def setup(self):
        size = self.network.observations.vector_size
        if not size:
            raise RlxError("This RND needs observations with a vector part.")
        self.target = embedding(size).requires_grad_(False)
        self.predictor = embedding(size)
        self.distill = self.make_step(
            self.predictor_loss, self.predictor, lr=self.coef.predictor_lr
        )
        self.state.novelty = self.state.usual_novelty = 0.0

    def novelty(self, batch):
        vectors = batch.inputs.vectors
        return (self.predictor(vectors) - self.target(vectors)).square().mean(1)

    def predictor_loss(self, weights, batch):
        return self.novelty(batch).mean()

    def update(self, rollout):
        reached = rollout.replace(inputs=rollout.next_inputs)
        novelty, state = self.over_rows(reached, self.novelty), self.state
        state.novelty = novelty.mean()
        # The error shrinks as the predictor learns, so the bonus is relative to its recent size.
        state.usual_novelty.lerp_(state.novelty, 0.5 if self.updates else 1.0)
        bonus = self.coef.bonus_coef * novelty / (state.usual_novelty + 1e-12)
        super().update(rollout.replace(rewards=rollout.rewards + bonus))
        self.distill.run(reached)

    def after_update(self, episodes):
        return {"novelty": float(self.state.novelty)}
