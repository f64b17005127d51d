# @package _global_
# genetic_fig5 where the plain GA is as slow as the paper's: at the setting that the rule of
# genetic_calibration gives, and on seeds that no other of these experiments uses.
defaults:
  - genetic_fig5
  - _self_

algorithm:
  population: 50
  mutation_scale: 0.035
hydra:
  sweeper:
    seeds: range(10, 20)
