algorithm:
  generations: 50
  episodes: 2
  init_scale: 0.5
  mutation_scale: 0.15
