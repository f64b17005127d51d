env:
  num_envs: 8
  workers: auto
  action_repeat: 4
  simulator: auto
  wrappers:
    - {_target_: rlx.envs.wrappers.GreyFrames, size: 64}
    - {_target_: gymnasium.wrappers.FrameStackObservation, stack_size: 3}
algorithm:
  rollout_steps: 128
  batch_size: 128
  epochs: 6
  lr: 3e-4
  lr_schedule: linear
  normalize_rewards: true
  gamma: 0.998  # with a shorter horizon, speed is worth more than staying on the track
  gae_lambda: 0.95
  action_powers: [2, 3, 3]  # steering, gas and brake: most driving needs little of each
  action_init: [0, 0.216, 0.047]
  log_std_init: -1.0
  log_std_final: -2.0
  hidden: []
