# Under best/<env>.yaml, and all that an env without one gets. The paper's bonus has no upper
# bound, so a continuous policy can earn it by running away from its own average.
algorithm:
  diversity_limit: 0.02
