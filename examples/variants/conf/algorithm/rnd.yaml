defaults:
  - ppo
  - _self_

name: rnd
learner: rnd.RND
