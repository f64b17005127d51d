defaults:
  - /schema/env@_here_
  - _self_

name: bipedal_walker
id: BipedalWalker-v3
default_steps: 1_500_000
