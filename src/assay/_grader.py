"""The first release's manual imported these from here. They are now in `assay.grading`."""

from assay.grading import Grade, Grader, Options, keep_alive

__all__ = ["Grade", "Grader", "Options", "keep_alive"]
