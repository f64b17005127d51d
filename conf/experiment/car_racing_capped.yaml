# @package _global_
# CarRacing with a speed cap, which scores far more than the whole range of actions does.
defaults:
  - override /env: car_racing
  - _self_

env:
  wrappers:
    # Steering, gas and brake. The wheels turn no further than 0.4. A dragging brake caps the speed
    # near 55, where a lap still fits the time limit.
    - {_target_: rlx.envs.wrappers.NarrowActions, low: [-0.4, 0.1, 0.042], high: [0.4, 0.3, 0.08]}
    - {_target_: rlx.envs.wrappers.GreyFrames, size: 52}
    - {_target_: gymnasium.wrappers.FrameStackObservation, stack_size: 3}
algorithm:
  rollout_steps: 64
  epochs: 4
  gamma: 0.98
  gae_lambda: 0.93
  action_powers: []
  action_init: [0, 0.28, 0.046]
  log_std_init: -0.8
  log_std_final: -1.8
