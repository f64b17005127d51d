"""Networks as functions of one flat weight vector, and their action distributions."""
