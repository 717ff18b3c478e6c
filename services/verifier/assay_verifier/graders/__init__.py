"""Each module here is the grader of the same name."""

THINKING_GRADERS = ("format",)
"""Those that may look at the thinking. For the others, the gateway drops it before sending a response on."""
