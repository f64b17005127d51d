"""Models as PyTorch modules over one flat weight vector, and their action distributions."""
