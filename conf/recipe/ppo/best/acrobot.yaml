env:
  num_envs: 8
algorithm:
  rollout_steps: 128
  lr: 1.0e-3
  lr_schedule: linear
  normalize_observations: true
  normalize_rewards: true
  gae_lambda: 0.94
