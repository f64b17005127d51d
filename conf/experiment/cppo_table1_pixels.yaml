# @package _global_
# cppo_table1 for asterix and enduro, whose convolutional network needs smaller steps.
defaults:
  - cppo_table1
  - override /env: asterix
  - _self_

algorithm:
  lr: 2.5e-4
  hidden: []
