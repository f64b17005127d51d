defaults:
  - /schema/env@_here_
  - _self_

name: ant
id: Ant-v5
default_steps: 1_000_000
