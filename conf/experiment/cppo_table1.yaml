# @package _global_
# The runs behind the CPPO paper's Table 1 and Figs. 3 to 5, on the RAM games. The paper gives no
# settings, so these are ours. On space_invaders_ram its runs last 1,000 episodes.
defaults:
  - override /env: alien_ram
  - override /recipe: plain
  - override /seeds: ten
  - _self_

episodes: 1200
env:
  num_envs: 8
algorithm:
  rollout_steps: 128
  batch_size: 256
  epochs: 4
  lr: 1.0e-3
  lr_schedule: linear
  entropy_coef: 0.01
  normalize_observations: true
  normalize_rewards: true
  hidden: [128, 128]
eval:
  episodes: 5
hydra:
  sweeper:
    params:
      algorithm: ppo,kl_ppo,cppo
