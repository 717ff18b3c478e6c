"""The recipes on offer: the operator's, and those that the services ship.

A service's module of recipes is an entry point of `assay.recipes`. It has `RECIPES`, by name, and may have `DEFAULTS`:
for a kind of part, values for the keys that a definition leaves out.
"""

import hashlib
from collections.abc import Mapping
from typing import Any

from assay import __version__
from assay._errors import AssayError
from assay_engine.recipes.reading import RecipeReader
from assay_engine.recipes.recipe import Recipe
from assay_engine.registry.registry import Registry, installed


def read_recipes(own: Mapping[str, Any], registry: Registry) -> dict[str, Recipe]:
    """Check and build every recipe. The operator's names outrank ours, so a new release never changes their meaning."""
    for name in own:
        if not name.replace("-", "_").replace(".", "_").isidentifier():
            raise AssayError(f"Wrong recipe at recipes.{name}: A name is made of letters, digits, `_`, `-` and `.`.")
    shipped: dict[str, Any] = {}
    defaults: dict[str, Any] = {}
    for found in installed("assay.recipes"):
        module = found.load()
        shipped |= {name: definition for name, definition in module.RECIPES.items() if name not in registry}
        defaults |= getattr(module, "DEFAULTS", {})
    definitions = shipped | dict(own)
    recipes = {}
    for name, definition in definitions.items():
        is_shipped = name not in own
        reader = RecipeReader(shipped if is_shipped else definitions, defaults, registry, trusted=is_shipped)
        root = reader.recipe(name)
        version = hashlib.sha256(repr([__version__, reader.used]).encode(errors="replace")).hexdigest()[:8]
        description = definition.get("description") if isinstance(definition, dict) else None
        recipes[name] = Recipe(name, version, description, root, registry)
    return recipes
