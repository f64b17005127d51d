env:
  num_envs: 8
  action_repeat: 2
algorithm:
  rollout_steps: 128
  lr: 1.0e-3
  lr_schedule: linear
  normalize_observations: true
  normalize_rewards: true
  gamma: 0.995
  log_std_init: -0.5
