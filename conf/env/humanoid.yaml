defaults:
  - /schema/env@_here_
  - _self_

name: humanoid
id: Humanoid-v5
default_steps: 1_000_000
