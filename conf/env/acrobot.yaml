defaults:
  - /schema/env@_here_
  - _self_

name: acrobot
id: Acrobot-v1
simulator: auto
