# The settings that all GA variants share, but for the population, which sets a trial's cost.
defaults:
  - /schema/tuning@_here_
  - _self_

space:
  algorithm.mutation_scale: tag(log, interval(0.02, 2.0))
  algorithm.mutation_decay: interval(0.97, 1.0)
  algorithm.elite_fraction: interval(0.05, 0.4)
  algorithm.init_scale: tag(log, interval(0.1, 3.0))
