defaults:
  - gym
  - _self_

name: grid_world
id: grid_world:GridWorld-v0
kwargs:
  size: 5
wrappers:
  - _target_: gymnasium.wrappers.FrameStackObservation
    stack_size: 2
default_steps: 50_000
