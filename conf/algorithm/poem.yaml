# Keys: docs/poem.md. The recipe for the chosen env is the same for all PPO variants.
defaults:
  - /schema/poem@_here_
  - optional /recipe/ppo@_global_: ${recipe}/${env}
  - optional /recipe/poem@_global_: ${recipe}/${env}
  - _self_
