# Back to the paper's own setting, but for the two keys of directed crossover in any_env/best.yaml.
algorithm:
  generations: 500
  episodes: 100
  shared_seeds: false
  bias: false
  mutation_scale: 0.5
  mutation_decay: 0.995
