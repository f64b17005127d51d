defaults:
  - ppo
  - _self_

name: recompute
learner: recompute.Recompute
