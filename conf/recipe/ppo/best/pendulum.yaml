env:
  num_envs: 8
  action_repeat: 2
algorithm:
  rollout_steps: 64
  epochs: 20
  lr: 3.3e-4
  lr_schedule: linear
  normalize_observations: true
  normalize_rewards: true
  gamma: 0.9
  gae_lambda: 0.83
  clip: 0.23
  log_std_init: 0.2
  noise_correlation: 0.3
