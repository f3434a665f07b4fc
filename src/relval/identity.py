"""A hash of a user's Python object, which changes when what it computes could."""

import dis
import functools
import inspect
import sys
import sysconfig
import types
from collections.abc import Mapping, Set
from pathlib import Path
from typing import Any

import numpy as np
import xxhash

_CONSTANTS = (str, bytes, int, float, complex, type(None), np.generic, Path)
_DEEPEST = 12
_STANDARD_LIBRARY = sysconfig.get_path("stdlib")


def is_users_module(name: str | None) -> bool:
    """Whether a module is the user's own, and not relval, Python's or an installed package."""
    if not name or name.partition(".")[0] == "relval" or name in sys.builtin_module_names:
        return False
    if name not in sys.modules or name == "__main__":
        return True
    file = getattr(sys.modules[name], "__file__", None)
    if not file or file.startswith(_STANDARD_LIBRARY):
        return False
    return not {"site-packages", "dist-packages"} & set(Path(file).parts)


def parameters_hash(model: Any) -> str:
    """Hash an instance's parameters, or what a class or function takes from around it.

    >>> from sklearn.linear_model import Ridge
    >>> parameters_hash(Ridge(2)) == parameters_hash(Ridge(2)) != parameters_hash(Ridge(3))
    True
    """
    return xxhash.xxh3_64_hexdigest(repr(_described(model, ())).encode())


def _described(value: Any, within: tuple[int, ...]) -> Any:
    """Plain values that stand for an object. None depends on an address in memory."""
    if isinstance(value, _CONSTANTS):
        return repr(value.item() if isinstance(value, np.generic) else value)
    if id(value) in within or len(within) > _DEEPEST:
        return None
    inner = functools.partial(_described, within=(*within, id(value)))
    if isinstance(value, Mapping):
        return sorted(repr((inner(key), inner(item))) for key, item in value.items())
    if isinstance(value, Set):
        return sorted(repr(inner(item)) for item in value)
    if isinstance(value, list | tuple):
        return [inner(item) for item in value]
    if isinstance(value, type | types.FunctionType):
        own = _surroundings(value) if is_users_module(value.__module__) else None
        return value.__qualname__, inner(own)
    if isinstance(value, functools.partial):
        return inner((value.func, value.args, value.keywords))
    if hasattr(value, "__array__") and not hasattr(value, "fit"):
        array = np.asarray(value)
        data = repr(array.tolist()).encode() if array.dtype.hasobject else array.tobytes()
        return array.shape, xxhash.xxh3_64_hexdigest(data)
    if type(value).__module__ == "logging" or isinstance(value, types.ModuleType):
        return None
    return inner(type(value)), inner(_attributes(value))


def _attributes(value: Any) -> Any:
    if hasattr(value, "get_params"):
        return value.get_params(deep=False)
    slots = [name for kind in type(value).__mro__ for name in getattr(kind, "__slots__", ())]
    named = {name: getattr(value, name, None) for name in slots if not name.startswith("__")}
    text = repr(value) if not (named or hasattr(value, "__dict__")) else ""
    return named | getattr(value, "__dict__", {}), "" if " at 0x" in text else text


def _surroundings(code: type | types.FunctionType) -> Any:
    """A class's own members; or a function's defaults, closure and the constants that it reads."""
    if isinstance(code, type):
        members = {
            name: item
            for name, item in vars(code).items()
            if name[:2] != "__" or name == "__init__"
        }
        kinds = (*_CONSTANTS, tuple, types.FunctionType)
        return code.__bases__, {k: v for k, v in members.items() if isinstance(v, kinds)}
    cells = [cell.cell_contents for cell in code.__closure__ or () if "empty" not in repr(cell)]
    written = {each.argval for each in dis.get_instructions(code) if each.opname == "STORE_GLOBAL"}
    read = {name: code.__globals__.get(name) for name in set(code.__code__.co_names) - written}
    constants = {
        name: item
        for name, item in read.items()
        if item is not None and isinstance(item, _CONSTANTS)
    }
    fixed = [each for each in cells if not isinstance(each, list | dict | set)]  # a log or a cache
    return code.__defaults__, code.__kwdefaults__, fixed, constants, _source(code)


def _source(function: types.FunctionType) -> Any:
    """Python can't find the source of what was typed at a prompt; its bytecode then serves."""
    try:
        return inspect.getsource(function)
    except OSError:
        return _bytecode(function.__code__)


def _bytecode(code: types.CodeType) -> Any:
    constants = [_bytecode(c) if isinstance(c, types.CodeType) else c for c in code.co_consts]
    return code.co_code, code.co_names, constants
