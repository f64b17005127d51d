defaults:
  - ppo
  - _self_

name: vtrace
learner: vtrace.VTrace
