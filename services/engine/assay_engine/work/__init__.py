"""What the parts of the engine pass to each other."""
