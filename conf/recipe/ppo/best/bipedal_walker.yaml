env:
  num_envs: 16
  workers: auto
  action_repeat: 2
algorithm:
  rollout_steps: 256
  lr: 6.0e-4
  lr_schedule: linear
  normalize_observations: true
  normalize_rewards: true
  log_std_init: -0.7
