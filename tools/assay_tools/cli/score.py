"""Score a file of tasks."""

import argparse
import os
import sys
from contextlib import closing, suppress

from assay._contract import RESULT_FIELDS, Result
from assay_tools.cli.scoring import Scored, add_input_flags, open_tasks, score_file
from assay_tools.cli.summary import Summary
from assay_tools.cli.terminal import count, note


def configure(parser: argparse.ArgumentParser) -> None:
    add_input_flags(parser)
    output_help = "the results, as .jsonl, .json, .csv, .tsv or .parquet (default: JSON Lines on standard output)"
    parser.add_argument("-o", "--output", metavar="OUT", default="-", help=output_help)
    parser.add_argument("--resume", action="store_true", help="keep the results in OUT; grade the rest, and the errors")
    text_help = "keep the prompt, response and reference in each result's metadata, for reading and for reports"
    parser.add_argument("--keep-text", action="store_true", help=text_help)


def run(arguments: argparse.Namespace) -> int:
    from assay_tools.output.results import keep_text
    from assay_tools.output.resume import Resumption, retried_path
    from assay_tools.output.writer import Output, refuse_to_overwrite

    source = open_tasks(arguments.input, arguments, grader=arguments.grader)
    output = Output(arguments.output, source.identities, columns=RESULT_FIELDS, spread=True)
    refuse_to_overwrite(retried_path(output), source.identities)
    resumption = Resumption(output) if arguments.resume else None
    summary, kept = Summary(), 0
    shares_terminal = arguments.output == "-" and sys.stdout.isatty()
    earlier = resumption.earlier if resumption else None
    try:
        with closing(score_file(source, arguments, show_progress=not shares_terminal, earlier=earlier)) as batches:
            for batch in batches:
                for result in batch.results if arguments.keep_text else ():
                    keep_text(result, batch.tasks[result.task - batch.first])
                if resumption:
                    standing, again, new = _sorted_out(batch)
                    resumption.write(new, again)
                    summary.add([*standing, *again, *new])
                    kept += len(standing)
                    continue
                if not output.started and arguments.output != "-":
                    with suppress(OSError):  # an abandoned run's, which a later one must not take for this run's
                        os.unlink(retried_path(output))
                output.write(batch.results)
                summary.add(batch.results)
    except KeyboardInterrupt:
        if output.started and arguments.output != "-":
            note(f"The results so far are in {output.journal}. To go on, run the same command with --resume.")
        raise
    if resumption:
        resumption.finish()
        note(f"Kept {count(kept, 'result')} of the earlier run.")
    output.finish()
    print(summary, file=sys.stderr)
    return summary.exit_status


def _sorted_out(batch: Scored) -> tuple[list[Result], list[Result], list[Result]]:
    """The earlier results that stand, those that replace errors, and those that are new.

    A whole group is graded again, since a grader may compare its responses, but only what was missing is taken.
    """
    statuses = {(result.task, result.index): result.status for result in batch.earlier}
    return (
        [result for result in batch.earlier if result.status != "error"],
        [result for result in batch.results if statuses.get((result.task, result.index)) == "error"],
        [result for result in batch.results if (result.task, result.index) not in statuses],
    )
