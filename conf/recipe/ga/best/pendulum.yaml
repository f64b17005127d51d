algorithm:
  generations: 50
  init_scale: 0.5
  mutation_scale: 0.2
