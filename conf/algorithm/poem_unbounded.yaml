# The paper's loss as printed. Its bonus has no bound, and can wreck a continuous policy.
defaults:
  - poem
  - _self_

name: poem_unbounded
diversity_limit: null
