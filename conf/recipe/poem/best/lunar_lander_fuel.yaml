defaults:
  - lunar_lander
