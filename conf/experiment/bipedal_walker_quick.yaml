# @package _global_
# A walker that is steady in under half the recipe's steps, with a less thrifty gait.
defaults:
  - override /env: bipedal_walker
  - _self_

env:
  default_steps: 1_500_000
  num_envs: 16
  action_repeat: 2
algorithm:
  batch_size: 64
  epochs: 10
  lr: 6.0e-4
  hidden: [64, 64]
  log_std_init: -0.7
  action_powers: []
