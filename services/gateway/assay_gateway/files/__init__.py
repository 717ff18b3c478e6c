"""Files of tasks and of results."""
