env:
  num_envs: 8
  action_repeat: 4
algorithm:
  rollout_steps: 64
  lr: 7.0e-4
  lr_schedule: linear
  normalize_observations: true
  normalize_rewards: true
  gamma: 0.995
  gae_lambda: 0.85
  log_std_init: -0.7
  hidden: [128, 128]
  activation: relu
