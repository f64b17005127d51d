# Keys: docs/cppo.md. The recipe for the chosen env is the same for all PPO variants.
defaults:
  - /schema/cppo@_here_
  - optional /recipe/ppo@_global_: ${recipe}/${env}
  - _self_
