"""Build, train, checkpoint, evaluate and record: once, for every learner."""
