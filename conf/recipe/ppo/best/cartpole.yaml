env:
  num_envs: 8
algorithm:
  rollout_steps: 128
  lr: 1.0e-3
  lr_schedule: linear
  gamma: 0.98
  gae_lambda: 0.9
