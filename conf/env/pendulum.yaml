defaults:
  - /schema/env@_here_
  - _self_

name: pendulum
id: Pendulum-v1
simulator: auto
