# For an env without a recipe file. docs/recipes.md has the study that chose it.
algorithm:
  rollout_steps: 1024
  lr: 6.0e-4
  lr_schedule: linear
  normalize_observations: true
  normalize_rewards: true
