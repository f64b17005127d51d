defaults:
  - ppo
  - _self_

name: ppg
learner: ppg.PPG
