env:
  num_envs: 8
algorithm:
  rollout_steps: 256
  lr: 1.0e-3
  lr_schedule: linear
  normalize_observations: true
  normalize_rewards: true
  gamma: 0.999
  # Uncorrelated noise almost never reaches the flag.
  noise_correlation: 0.9
