algorithm:
  rollout_steps: 1024
  lr_schedule: linear
  normalize_observations: true
  normalize_rewards: true
