# @package _global_
# cppo_table1 for asterix and enduro. The paper does not fix its network, so all three algorithms
# get the small CNN, and the smaller steps that a convolutional network needs.
defaults:
  - cppo_table1
  - override /env: asterix
  - override /seeds: three
  - _self_

env:
  simulator: gymnasium  # the paper's -v0 rules
algorithm:
  encoder: small
  hidden: []
  lr: 2.5e-4
