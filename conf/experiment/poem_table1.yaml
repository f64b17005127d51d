# @package _global_
# The runs behind the POEM paper's Tables 1 and 2 and Figs. 1 to 5, for one env and algorithm. Each
# env's default steps are the paper's. With `-cd STUDY -cn best` they use poem_tuning's winner.
defaults:
  - override /recipe: plain
  - override /seeds: ten
  - _self_

eval:
  episodes: 15
