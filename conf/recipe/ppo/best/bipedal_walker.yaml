env:
  default_steps: 4_000_000
  num_envs: 64
  workers: auto
algorithm:
  rollout_steps: 256
  batch_size: 1024  # falls are rare, and small batches hold too few of them
  epochs: 8
  lr: 8.0e-4
  lr_schedule: linear
  normalize_observations: true
  normalize_rewards: true
  hidden: [128, 128]
  log_std_init: -0.1
  action_powers: [3, 3, 3, 3]  # torque costs reward, so small torques need fine control
