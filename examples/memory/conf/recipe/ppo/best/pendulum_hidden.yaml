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
  lr: 4.0e-4
  gamma: 0.95
  log_std_init: 0.2
  log_std_final: -1.0
  noise_correlation: 0.3
