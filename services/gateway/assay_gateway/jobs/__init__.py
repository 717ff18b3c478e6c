"""Batches that are submitted now and collected later. `runner` grades them, and a `store` keeps them."""

from assay_gateway.jobs.runner import Jobs
from assay_gateway.jobs.store import JobState

__all__ = ["JobState", "Jobs"]
