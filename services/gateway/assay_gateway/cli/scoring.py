"""What the commands that score a file share: their flags, and a stream of results in the file's order."""

import argparse
import queue
import sys
import threading
from collections.abc import Callable, Generator, Iterator
from concurrent.futures import Future
from contextlib import closing, contextmanager
from typing import Any, NamedTuple

from assay._contract import Result
from assay._settings import Settings, load_settings
from assay._transport import Transport, open_transport
from assay_gateway.engine.validation import find_grader
from assay_gateway.files.reader import TaskFile
from assay_gateway.graders import discover
from assay_gateway.machine import usable_cores

LEAST_BATCHES_AHEAD = 16
"""Batches that may be in work behind the oldest unwritten one. This is what keeps memory flat."""


class Scored(NamedTuple):
    tasks: list[Any]
    results: list[Result]


class _Pending(NamedTuple):
    tasks: list[Any]
    results: Future[list[Result]]
    bytes_read: int


def add_input_flags(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("input", metavar="IN", help="a JSON Lines file of tasks, or - for standard input")
    parser.add_argument("--grader", metavar="G", help="the grader for rows that name none")
    parser.add_argument("--url", metavar="U", help="score on this Assay server instead of locally")
    parser.add_argument("--workers", metavar="N", type=int, help="responses graded at once (default: the usable cores)")


def score_file(source: TaskFile, arguments: argparse.Namespace, *, show_progress: bool) -> Generator[Scored]:
    settings = load_settings(arguments.config, url=arguments.url, workers=arguments.workers)
    if arguments.grader and settings.url is None:
        find_grader(arguments.grader, discover(settings))
    with closing(open_transport(settings.url, settings)) as transport, _progress(source, show_progress) as advance:
        for pending in _submitted(source, transport, settings):
            results = pending.results.result()
            yield Scored(pending.tasks, results)
            advance(pending.bytes_read, len(results))
    source.close()


def _submitted(source: TaskFile, transport: Transport, settings: Settings) -> Iterator[_Pending]:
    """A thread reads ahead, so that results are written even while standard input has nothing new."""
    ahead = max(LEAST_BATCHES_AHEAD, 3 * (settings.workers or usable_cores()))
    window: queue.Queue[_Pending | Exception | None] = queue.Queue(ahead)

    def read() -> None:
        position = 0
        try:
            for tasks in source.batches():
                window.put(_Pending(tasks, transport.submit(tasks, position), source.bytes_read))
                position += len(tasks)
            window.put(None)
        except Exception as error:  # noqa: BLE001 - raised again below
            window.put(error)

    threading.Thread(target=read, name="assay-reader", daemon=True).start()
    while (pending := window.get()) is not None:
        if isinstance(pending, Exception):
            raise pending
        yield pending


@contextmanager
def _progress(source: TaskFile, wanted: bool) -> Iterator[Callable[[int, int], None]]:
    if not (wanted and sys.stderr.isatty()):
        yield lambda bytes_read, responses: None
        return
    from tqdm import tqdm  # slow to import, and a pipeline never shows it

    layout = "{percentage:3.0f}%|{bar}| {desc} [{elapsed}<{remaining}]" if source.size else "{desc} [{elapsed}]"
    done = 0
    with tqdm(total=source.size, desc="0 responses", bar_format=layout, leave=False, miniters=0) as bar:

        def advance(bytes_read: int, responses: int) -> None:
            nonlocal done
            done += responses
            bar.set_description_str(f"{done:,} responses", refresh=False)
            bar.update(bytes_read - bar.n)

        yield advance
