# @package _global_
# What the studies of the default recipe share. Each adds its envs and a dimension of its own.
defaults:
  - override /recipe: plain
  - override /tuning: ppo

steps: 100_000
algorithm:
  rollout_steps: 1024
  lr_schedule: linear
  normalize_observations: true
  normalize_rewards: true
tuning:
  scope: suite
  trials: 10
  seeds: 1
  retest: 2
  retest_seeds: 1
  space:
    algorithm.lr: tag(log, interval(3e-4, 2e-3))
    algorithm.gamma: choice(0.98, 0.99, 0.995)
    algorithm.gae_lambda: interval(0.85, 0.97)
    algorithm.clip: null
    algorithm.entropy_coef: null
    algorithm.epochs: null
