defaults:
  - /schema/env@_here_
  - _self_

name: frozen_lake
id: FrozenLake-v1
kwargs:
  map_name: 4x4
  is_slippery: true
