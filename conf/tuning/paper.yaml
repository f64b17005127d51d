# The POEM paper's protocol, for any algorithm: each float setting within 10% of its current value.
defaults:
  - /schema/tuning@_here_
  - _self_

around: 0.1
seeds: 1
eval_episodes: 4
prune_at: []
retest: 0
