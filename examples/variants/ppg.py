"""Phasic Policy Gradient (Cobbe et al. 2021).

After every few updates, a second phase teaches the actor's hidden layers to predict the returns
of those rollouts, while a KL term holds its policy in place.
"""

import torch
from torch import nn

from rlx.config import PPOConfig
from rlx.policy_gradient.ppo import PPO


class PPGConfig(PPOConfig):
    phase_updates: int = 8
    auxiliary_epochs: int = 6
    clone_coef: float = 1.0


class Replay(list):
    """With these two methods, it is saved in checkpoints."""

    def state_dict(self):
        return list(self)

    def load_state_dict(self, state):
        self[:] = state


class PPG(PPO):
    Config = PPGConfig
    diagnostics = ("auxiliary_value_loss", "auxiliary_kl")

    def setup(self):
        self.value_head = nn.Linear(self.network.model.actor[-1].in_features, 1)
        self.second_phase = self.make_step(self.auxiliary, self.network, self.value_head)
        self.replay = Replay()
        self.state.anchor = self.weights

    def auxiliary(self, weights, batch):
        def actor_features(model):
            features, _ = model.features(batch.inputs)
            return model.actor[:-1](features)

        policy, values = self.network.policy_and_value(weights, batch.inputs)
        guesses = self.value_head(self.network.apply(weights, actor_features)).squeeze(1)
        value_loss = (guesses - batch.returns).square().mean() / 2
        critic_loss = (values - batch.returns).square().mean() / 2
        kl = self.network.policy(self.state.anchor, batch.inputs).kl(policy).mean()
        loss = value_loss + critic_loss + self.coef.clone_coef * kl
        return {"loss": loss, "value_loss": value_loss, "kl": kl}

    def update(self, rollout):
        batch = self.targets(rollout)
        self.main_step.run(batch, self.config.epochs)
        names = [name for name in batch.tensors() if name.startswith(("inputs.", "returns"))]
        # Copies, since the next rollout overwrites this one.
        self.replay.append({name: batch.tensors()[name].cpu().clone() for name in names})
        if len(self.replay) == self.config.phase_updates:
            joined = {
                name: torch.cat([kept[name] for kept in self.replay], 1).to(self.device)
                for name in names
            }
            self.state.anchor = self.weights
            self.second_phase.run(batch.with_tensors(joined), self.config.auxiliary_epochs)
            self.replay.clear()
