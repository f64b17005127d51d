defaults:
  - /schema/env@_here_
  - _self_

name: walker2d
id: Walker2d-v5
default_steps: 1_000_000
