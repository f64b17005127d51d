algorithm:
  generations: 30
  episodes: 2
  init_scale: 0.5
  mutation_scale: 0.15
