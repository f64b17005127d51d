defaults:
  - /schema/env@_here_
  - _self_

name: cartpole_hidden
id: CartPole-v1
wrappers:
  - {_target_: hidden.Show, entries: [0, 2]}
default_steps: 100_000
