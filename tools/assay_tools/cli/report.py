"""Sum up results: pass@k, plots and failures, or what changed between two runs."""

import argparse
import gc
import os
from collections.abc import Iterator
from contextlib import ExitStack, closing
from functools import cache
from typing import TYPE_CHECKING, Any

import msgspec

from assay import AssayError, Result, __version__, _json
from assay._errors import OutageError
from assay._open_transport import open_transport
from assay._settings import load_settings
from assay._transport import Transport, Unreadable
from assay_tools.cli.scoring import PARTS, add_layout_flags, open_tasks, progress
from assay_tools.cli.terminal import count, note, show

if TYPE_CHECKING:
    from assay._files.reader import TaskFile
    from assay_tools.report.tally import Tally

_PROGRESS_STEP = 1000
_TASKS_REMEMBERED = 1024


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("before", metavar="BEFORE", nargs="?", help="earlier results to compare with")
    parser.add_argument("results", metavar="RESULTS", help="what `assay score` wrote, or - for standard input")
    parser.add_argument("-o", "--output", metavar="FILE.html", help="also write a page that works offline")
    tasks_help = "the file that was scored, for each response's text and length (not needed after score --keep-text)"
    parser.add_argument("--tasks", metavar="FILE", help=tasks_help)
    by_help = "also give the verdicts for each value of this field; may be repeated"
    parser.add_argument("--by", metavar="FIELD", action="append", default=[], help=by_help)
    parser.add_argument("--json", action="store_true", help="print the figures as JSON")
    add_layout_flags(parser)


def run(arguments: argparse.Namespace) -> int:
    from assay_tools.output.writer import replacing
    from assay_tools.report.changes import changes
    from assay_tools.report.figures import figures
    from assay_tools.report.page import page
    from assay_tools.report.text import summary

    _check(arguments)
    settings = msgspec.structs.replace(load_settings(arguments.config), services=None)
    gc.freeze()
    gc.set_threshold(100_000)  # a tally is many small objects that all stay, so looking for garbage is wasted
    with ExitStack() as stack:

        @cache
        def engine() -> Transport:
            return stack.enter_context(closing(open_transport(None, settings)))

        def score(tasks: list[dict[str, Any]]) -> list[Result]:
            results = engine().submit(tasks).result()
            if failed := next((result for result in results if result.status == "error"), None):
                raise OutageError(f"The answers cannot be compared for the majority vote. {failed.feedback}")
            return results

        name, tally = _tally(arguments.results, arguments.tasks, arguments)
        found = figures(tally, name, score)
        if arguments.before:
            name, before = _tally(arguments.before, None, arguments)
            before.groups.borrow_problems(tally.groups)
            found |= {"before": figures(before, name, score), "changes": changes(before, tally)}
    for field in arguments.by:
        if [row["value"] for row in found["by"][field]] == ["(none)"]:
            note(f"No result has the field {field}.")
    text = summary(found, arguments.by)
    if arguments.output:
        failures = {"total": tally.failures.total, "columns": tally.failures.COLUMNS, "rows": tally.failures.rows()}
        with replacing(arguments.output) as file:
            file.write(page({"figures": found, "failures": failures, "assay": __version__}, text))
        hint = (
            "" if tally.has_text else " To see responses and lengths there, add --tasks with the file that was scored."
        )
        note(f"Wrote {arguments.output}.{hint}")
    show(_json.dumps(found) if arguments.json else text)
    return 0


def _check(arguments: argparse.Namespace) -> None:
    from assay_tools.output.writer import refuse_to_overwrite

    paths = [arguments.results, arguments.before, arguments.tasks, arguments.problems]
    if paths.count("-") > 1:
        raise AssayError("Only one file can be standard input.")
    if not arguments.tasks and (given := [flag for flag in (*PARTS, "problems") if getattr(arguments, flag)]):
        raise AssayError(f"--{given[0]} describes the file of tasks, so it needs --tasks.")
    if arguments.output == "-":
        raise AssayError("-o names the file for the page; the summary already goes to standard output.")
    if arguments.output:
        inputs = [
            os.stat(0 if path == "-" else path) for path in paths if path == "-" or (path and os.path.exists(path))
        ]
        refuse_to_overwrite(arguments.output, inputs)


def _tally(path: str, tasks_path: str | None, arguments: argparse.Namespace) -> tuple[str, "Tally"]:
    from assay_tools.output.results import ResultFile
    from assay_tools.report.tally import Tally

    source = ResultFile(path)

    def results() -> Iterator[Result]:
        with progress(source.file.size, "result") as advance:
            for number, result in enumerate(source.results(), 1):
                if not number % _PROGRESS_STEP:
                    advance(source.file.bytes_read, _PROGRESS_STEP)
                yield result

    # The grader is of no matter here, but with one a table's references stay as they are written.
    tasks = open_tasks(tasks_path, arguments, grader="math") if tasks_path else None
    tally = Tally(
        _with_text(results(), tasks) if tasks else results(), arguments.by, for_comparison=bool(arguments.before)
    )
    if source.damaged:
        note(
            f"Left out of {source.file.name}: {count(source.damaged, 'row')} that cannot be read. {source.first_damage}"
        )
    if not tally.overall.responses:
        raise AssayError(f"{source.file.name} holds no results.")
    return source.file.name, tally


def _with_text(results: Iterator[Result], source: "TaskFile") -> Iterator[Result]:
    """The results may skip tasks, or be somewhat out of order as a stream leaves them."""
    from assay._files.reader import id_of
    from assay_tools.output.results import keep_text, same_id

    tasks = enumerate(source.tasks())
    recent: dict[int, Any] = {}
    reached = -1
    with closing(source):
        for result in results:
            while reached < result.task and (read := next(tasks, None)):
                reached = read[0]
                recent[reached] = read[1].known if isinstance(read[1], Unreadable) else read[1]
                recent.pop(reached - _TASKS_REMEMBERED, None)
            if 0 <= result.task <= reached and result.task not in recent:
                raise AssayError(f"With --tasks, the results must be in the order of {source.file.name}.")
            task = recent.get(result.task)
            if task is None or not same_id(result.id, id_of(task, result.task)):
                raise AssayError(
                    f"{source.file.name} is not the file that was scored, or needs the layout flags that it had then:"
                    f" its task {result.task} should have the id {result.id!r}."
                )
            keep_text(result, task)
            yield result
