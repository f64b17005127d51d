"""Fast reinforcement-learning experiments that end in a statistical verdict."""
