env:
  workers: auto
algorithm:
  population: 30
  generations: 20
  episodes: 1
  holdout_episodes: 1
  init_scale: 0.3
  mutation_scale: 0.1
