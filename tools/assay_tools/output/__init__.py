"""Writing files of results, and going on from them."""
