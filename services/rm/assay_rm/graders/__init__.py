"""One module per grader, named after it."""

GROUP_GRADERS = ("pairwise",)
"""Those that are shown all of a task's responses, since each one's reward depends on the others."""
THINKING_GRADERS = ("process",)
"""Those that need the thinking: spans count from the start of the whole response."""
