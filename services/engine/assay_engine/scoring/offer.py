"""What a task may name."""

from collections.abc import Iterator
from typing import Any

from assay._errors import InvalidTaskError
from assay._settings import Settings
from assay._text import shorten, suggestion
from assay_engine.recipes import Recipe, read_recipes
from assay_engine.registry import Registry
from assay_engine.work import GraderEntry


class Offer:
    """The graders of the offered services, and the recipes that need no others."""

    def __init__(self, registry: Registry, settings: Settings) -> None:
        self._registry = registry
        offered = set(registry.offered_services)
        recipes = read_recipes(settings.recipes, registry)
        self._recipes = {name: recipe for name, recipe in recipes.items() if offered.issuperset(recipe.services)}
        graders = [name for name in registry if name not in recipes and registry.service_of(name) in offered]
        self._names = dict.fromkeys([*graders, *self._recipes])

    def __iter__(self) -> Iterator[str]:
        return iter(self._names)

    def find(self, name: Any) -> GraderEntry | Recipe:
        """The grader or recipe that a task names. Raises InvalidTaskError."""
        if not isinstance(name, str):
            raise InvalidTaskError(f"`grader` must name a grader.{suggestion('', self)}")
        if name not in self._names:
            raise InvalidTaskError(f"There is no grader {shorten(name)!r} here.{suggestion(name, self)}")
        return self._recipes.get(name) or self._registry.entry(name)

    def describe(self) -> list[dict[str, Any]]:
        """Describe them all, which imports every grader."""
        return [
            self._recipes[name].describe() if name in self._recipes else self._registry.describe(name) for name in self
        ]
