defaults:
  - ppo
  - _self_

name: dual_clip
learner: dual_clip.DualClip
