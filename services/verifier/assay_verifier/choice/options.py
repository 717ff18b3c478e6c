"""The options of a multiple-choice question."""

import re

from assay_verifier.math.choices import option_text, options_of
from assay_verifier.text.normal import same_text

_OPTION_LINE = re.compile(r"^[ \t*-]*+[(\[]?([A-Za-z])[.):\]][* \t]++(\S[^\n]*+)", re.MULTILINE)


def listed_in(prompt: str) -> dict[str, str]:
    """By letter: the last list with an option on each line or, failing that, within a line."""
    runs: list[dict[str, str]] = []
    for line in _OPTION_LINE.finditer(prompt):
        letter = line[1].upper()
        if letter == "A":
            runs.append({})
        if runs and ord(letter) - ord("A") == len(runs[-1]):
            runs[-1][letter] = line[2].strip()
    lines = next((run for run in reversed(runs) if len(run) > 1), {})
    inline = {letter: option_text(text) for letter, text in options_of(prompt).items()}
    return lines if len(lines) >= len(inline) else inline


def with_text(text: str, options: dict[str, str]) -> str | None:
    """The letter of the one option that reads so. Options may differ by case or punctuation alone."""
    bare = text.strip().removesuffix(".")
    letters = [letter for letter, option in options.items() if option.removesuffix(".") == bare]
    letters = letters or [letter for letter, option in options.items() if option and same_text(text, option)]
    return letters[0] if len(letters) == 1 else None
