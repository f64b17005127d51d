algorithm:
  generations: 15
