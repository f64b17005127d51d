defaults:
  - tpe
  - _self_

multivariate: true
# Keeps the trials of one batch apart.
constant_liar: true
