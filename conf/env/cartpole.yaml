defaults:
  - /schema/env@_here_
  - _self_

name: cartpole
id: CartPole-v1
simulator: auto
