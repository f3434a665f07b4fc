"""Fresh copies of a function as it stood before its first call, with whatever it caches."""

import functools
import io
import sys
from collections.abc import Callable
from typing import Any

import cloudpickle

from relval.identity import is_users_module

_CACHED = type(functools.cache(len))


def snapshot(function: Callable[[Any], Any]) -> Callable[[], Callable[[Any], Any]]:
    """Return a maker of copies of `function`, each with its own globals, closure and caches.

    A mean that was cached on the whole table would otherwise pass for a constant. It raises
    whatever pickling does, where the function holds something that can't be copied.
    """
    registered = cloudpickle.list_registry_pickle_by_value()
    modules = [
        module
        for name, module in list(sys.modules.items())
        if name not in registered
        and getattr(module, "__name__", None) == name
        and is_users_module(name)
    ]
    buffer = io.BytesIO()
    for module in modules:
        cloudpickle.register_pickle_by_value(module)
    try:
        _Pickler(buffer).dump(function)
    finally:
        for module in modules:
            cloudpickle.unregister_pickle_by_value(module)
    return functools.partial(cloudpickle.loads, buffer.getvalue())


class _Pickler(cloudpickle.Pickler):
    def reducer_override(self, value: Any) -> Any:
        """A function under ``functools.cache`` would be copied by its name, and share its cache."""
        if isinstance(value, _CACHED) and is_users_module(value.__module__):
            return _emptied, (value.__wrapped__, value.cache_parameters())
        return super().reducer_override(value)


def _emptied(function: Callable[..., Any], parameters: dict[str, Any]) -> Any:
    return functools.lru_cache(**parameters)(function)
