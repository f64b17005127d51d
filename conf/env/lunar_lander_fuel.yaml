defaults:
  - /schema/env@_here_
  - _self_

name: lunar_lander_fuel
id: rlx/LunarLanderFuel-v0
kwargs:
  fuel: 600
default_steps: 250_000
