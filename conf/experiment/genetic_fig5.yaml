# @package _global_
# The genetic paper's Figs. 5 to 8 and its Mann–Whitney tests, with the combined variant added.
defaults:
  - override /env: frozen_lake
  - override /algorithm: ga
  - override /recipe: plain
  - override /seeds: ten
  - _self_

hydra:
  sweeper:
    params:
      algorithm: ga,ga_msm,ga_directed,ga_msm_directed
