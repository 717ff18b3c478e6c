"""One module per grader, named after it."""
