algorithm:
  generations: 15
  episodes: 2
