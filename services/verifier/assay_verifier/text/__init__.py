"""The parts of the text grader."""
