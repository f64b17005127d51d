# Keys: docs/ppo.md. The recipe for the chosen env is the same for all PPO variants.
defaults:
  - /schema/ppo@_here_
  - optional /recipe/ppo@_global_: ${recipe}/${env}
  - _self_
