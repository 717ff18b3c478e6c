"""The parts of the choice grader."""
