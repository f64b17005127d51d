env:
  num_envs: 8
  action_repeat: 2
algorithm:
  rollout_steps: 64
  epochs: 20
  lr: 1.0e-3
  lr_schedule: linear
  normalize_observations: true
  normalize_rewards: true
  gamma: 0.95
  gae_lambda: 0.8
