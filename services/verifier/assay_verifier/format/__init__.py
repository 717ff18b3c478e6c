"""The checks of the format grader. Each gives the feedback for a response that fails it, or None."""
