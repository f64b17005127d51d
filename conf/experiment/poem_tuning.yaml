# @package _global_
# The POEM paper's tuning, alike for `algorithm=ppo` and `poem_unbounded`: TPE within 10% of the
# textbook settings. On mountain_car the paper's trials last 50,000 steps.
defaults:
  - override /env: lunar_lander_fuel
  - override /recipe: plain
  - override /tuning: paper
  - _self_

steps: 100_000
tuning:
  trials: 20
