env:
  num_envs: 8
algorithm:
  memory: gru
  sequence_length: 8
  lr_schedule: linear
  normalize_observations: true
  normalize_rewards: true
  rollout_steps: 64
  batch_size: 128
  lr: 1.0e-3
  gamma: 0.98
