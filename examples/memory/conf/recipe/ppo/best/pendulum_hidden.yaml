env:
  num_envs: 8
  action_repeat: 2
algorithm:
  memory: gru
  sequence_length: 8
  lr_schedule: linear
  normalize_observations: true
  normalize_rewards: true
  rollout_steps: 64
  batch_size: 128
  epochs: 20
  lr: 2.0e-3
  gamma: 0.9
  gae_lambda: 0.85
