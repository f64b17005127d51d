defaults:
  - half_cheetah
