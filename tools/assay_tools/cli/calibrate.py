"""Measure a grader's agreement with labels."""

import argparse
import sys
from collections import Counter, defaultdict
from contextlib import closing
from typing import Any

from assay import AssayError, Result, _json
from assay._files.names import field_of
from assay._text import shorten
from assay_tools.cli.scoring import add_input_flags, open_tasks, score_file
from assay_tools.cli.summary import Summary
from assay_tools.cli.terminal import count, show, table
from assay_tools.report.agreement import Agreement, Rate, as_label

_NO_VALUE = "(none)"
_NO_GRADE = "with no grade"


def configure(parser: argparse.ArgumentParser) -> None:
    add_input_flags(parser)
    label_help = "the field that says whether a response is right (default: %(default)s)"
    parser.add_argument("--label", metavar="FIELD", default="metadata.label", help=label_help)
    parser.add_argument("--by", metavar="FIELD", help="also give the figures for each value of this field")
    parser.add_argument("-o", "--output", metavar="OUT", help="write the disagreements here, as tasks")
    parser.add_argument("--json", action="store_true", help="print the figures as JSON")


def run(arguments: argparse.Namespace) -> int:
    from assay_tools.output.writer import Output

    source = open_tasks(arguments.input, arguments, grader=arguments.grader)
    output = Output(arguments.output, source.identities) if arguments.output else None
    summary = Summary()
    tally = _LabelTally(arguments.label, arguments.by)
    with closing(score_file(source, arguments, show_progress=True)) as batches:
        for batch in batches:
            summary.add(batch.results)
            disagreements = []
            for result in batch.results:
                if disagreement := tally.add(batch.task_of(result), result):
                    disagreements.append(disagreement)
            if output and disagreements:
                output.write(disagreements)
    print(summary.closing_text(), file=sys.stderr)
    for reason, number in tally.left_out.items():
        print(f"Left out: {count(number, 'response')} {reason}.", file=sys.stderr)
    if not tally.overall.rates["accuracy"].total:
        if tally.left_out.keys() == {_NO_GRADE}:
            return summary.exit_status
        raise AssayError(
            f"No graded response has a true or false label in {arguments.label}. Name the field with --label."
        )
    if arguments.by and list(tally.splits) == [_NO_VALUE]:
        print(f"No task has the field {arguments.by}.", file=sys.stderr)
    if output:
        output.finish()
    show(tally.as_json() if arguments.json else tally.as_table())
    return summary.exit_status


class _LabelTally:
    """Counts how results agree with their labels, overall and for each value of a field."""

    def __init__(self, label_field: str, split_field: str | None) -> None:
        self._label_field = label_field
        self._split_field = split_field
        self.overall = Agreement()
        self.splits: defaultdict[str, Agreement] = defaultdict(Agreement)
        self.left_out: Counter[str] = Counter()

    def add(self, task: Any, result: Result) -> dict[str, Any] | None:
        """Count one result. If it disagrees with its label, return it as a task that can be scored again."""
        if result.correct is None:
            self.left_out[_NO_GRADE if result.reward is None else "with a score, but no right or wrong"] += 1
            return None
        label = as_label(_field(task, self._label_field, result.index))
        if label is None:
            self.left_out[f"with no true or false label in {self._label_field}"] += 1
            return None
        self.overall.add(label=label, correct=result.correct)
        if self._split_field:
            value = _field(task, self._split_field, result.index)
            self.splits[_name_of(value)].add(label=label, correct=result.correct)
        return _disagreement(task, result, label) if label != result.correct else None

    def as_table(self) -> str:
        rows = [[self._split_field or "", "accuracy", "right answers failed", "wrong answers paid"]]
        for name, agreement in [*sorted(self.splits.items()), ("all", self.overall)]:
            rows.append([shorten(name, 40), *map(_rate_text, agreement.rates.values())])
        return f"{table(rows)}\nIn brackets: 95% Wilson intervals."

    def as_json(self) -> bytes:
        splits = {name: _figures(agreement) for name, agreement in sorted(self.splits.items())}
        return _json.dumps(_figures(self.overall) | {"left_out": self.left_out.total(), "by": splits})


def _name_of(value: Any) -> str:
    if value is None:
        return _NO_VALUE
    return value if isinstance(value, str) else _json.dumps(value).decode()


def _field(task: dict[str, Any], path: str, index: int) -> Any:
    """The value at a dotted path or in a column. A group may have a list, with one for each response."""
    value = field_of(task, path)
    if isinstance(value, str) and "responses" in task:  # a table's cell
        from assay._files.cells import structure_in

        value = structure_in(value) or value
    is_per_response = isinstance(value, list) and len(value) == len(task.get("responses") or ())
    return value[index] if is_per_response else value


def _disagreement(task: dict[str, Any], result: Result, label: bool) -> dict[str, Any]:
    response = task["responses"][result.index] if task.get("responses") else task["response"]
    outcome = {name: getattr(result, name) for name in ("task", "index", "verdict", "feedback", "details")}
    metadata = result.metadata | {"label": label, "result": outcome}
    shared = {name: value for name, value in task.items() if name != "responses"}
    return shared | {"id": result.id, "response": response, "metadata": metadata}


def _rate_text(rate: Rate) -> str:
    if not rate.total:
        return "-"
    low, high = rate.interval
    return f"{rate.hits / rate.total:.1%} [{100 * low:.1f}, {100 * high:.1f}] {rate.hits:,}/{rate.total:,}"


def _figures(agreement: Agreement) -> dict[str, Any]:
    return {
        name: {
            "count": rate.hits,
            "total": rate.total,
            "rate": rate.hits / rate.total if rate.total else None,
            "interval": rate.interval if rate.total else None,
        }
        for name, rate in agreement.rates.items()
    }
