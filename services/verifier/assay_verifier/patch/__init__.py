"""The parts of the patch grader."""
