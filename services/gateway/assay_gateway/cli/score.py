"""Score a file of tasks."""

import argparse
import sys
from contextlib import closing

from assay_gateway.cli.scoring import add_input_flags, score_file
from assay_gateway.cli.summary import Summary
from assay_gateway.files.reader import TaskFile
from assay_gateway.files.writer import LinesFile


def configure(parser: argparse.ArgumentParser) -> None:
    add_input_flags(parser)
    parser.add_argument("-o", "--output", metavar="OUT", default="-", help="the results (default: standard output)")


def run(arguments: argparse.Namespace) -> int:
    source = TaskFile(arguments.input, arguments.grader)
    output = LinesFile(arguments.output, source.identity)
    summary = Summary()
    shares_terminal = arguments.output == "-" and sys.stdout.isatty()
    with closing(score_file(source, arguments, show_progress=not shares_terminal)) as batches:
        for batch in batches:
            output.write(batch.results)
            summary.add(batch.results)
    output.finish()
    print(summary, file=sys.stderr)
    return summary.exit_status
