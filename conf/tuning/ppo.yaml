# The settings that all PPO variants share. None of them needs another build.
defaults:
  - /schema/tuning@_here_
  - _self_

space:
  algorithm.lr: tag(log, interval(5e-5, 3e-3))
  algorithm.gamma: choice(0.95, 0.98, 0.99, 0.995, 0.999)
  algorithm.gae_lambda: interval(0.8, 1.0)
  algorithm.clip: interval(0.1, 0.4)
  algorithm.entropy_coef: tag(log, interval(1e-5, 5e-2))
  algorithm.epochs: choice(4, 10, 20)
