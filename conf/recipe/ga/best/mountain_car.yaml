algorithm:
  generations: 15
  episodes: 1
