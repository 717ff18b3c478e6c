"""The recipes on offer: the operator's, and those that we ship."""

import hashlib
from collections.abc import Mapping
from typing import Any

from assay import __version__
from assay._errors import AssayError
from assay_engine.recipes.reading import RecipeReader
from assay_engine.recipes.recipe import Recipe
from assay_engine.registry.graders import GraderEntry

# Not a YAML file, which would cost every start the import of a parser.
SHIPPED: dict[str, Any] = {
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
    "math_with_format": {
        "description": "Math, of which a tenth is for keeping to think and answer tags.",
        "sum": [{"grader": "math", "weight": 0.9}, {"grader": "format", "reference": None, "weight": 0.1}],
    },
    "math_overlong": {
        "description": "Math at -1 or 1, less DAPO's penalty between 16,384 and 20,480 tokens.",
        "grader": "math",
        "shape": [{"rescale": {"to": [-1, 1]}}, {"overlong": {"max_tokens": 20480, "buffer": 4096}}],
    },
    "math_fapo": {
        "description": "Math at -1 or 1, and 0 for a right answer by flawed steps.",
        "fapo": "math",
        "shape": [{"rescale": {"to": [-1, 1]}}],
    },
}


def read_recipes(own: Mapping[str, Any], graders: Mapping[str, GraderEntry]) -> dict[str, Recipe]:
    """The operator's names outrank ours, so that a new release never changes what a name means to them."""
    for name in own:
        if not name.replace("-", "_").replace(".", "_").isidentifier():
            raise AssayError(f"Wrong recipe at recipes.{name}: A name is made of letters, digits, `_`, `-` and `.`.")
    shipped = {name: definition for name, definition in SHIPPED.items() if name not in graders}
    recipes = {}
    for name, definition in (definitions := shipped | dict(own)).items():
        reader = RecipeReader(definitions if name in own else shipped, graders, trusted=name not in own)
        root = reader.recipe(name)
        version = hashlib.sha256(repr([__version__, reader.used]).encode(errors="replace")).hexdigest()[:8]
        description = definition.get("description") if isinstance(definition, dict) else None
        recipes[name] = Recipe(name, version, description, root)
    return recipes
