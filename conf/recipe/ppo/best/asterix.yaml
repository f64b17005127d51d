# For both pixel games. Small frames and three epochs make it affordable on a CPU.
env:
  num_envs: 8
  workers: auto
  wrappers:
    - {_target_: rlx.envs.wrappers.EndOnLifeLoss}
    - {_target_: rlx.envs.wrappers.GreyFrames, size: 64}
    - {_target_: gymnasium.wrappers.FrameStackObservation, stack_size: 4}
algorithm:
  rollout_steps: 64
  batch_size: 256
  epochs: 3
  lr: 2.0e-3
  lr_schedule: linear
  normalize_rewards: true
  gamma: 0.95
  gae_lambda: 0.85
  entropy_coef: 0.01
  encoder: small
  hidden: []
