# @package _global_
# With the textbook's settings PPO never finds MountainCar's goal, which tests no claim about
# exploration. This looks at PPO alone, on seeds of its own. The rule is: the noise correlation at
# which the share of seeds with a positive return is nearest a half, and of equals the largest.
defaults:
  - poem_table1
  - override /env: mountain_car
  - override /algorithm: ppo
  - _self_

hydra:
  sweeper:
    seeds: range(100, 110)
    params:
      algorithm.noise_correlation: 0.2,0.4,0.6,0.8,0.9
