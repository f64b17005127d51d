env:
  num_envs: 8
  workers: auto
  action_repeat: 4
  simulator: auto
  wrappers:
    - {_target_: rlx.envs.wrappers.GreyFrames, size: 52}
    - {_target_: gymnasium.wrappers.FrameStackObservation, stack_size: 3}
algorithm:
  rollout_steps: 64
  batch_size: 128
  epochs: 4
  lr: 1.5e-4
  lr_schedule: linear
  normalize_rewards: true
  gamma: 0.99
  gae_lambda: 0.97
  # Steering, gas and brake. In the middle of its bounds, the brake holds the car still.
  action_init: [0, 0.3, 0.1]
  log_std_init: -1.2
  # Noise taps the brake. A policy that relies on that spins out when it is evaluated.
  log_std_final: -2.3
  hidden: []
