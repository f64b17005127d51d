# For an env without a recipe file. docs/recipes.md has the study that chose it.
algorithm:
  rollout_steps: 1024
  lr: 1.0e-3
  lr_schedule: linear
  normalize_observations: true
  normalize_rewards: true
  gamma: 0.995
  gae_lambda: 0.87
  entropy_coef: 0.002
