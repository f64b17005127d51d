# @package _global_
# CPPO with the thresholds that the paper prints. `corrections` in result.json stays at zero.
defaults:
  - cppo_table1
  - override /algorithm: cppo
  - _self_

algorithm:
  divergence_threshold: 7.45
  entropy_threshold: 16.93
hydra:
  sweeper:
    params:
      algorithm: cppo
