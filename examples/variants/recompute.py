"""PPO whose advantages follow the critic from epoch to epoch (Andrychowicz et al. 2021)."""

from rlx.policy_gradient.ppo import PPO


class Recompute(PPO):
    def update(self, rollout):
        for epoch in range(self.config.epochs):
            batch = self.targets(self.revalued(rollout) if epoch else rollout)
            if not self.main_step.run(batch):  # `stop_kl` was reached
                break
