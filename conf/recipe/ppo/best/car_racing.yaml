env:
  num_envs: 8
  workers: auto
  action_repeat: 4
  simulator: auto
  wrappers:
    # Steering, gas and brake. The wheels turn no further than 0.4. A dragging brake caps the speed
    # near 55, where a lap still fits the time limit; a free policy speeds up until it spins out.
    - {_target_: rlx.envs.wrappers.NarrowActions, low: [-0.4, 0.1, 0.042], high: [0.4, 0.3, 0.08]}
    - {_target_: rlx.envs.wrappers.GreyFrames, size: 52}
    - {_target_: gymnasium.wrappers.FrameStackObservation, stack_size: 3}
algorithm:
  rollout_steps: 64
  batch_size: 128
  epochs: 4
  lr: 3e-4
  lr_schedule: linear
  normalize_rewards: true
  gamma: 0.98
  gae_lambda: 0.93
  action_init: [0, 0.28, 0.046]
  log_std_init: -0.8
  log_std_final: -1.8
  hidden: []
