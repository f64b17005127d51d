# For all five MuJoCo envs.
env:
  num_envs: 8
  workers: auto
algorithm:
  rollout_steps: 256
  lr_schedule: linear
  normalize_observations: true
  normalize_rewards: true
  log_std_init: -0.7
