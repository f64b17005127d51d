defaults:
  - ppo
  - _self_

name: muon
optimizer: muon.Muon
