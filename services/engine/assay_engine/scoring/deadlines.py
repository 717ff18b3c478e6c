"""Ends batches that outlive their deadlines."""

import threading
import time

from assay_engine.scoring.batch import Batch

_CHECK_EVERY_S = 0.05


class Deadlines:
    """One thread that looks at every open batch: far cheaper than a timer for each single-response request."""

    def __init__(self) -> None:
        self._open: dict[object, tuple[Batch, float, float]] = {}
        self._closed = threading.Event()
        threading.Thread(target=self._run, name="assay deadlines", daemon=True).start()

    def watch(self, batch: Batch, deadline_s: float) -> None:
        """Give up on the batch after so many seconds, unless it is done."""
        self._open[batch.future] = batch, time.monotonic() + deadline_s, deadline_s
        batch.future.add_done_callback(self._open.pop)

    def close(self) -> None:
        self._closed.set()

    def _run(self) -> None:
        while not self._closed.wait(_CHECK_EVERY_S):
            now = time.monotonic()
            for batch, end, allowed_s in self._open.copy().values():
                if end <= now:
                    batch.give_up(f"The deadline of {allowed_s:.4g} s passed before this response was graded.")
