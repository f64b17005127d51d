# @package _global_
# How the ranking of the GA's variants depends on two settings that the paper does not give.
defaults:
  - genetic_fig5
  - _self_

algorithm:
  generations: 150
hydra:
  sweeper:
    seeds: range(5)
    params:
      algorithm.population: 20,100
      algorithm.mutation_scale: 0.05,0.5,2.0
