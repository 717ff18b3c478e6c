"""Graders composed from other graders. They run in the engine, so that their parts may run in different services.

`reading` turns a definition into a tree of `parts`, with `shaping` on any of them. The `book` holds all on offer.
"""

from assay_engine.recipes.book import read_recipes
from assay_engine.recipes.recipe import Recipe

__all__ = ["Recipe", "read_recipes"]
