defaults:
  - ppo
  - _self_

name: rollback
learner: rollback.Rollback
slope: 0.3
