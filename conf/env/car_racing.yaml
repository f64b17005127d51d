defaults:
  - /schema/env@_here_
  - _self_

name: car_racing
id: CarRacing-v3
wrappers:
  - {_target_: rlx.envs.wrappers.GreyFrames, size: 96}
  - {_target_: gymnasium.wrappers.FrameStackObservation, stack_size: 4}
default_steps: 500_000
