defaults:
  - /schema/env@_here_
  - _self_

name: lunar_lander
id: LunarLanderContinuous-v3
default_steps: 250_000
