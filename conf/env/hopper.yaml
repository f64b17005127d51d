defaults:
  - /schema/env@_here_
  - _self_

name: hopper
id: Hopper-v5
default_steps: 1_000_000
