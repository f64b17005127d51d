defaults:
  - ppo
  - _self_

name: rpo
learner: rpo.RPO
