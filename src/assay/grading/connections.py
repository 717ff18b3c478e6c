"""HTTP connections for a grader that makes many requests at once."""

from assay._connections import Connections, retry_after_s

__all__ = ["Connections", "retry_after_s"]
