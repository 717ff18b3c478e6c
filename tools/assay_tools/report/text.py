"""The figures for a terminal."""

from collections.abc import Sequence
from typing import Any

from assay._text import shorten
from assay_tools.cli.terminal import count, printable, table

_OUTCOMES_SHOWN = 3


def summary(figures: dict[str, Any], by: Sequence[str]) -> str:
    headline = f"{printable(figures['file'])}: {count(figures['responses'], 'response')}"
    headline += f" to {count(figures['tasks'], 'task')}"
    if figures["graded"]:
        headline += f"; mean reward {figures['mean_reward']:.3f}"
    if ungraded := figures["responses"] - figures["graded"]:
        headline += f"; {ungraded:,} with no grade, left out of every rate"
    outcomes = [
        [name, f"{number:,}", f"{number / figures['responses']:.1%}"] for name, number in figures["outcomes"].items()
    ]
    fields = [*(["grader"] if len(figures["by"]["grader"]) > 1 else []), *by]
    parts = [
        headline,
        _estimates(figures),
        table(outcomes),
        *(_breakdown(name, figures["by"][name]) for name in dict.fromkeys(fields)),
        _changes(figures["changes"], figures["before"]) if "changes" in figures else "",
    ]
    return "\n\n".join(filter(None, parts))


def _estimates(figures: dict[str, Any]) -> str:
    points = figures["curve"]
    shown = [point for point in points if point["k"] in (10, 100) or point["k"].bit_count() == 1 or point is points[-1]]
    rows = [(f"pass@{point['k']}", point["pass"]) for point in shown]
    if len(points) > 1:
        rows.append((f"best of {points[-1]['k']} by reward", points[-1]["best"]))
    rows += [("majority vote", figures["majority"]), ("groups with no signal", figures["no_signal"])]
    cells = [
        [
            name,
            f"{share['value']:.1%}",
            "[{:.1f}, {:.1f}]".format(*(100 * end for end in share["interval"])),
            f"{share['tasks']:,}",
        ]
        for name, share in rows
        if share
    ]
    return table([["", "share", "95% interval", "tasks"], *cells]) if cells else ""


def _breakdown(name: str, rows: list[dict[str, Any]]) -> str:
    cells = [
        [
            shorten(row["value"], 40),
            f"{row['responses']:,}",
            "-" if row["accuracy"] is None else f"{row['accuracy']:.1%}",
            "-" if row["mean_reward"] is None else f"{row['mean_reward']:.3f}",
            ", ".join(f"{outcome} {number:,}" for outcome, number in list(row["outcomes"].items())[:_OUTCOMES_SHOWN]),
        ]
        for row in rows
    ]
    return table([[name, "responses", "right", "mean reward", "commonest verdicts"], *cells])


def _changes(changes: dict[str, Any], before: dict[str, Any]) -> str:
    tasks = changes["tasks"]
    lines = [
        f"Since {printable(before['file'])}: {count(tasks['better'], 'task')} better, {tasks['worse']:,} worse,"
        f" {tasks['same']:,} the same"
    ]
    for name, label, scale, digits in (("accuracy", "pass@1, in points", 100, 1), ("reward", "mean reward", 1, 3)):
        if step := changes[name]:
            ends = ", ".join(f"{scale * end:+.{digits}f}" for end in step["interval"] or ())
            lines.append(f"  {label}: {scale * step['value']:+.{digits}f}" + (f" [{ends}]" if ends else ""))
    lines += [f"  {move['before']} -> {move['after']}: {move['responses']:,}" for move in changes["moves"][:5]]
    for key, reason in (
        ("only_before", "only before"),
        ("only_after", "only now"),
        ("ungraded", "with no grade in a file"),
    ):
        if tasks[key]:
            lines.append(f"  Not compared: {count(tasks[key], 'task')} {reason}")
    return "\n".join(lines)
