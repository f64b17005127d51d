# Keys: docs/genetic.md. The recipe for the chosen env is the same for all GA variants.
defaults:
  - /schema/ga@_here_
  - optional /recipe/ga/any_env@_global_: ${recipe}
  - optional /recipe/ga@_global_: ${recipe}/${env}
  - _self_
