env:
  num_envs: 8
  workers: auto
  action_repeat: 4
  simulator: auto
  wrappers:
    # Steering, gas and brake. Most driving needs little of each.
    - {_target_: rlx.envs.wrappers.CurvedActions, powers: [2, 3, 3]}
    - {_target_: rlx.envs.wrappers.GreyFrames, size: 52}
    - {_target_: gymnasium.wrappers.FrameStackObservation, stack_size: 3}
algorithm:
  rollout_steps: 64
  batch_size: 128
  epochs: 6
  lr: 3e-4
  lr_schedule: linear
  normalize_rewards: true
  gamma: 0.99
  gae_lambda: 0.9
  action_init: [0, 0.6, 0.36]
  log_std_init: -1.0
  log_std_final: -2.0
  hidden: []
