"""The genetic algorithm: its operators, its fitness and its loop."""
