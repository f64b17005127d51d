env:
  num_envs: 8
  action_repeat: 4
algorithm:
  rollout_steps: 64
  lr: 1.0e-3
  lr_schedule: linear
  normalize_observations: true
  normalize_rewards: true
  gae_lambda: 0.9
  log_std_init: -0.7
