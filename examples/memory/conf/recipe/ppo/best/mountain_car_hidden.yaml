env:
  num_envs: 8
  action_repeat: 4
algorithm:
  memory: gru
  sequence_length: 8
  lr_schedule: linear
  normalize_observations: true
  normalize_rewards: true
  rollout_steps: 64
  batch_size: 128
  lr: 5.0e-4
  gamma: 0.999
  log_std_final: -1.5
  noise_correlation: 0.7
