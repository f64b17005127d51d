# The shared recipe moves the policy about ten times as fast as the textbook's settings do, so
# stagnation begins at a higher divergence.
algorithm:
  delta: 4.0e-3
  sigma_min: 3.0e-4
  sigma_max: 3.0e-3
