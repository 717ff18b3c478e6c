"""Lets a grader tell the engine that it has not hung."""

heartbeat: "list[float] | memoryview[float]" = [0.0]
"""A worker points this at memory that its supervisor watches."""


def keep_alive() -> None:
    """Restart the engine's clock for this response: the grader is waiting on something that has its own limits."""
    heartbeat[0] += 1
