defaults:
  - /schema/env@_here_
  - _self_

name: mountain_car
id: MountainCarContinuous-v0
default_steps: 150_000
simulator: auto
