# @package _global_
# cppo_table1 for asterix and enduro. The paper fixes neither network nor settings, so all three
# algorithms get those that were best for clipped PPO alone on Asterix, on seed 100. With the usual
# ones (84 pixels, lr 2.5e-4, gamma 0.99), none of the three leaves a random policy's score.
defaults:
  - cppo_table1
  - override /env: asterix
  - override /seeds: three
  - _self_

env:
  simulator: gymnasium  # the paper's -v0 rules
  wrappers:
    - {_target_: rlx.envs.wrappers.EndOnLifeLoss}  # episodes and returns are still whole games
    - {_target_: rlx.envs.wrappers.GreyFrames, size: 64}
    - {_target_: gymnasium.wrappers.FrameStackObservation, stack_size: 4}
algorithm:
  rollout_steps: 64
  epochs: 3
  lr: 2.0e-3
  gamma: 0.95
  gae_lambda: 0.85
  encoder: small
  hidden: []
