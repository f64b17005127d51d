env:
  num_envs: 16
  workers: auto
algorithm:
  rollout_steps: 256
  batch_size: 256
  lr: 4.0e-4
  lr_schedule: linear
  normalize_observations: true
  normalize_rewards: true
  gamma: 0.98
  log_std_init: -0.5  # with much less noise, it never starts to walk
  hidden: [128, 128]
