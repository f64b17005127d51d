defaults:
  - /schema/env@_here_
  - _self_

name: mountain_car_hidden
id: MountainCarContinuous-v0
wrappers:
  - {_target_: hidden.Show, entries: [0]}
default_steps: 300_000
