"""PPO on V-trace targets (Espeholt et al. 2018), which allow for the policy having moved."""

from rlx.config import PPOConfig
from rlx.policy_gradient.advantages import discounted_sums
from rlx.policy_gradient.ppo import PPO


class VTraceConfig(PPOConfig):
    rho_limit: float = 1.0
    trace_limit: float = 1.0


class VTrace(PPO):
    Config = VTraceConfig

    def update(self, rollout):
        for _ in range(self.config.epochs):
            if not self.main_step.run(self.targets(rollout)):  # `stop_kl` was reached
                break

    def targets(self, rollout):
        now, coef = self.revalued(rollout), self.coef
        ratio = (now.log_probs - now.old_log_probs).exp()
        errors = now.rewards + coef.gamma * now.next_values - now.values
        carried = coef.gamma * coef.gae_lambda * ~now.ended
        corrections = discounted_sums(
            ratio.minimum(coef.rho_limit) * errors, ratio.minimum(coef.trace_limit) * carried
        )
        following = corrections.roll(-1, 0)
        following[-1] = 0
        # PPO's own ratio weighs each action, so the advantage leaves out its ρ.
        advantages = errors + carried * following
        return now.replace(advantages=advantages, returns=now.values + corrections)
