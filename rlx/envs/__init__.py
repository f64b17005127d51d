"""Building and stepping environments."""
