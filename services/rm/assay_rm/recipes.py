"""The shipped recipes that ask a model."""

from typing import Any

RECIPES: dict[str, Any] = {
    "math_with_judge": {
        "description": "Math by rules, and a judge for the answers that the rules cannot decide.",
        "cascade": ["math", "judge"],
    },
    "math_with_appeal": {
        "description": "Math by rules, and a judge for every answer that the rules reject.",
        "cascade": ["math", "judge"],
        "when": "rejected",
    },
    "text_with_appeal": {
        "description": "A short answer by exact match, and a judge for every one that does not match.",
        "cascade": ["text", "judge"],
        "when": "rejected",
    },
    "math_fapo": {
        "description": "Math at -1 or 1, and 0 for a right answer by flawed steps.",
        "fapo": "math",
        "shape": [{"rescale": {"to": [-1, 1]}}],
    },
}
DEFAULTS = {"fapo": {"check": "process"}}
