env:
  num_envs: 8
  workers: auto
algorithm:
  rollout_steps: 128
  batch_size: 256
  epochs: 4
  lr: 1.0e-3
  lr_schedule: linear
  normalize_observations: true
  normalize_rewards: true
  entropy_coef: 0.01
  hidden: [128, 128]
