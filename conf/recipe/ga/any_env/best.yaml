# Under best/<env>.yaml, and all that an env without one gets. The paper's five million episodes
# are only within reach of a transition table.
algorithm:
  generations: 30
  episodes: 3
  shared_seeds: true
  bias: true
  mutation_scale: 0.3
  mutation_decay: 0.97
  regrow_scale: 0.5
  shrink_fraction: 0.2
