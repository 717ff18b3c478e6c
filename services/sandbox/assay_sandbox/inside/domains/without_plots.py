"""Importing this puts an empty Matplotlib in place of the real one.

A dependency of reasoning-gym imports it for pictures that no scorer draws. It would scan the fonts at each start.
"""

import sys
from importlib.machinery import ModuleSpec
from types import ModuleType


class _Finder:
    def find_spec(self, name: str, *_: object) -> ModuleSpec | None:
        if name.partition(".")[0] not in ("matplotlib", "mpl_toolkits"):
            return None
        return ModuleSpec(name, self, is_package=True)  # type: ignore[arg-type]

    def create_module(self, spec: ModuleSpec) -> None:
        return None

    def exec_module(self, module: ModuleType) -> None:
        module.__getattr__ = _nothing  # type: ignore[method-assign]


def _nothing(name: str) -> None:
    if name.startswith("__"):
        raise AttributeError(name)


sys.meta_path.insert(0, _Finder())
