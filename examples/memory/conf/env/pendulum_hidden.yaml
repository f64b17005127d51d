defaults:
  - /schema/env@_here_
  - _self_

name: pendulum_hidden
id: Pendulum-v1
wrappers:
  - {_target_: hidden.Show, entries: [0, 1]}
default_steps: 100_000
