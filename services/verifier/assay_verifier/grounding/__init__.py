"""The parts of the grounding grader."""
