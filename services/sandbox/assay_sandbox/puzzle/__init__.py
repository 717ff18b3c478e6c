"""The parts of the puzzle grader, and the generators of `assay generate`."""
