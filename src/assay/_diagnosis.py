"""What `assay doctor` reports."""

from typing import Literal, NamedTuple


class Finding(NamedTuple):
    state: Literal["ok", "absent", "FAILED"]
    """`absent` is for what is optional; only `FAILED` changes the exit status."""
    subject: str
    advice: str
