env:
  num_envs: 8
  workers: auto
algorithm:
  rollout_steps: 128
  batch_size: 256
  epochs: 4
  lr: 2.5e-4
  lr_schedule: linear
  normalize_rewards: true
  entropy_coef: 0.01
  clip: 0.1
  encoder: small
  hidden: []
