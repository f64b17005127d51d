# @package _global_
# poem_tuning for car_racing, with the paper's frames and actions. The winners carry these settings
# on. The paper does not fix its network, so both algorithms get the small CNN, and the rollouts
# and reward scaling that are usual with pixels.
defaults:
  - poem_tuning
  - override /env: car_racing
  - _self_

env:
  simulator: envpool
  num_envs: 8
algorithm:
  encoder: small
  hidden: []
  rollout_steps: 128
  batch_size: 256
  epochs: 4
  normalize_rewards: true
