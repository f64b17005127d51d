# @package _global_
# poem_paired on MountainCar, at the setting that poem_calibration's rule gives. A seed either finds
# the goal or does not, so it takes more seeds.
defaults:
  - poem_paired
  - override /env: mountain_car
  - _self_

algorithm:
  noise_correlation: 0.4
hydra:
  sweeper:
    seeds: range(20)
