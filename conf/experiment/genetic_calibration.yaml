# @package _global_
# Finds the paper's regime from the plain GA alone, on seeds of its own. The paper's baseline "often
# takes longer than 500 generations" but does not always fail, so the rule is: the setting at which
# the share of runs that reach a top score of 0.78 is nearest a half, and of equals the one with
# the largest population, then the largest scale.
defaults:
  - genetic_fig5
  - _self_

hydra:
  sweeper:
    seeds: range(100, 110)
    params:
      algorithm: ga
      algorithm.population: 20,50,100
      algorithm.mutation_scale: 0.02,0.035,0.05,0.1,0.2
