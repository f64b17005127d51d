defaults:
  - /schema/env@_here_
  - _self_

name: half_cheetah
id: HalfCheetah-v5
default_steps: 1_000_000
