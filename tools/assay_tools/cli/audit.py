"""Find the tasks that would teach the wrong thing, before training on them."""

import argparse
import os
import sys
import time
from collections import Counter
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from typing import TYPE_CHECKING, Any

from assay import AssayError
from assay._text import shorten
from assay_engine.lanes.machine import usable_cores
from assay_tools.cli.scoring import Grading, add_input_flags, open_tasks, progress
from assay_tools.cli.terminal import count, note, printable

if TYPE_CHECKING:
    from assay._files.reader import TaskFile
    from assay_tools.audit.auditor import Auditor
    from assay_tools.audit.findings import Audited
    from assay_tools.audit.overlap import Overlap
    from assay_tools.output.writer import Output

MAX_MUTANTS = 1000
_PARTS = ("reference", "prompt", "id")


def configure(parser: argparse.ArgumentParser) -> None:
    add_input_flags(parser, _PARTS)
    add = parser.add_argument
    add("-o", "--output", metavar="OUT", default="-", help="a line for each task (default: standard output)")
    add("--clean", metavar="FILE", help="write the rows with no finding here, with the columns that they have")
    add(
        "--eval", metavar="FILE", action="append", default=[], help="an evaluation set to find overlap with; repeatable"
    )
    add("--eval-prompt", metavar="FIELD", help="the field that holds its prompts, if that has no usual name")
    add("--solution", metavar="FIELD", help="the field that holds a known solution (default: metadata.solution)")
    add("--mutants", metavar="N", type=int, default=20, help="mutants of each solution; 0 for none (default: 20)")
    least_help = "judge tests by this share of mutants caught alone (default: 0.8, and plain bugs must be caught)"
    add("--min-caught", metavar="SHARE", type=float, help=least_help)


def run(arguments: argparse.Namespace) -> int:
    from assay_tools.audit.auditor import Auditor
    from assay_tools.audit.graders import Graders
    from assay_tools.audit.strength import Standard

    if not 0 <= arguments.mutants <= MAX_MUTANTS:
        raise AssayError(f"--mutants must be from 0 to {MAX_MUTANTS}.")
    if not 0 <= (arguments.min_caught or 0) <= 1:
        raise AssayError("--min-caught is a share, from 0 to 1.")
    summary = _Summary(arguments.solution or "metadata.solution")
    with ExitStack() as stack:
        overlaps, inputs = _evaluation_sets(arguments)
        path, name = stack.enter_context(_rereadable(arguments.input, inputs))
        first, second = (
            stack.enter_context(
                closing(open_tasks(path, arguments, grader=arguments.grader, parts=_PARTS, name=name, quiet=quiet))
            )
            for quiet in (False, True)
        )
        output, cleaned = _outputs(arguments, inputs)
        grading = stack.enter_context(closing(Grading(arguments)))
        standard = Standard(arguments.mutants, arguments.min_caught)
        graders = Graders(grading.transport.graders(), grading.settings)
        auditor = Auditor(graders, summary.solution_field, standard, overlaps)
        for position, task in enumerate(first.tasks()):
            auditor.learn(grading.respell([task])[0], position)
        # Parquet is copied with its own types, which the trainer that reads it relies on.
        copied = first.file.parquet if cleaned and cleaned.format == "parquet" else None
        kept = bytearray()
        for rows, audits in _audited(second, auditor, grading, arguments.output != "-" or not sys.stdout.isatty()):
            output.write(audited.to_dict() for audited in audits)
            summary.add(audits)
            kept.extend(not audited.findings for audited in audits)
            if cleaned and not copied:
                cleaned.write(row for row, audited in zip(rows, audits, strict=True) if not audited.findings)
        output.finish()
        if cleaned:
            from assay_tools.output.parquet import copy_parquet

            cleaned.finish((lambda file: copy_parquet(copied, kept, file)) if copied else None)
    print(summary, file=sys.stderr)
    if arguments.solution and not auditor.solutions:
        note(f"No task has the field {arguments.solution}.")
    if cleaned:
        note(f"Wrote {count(sum(kept), 'task')} to {arguments.clean}.")
    return int(not all(kept))


def _audited(
    source: "TaskFile", auditor: "Auditor", grading: Grading, show_progress: bool
) -> Iterator[tuple[list[Any], list["Audited"]]]:
    """Rows as they are in the file, and what was found."""
    from assay_tools.audit.runner import run_checks

    def checks() -> Iterator[Any]:
        for position, row in enumerate(source.file.rows()):
            audited, check = auditor.start(grading.respell([source.task(row)])[0], position)
            yield (row, audited), check

    batches = max(4, grading.settings.workers or usable_cores())
    with progress(auditor.tasks, "task", show_progress) as advance:
        done = 0
        for finished in run_checks(checks(), grading.transport, batches):
            yield [row for row, _ in finished], [audited for _, audited in finished]
            advance(done := done + len(finished), len(finished))


def _evaluation_sets(arguments: argparse.Namespace) -> tuple[list["Overlap"], list[os.stat_result]]:
    from assay._files.layout_options import LayoutOptions
    from assay._files.reader import TaskFile
    from assay_tools.audit.auditor import read_evaluation

    if "-" in arguments.eval:
        raise AssayError("--eval needs a file, not standard input.")
    fields = {"prompt": arguments.eval_prompt} if arguments.eval_prompt else {}
    options = LayoutOptions(fields=fields, parts=("prompt", "id"), setting_names={"prompt": "--eval-prompt"})
    sources = [TaskFile(path, options, tell=note) for path in arguments.eval]
    return [read_evaluation(source, note) for source in sources], [source.file.identity for source in sources]


@contextmanager
def _rereadable(path: str, inputs: list[os.stat_result]) -> Iterator[tuple[str, str]]:
    """A path that can be read twice, and its name. Adds the file to `inputs`."""
    import shutil
    import tempfile

    from assay._files.source import Source

    source = Source(path)
    inputs.append(source.identity)
    with source.file, ExitStack() as stack:
        if path == "-" or source.size is None:
            copy = stack.enter_context(tempfile.NamedTemporaryFile(prefix="assay-"))
            shutil.copyfileobj(source.file, copy)
            copy.flush()
            path = copy.name
        yield path, source.name


def _outputs(arguments: argparse.Namespace, inputs: list[os.stat_result]) -> tuple["Output", "Output | None"]:
    from assay_tools.output.writer import Output

    if arguments.clean and os.path.realpath(arguments.clean) == os.path.realpath(arguments.output):
        raise AssayError("--clean and -o must name different files.")
    output = Output(arguments.output, inputs, columns=("id", "ok", "findings"))
    return output, Output(arguments.clean, inputs) if arguments.clean else None


class _Summary:
    def __init__(self, solution_field: str) -> None:
        self.solution_field = solution_field
        self._began = time.monotonic()
        self._counts: Counter[str] = Counter()
        self._kinds: Counter[str] = Counter()
        self._examples: dict[str, str] = {}

    def add(self, audits: list["Audited"]) -> None:
        for audited in audits:
            self._counts.update(
                tasks=1,
                faulty=bool(audited.findings),
                mutated=bool(audited.mutants),
                mutants=audited.mutants,
                caught=audited.caught,
                unsolved=audited.lacks_solution,
            )
            self._kinds.update(dict.fromkeys((finding.kind for finding in audited.findings), 1))
            for finding in audited.findings:
                example = f"{shorten(str(audited.id), 40)}: {shorten(' '.join(finding.message.split()), 300)}"
                self._examples.setdefault(finding.kind, example)

    def __str__(self) -> str:
        counts = self._counts
        lines = [
            f"{count(counts['tasks'], 'task')} audited in {time.monotonic() - self._began:.1f} s:"
            f" {counts['tasks'] - counts['faulty']:,} sound, {counts['faulty']:,} with findings"
        ]
        for kind, number in self._kinds.most_common():
            lines += [f"  {kind:<22}{number:>8,}", f"      {printable(self._examples[kind])}"]
        if mutants := counts["mutants"]:
            lines.append(
                f"The tests of {count(counts['mutated'], 'task')} caught {counts['caught']:,} of"
                f" {count(mutants, 'mutant')} ({counts['caught'] / mutants:.1%})."
            )
        if counts["unsolved"]:
            lines.append(
                f"Not tried on mutants: {count(counts['unsolved'], 'task')} with no known solution"
                f" in {printable(self.solution_field)}."
            )
        return "\n".join(lines)
