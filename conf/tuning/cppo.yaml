# CPPO's own settings, and the target of its KL penalty.
defaults:
  - /schema/tuning@_here_
  - _self_

space:
  algorithm.kl_target: tag(log, interval(2e-3, 5e-2))
  algorithm.divergence_threshold: tag(log, interval(0.02, 5.0))
  algorithm.entropy_threshold: tag(log, interval(0.02, 2.0))
  algorithm.fragment_episodes: choice(5, 10, 20, 40)
  algorithm.kernel: choice(gaussian, laplace, polynomial)
  algorithm.direction: choice(equation, prose)
