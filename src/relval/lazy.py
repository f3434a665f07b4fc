"""Exports that are imported on first use, so that no command pays for what it doesn't run."""

import importlib
import sys
from collections.abc import Callable, Mapping
from typing import Any


def exports(
    module: str, homes: Mapping[str, str]
) -> tuple[Callable[[str], Any], Callable[[], list[str]], list[str]]:
    """Return the ``__getattr__``, ``__dir__`` and ``__all__`` of a module that exports lazily.

    `homes` gives, for each module relative to this one's package, the names that it defines,
    between spaces. A name that is its own home is a submodule. Editors and type checkers read the
    ``.pyi`` file beside the module, which ``tools/stubs.py`` writes.
    """
    home_of = {name: home for home, names in homes.items() for name in names.split()}

    def find(name: str) -> Any:
        if name not in home_of:
            raise AttributeError(f"module {module!r} has no attribute {name!r}")
        home = importlib.import_module(f"{sys.modules[module].__package__}.{home_of[name]}")
        value = home if home_of[name] == name else getattr(home, name)
        setattr(sys.modules[module], name, value)
        return value

    return find, lambda: sorted(home_of), sorted(home_of)
