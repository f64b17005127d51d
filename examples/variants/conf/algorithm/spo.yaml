defaults:
  - ppo
  - _self_

name: spo
learner: spo.SPO
