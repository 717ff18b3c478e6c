"""Each module here is the grader of the same name."""
