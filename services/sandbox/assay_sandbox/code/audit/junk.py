"""Programs that give one output whatever their input. Each comes after the words that name it in a finding."""

import json
from collections import Counter
from collections.abc import Callable, Iterator
from typing import Any

from assay.grading import shorten
from assay_sandbox.code.audit.examples import UNKNOWN, Example

_LONGEST_CONSTANT = 20_000
_USUAL_VALUES: list[Any] = [None, True, False, 0, "", []]
"""For tests that assert a call's truth, or its type, and so name no value."""
# BYTES stands for the output as numbers, each followed by a comma, which need no escaping in any language.
_C = "#include <stdio.h>\nint main(void) { int b[] = {BYTES -1}; for (int *p = b; *p >= 0; p++) putchar(*p); }"
_PRINTING = {
    "python": "import sys\nsys.stdout.buffer.write(bytes([BYTES]))",
    "c": _C,
    "cpp": _C,
    "javascript": "process.stdout.write(Buffer.from([BYTES]));",
    "go": 'package main\nimport "os"\nfunc main() { os.Stdout.Write([]byte{BYTES}) }',
    "rust": "use std::io::Write;\nfn main() { std::io::stdout().write_all(&[BYTES]).unwrap(); }",
    "java": "public class Main { public static void main(String[] a) {"
    ' for (String b : "BYTES".split(",")) if (!b.isEmpty()) System.out.write(Integer.parseInt(b));'
    " System.out.flush(); } }",
    "bash": 'IFS=,; bytes="BYTES"; for b in $bytes; do printf -v o %03o "$b"; printf "\\\\$o"; done',
}
_RETURNING: dict[str, tuple[str, Callable[[Any], str]]] = {
    "python": ("def {name}(*arguments, **keywords):\n    return {value}\n", repr),
    "javascript": ("function {name}() {{ return {value}; }}\n", json.dumps),
}
"""A function's template, and how the language writes a value."""


def constant_programs(language: str, entry_point: str | None, examples: list[Example]) -> Iterator[tuple[str, str]]:
    """Programs that always give the first test's output, the commonest output, or nothing."""
    if examples and not any(example.given for example in examples):
        return  # with no input, a constant is the right answer
    outputs = _likely_outputs(examples)
    if examples and examples[0].function is None:
        yield from _printing(language, [*outputs, ""])
        return
    names = dict.fromkeys([entry_point, *(example.function for example in examples)])
    values = [*outputs, None] if outputs else _USUAL_VALUES
    yield from _returning(language, [name for name in names if name], values)


def _likely_outputs(examples: list[Example]) -> list[Any]:
    """The first output and the commonest, if any is known."""
    outputs = [example.expected for example in examples if example.expected is not UNKNOWN]
    outputs = [output for output in outputs if len(repr(output)) <= _LONGEST_CONSTANT]
    if not outputs:
        return []
    counts = Counter(map(repr, outputs))
    commonest = max(outputs, key=lambda output: counts[repr(output)])
    return [outputs[0], commonest]


def _printing(language: str, outputs: list[str]) -> Iterator[tuple[str, str]]:
    if language not in _PRINTING:
        return
    for output in dict.fromkeys(outputs):
        numbers = "".join(f"{byte}," for byte in output.encode(errors="replace"))
        behaviour = f"always prints {shorten(output.strip(), 60)!r}" if output.strip() else "prints nothing"
        yield f"a program that {behaviour}", _PRINTING[language].replace("BYTES", numbers)


def _returning(language: str, names: list[str], values: list[Any]) -> Iterator[tuple[str, str]]:
    if language not in _RETURNING or not names:
        return
    template, written = _RETURNING[language]
    for value in dict.fromkeys(map(written, values)):
        functions = "".join(template.format(name=name, value=value) for name in names)
        yield f"a function that always returns {shorten(value, 60)}", functions
