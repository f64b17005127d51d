# The shared recipe moves the policy several times as fast as the textbook's settings do, so
# stagnation begins at a higher divergence.
algorithm:
  delta: 6.0e-3
  sigma_min: 3.0e-4
  sigma_max: 3.0e-3
