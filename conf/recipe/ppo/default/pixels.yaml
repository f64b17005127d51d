# The usual Atari settings, with the rows of eight envs' rollouts in one. They are not tuned.
algorithm:
  rollout_steps: 1024
  batch_size: 256
  epochs: 4
  lr: 2.5e-4
  lr_schedule: linear
  normalize_observations: true  # of any vector beside the images
  normalize_rewards: true
  entropy_coef: 0.01
  clip: 0.1
  hidden: []
  encoder: small
