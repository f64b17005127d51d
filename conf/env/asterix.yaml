defaults:
  - /schema/env@_here_
  - _self_

name: asterix
# The old v0 rules: 2 to 4 frames a step, sticky actions, the minimal action set.
id: ale_py:Asterix-v0
kwargs:
  obs_type: grayscale
max_episode_steps: 10_000
wrappers:
  - {_target_: rlx.envs.wrappers.GreyFrames, size: 84}
  - {_target_: gymnasium.wrappers.FrameStackObservation, stack_size: 4}
default_steps: 1_000_000
