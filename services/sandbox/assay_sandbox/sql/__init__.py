"""The parts of the sql grader."""
