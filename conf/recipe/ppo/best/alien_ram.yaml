# For both RAM games.
env:
  num_envs: 8
  workers: auto
  wrappers:
    - {_target_: rlx.envs.wrappers.EndOnLifeLoss}
algorithm:
  rollout_steps: 64
  batch_size: 256
  epochs: 4
  lr: 1.0e-3
  lr_schedule: linear
  normalize_observations: true
  normalize_rewards: true
  gamma: 0.98
  gae_lambda: 0.9
  entropy_coef: 0.01
  hidden: [128, 128]
  activation: relu
