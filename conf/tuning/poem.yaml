# POEM's own settings. Those that it shares with PPO stay the recipe's, so that comparing is fair.
defaults:
  - /schema/tuning@_here_
  - _self_

space:
  algorithm.delta: tag(log, interval(1e-5, 1e-1))
  algorithm.sigma_min: tag(log, interval(1e-4, 5e-2))
  algorithm.sigma_max: tag(log, interval(1e-3, 3e-1))
  algorithm.ema_decay: choice(0.9, 0.97, 0.99, 0.997, 0.999)
  algorithm.diversity_coef: tag(log, interval(1e-3, 1.0))
  algorithm.candidates: choice(1, 4)
  algorithm.kl_estimate: choice(exact, sampled)
  algorithm.score: choice(total, policy)
