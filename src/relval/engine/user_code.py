"""Loading a user's Python, which happens only when they name it."""

import ast
import hashlib
import inspect
import runpy
import sys
import traceback
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import cloudpickle
import polars as pl
lazy import pandas

from relval.errors import ModelError, RelvalError, suggest
from relval.identity import is_users_module
from relval.settings import Settings


def load_file(path: Path) -> dict[str, Any]:
    """Run a Python file and return the names that it defines.

    They belong to no importable module, so they travel to other processes by value.
    """
    if not path.is_file():
        raise ModelError(f"There is no file {path}.")
    with user_code_errors(str(path)):
        return runpy.run_path(str(path), run_name="relval_user_code")


def load_object(spec: str) -> tuple[str, Any, str]:
    """Load ``FILE.py:NAME``; return the name, the object, and the hash of the file."""
    file, _, name = spec.rpartition(":")
    if not file.endswith(".py"):
        raise ModelError(f"Name your code as FILE.py:NAME, not {spec!r}.")
    names = load_file(Path(file))
    if name not in names:
        public = [key for key in names if not key.startswith("_")]
        raise ModelError(f"{file} defines no {name!r}. {suggest(name, public)}")
    return name, names[name], code_hash(Path(file))


def send_by_value(code: Any) -> None:
    """Have a user's own module travel with their object, since a worker may not have its file."""
    kind = code if inspect.isclass(code) or inspect.isfunction(code) else type(code)
    if is_users_module(kind.__module__) and kind.__module__ in sys.modules.keys() - {"__main__"}:
        cloudpickle.register_pickle_by_value(sys.modules[kind.__module__])


def code_hash(code: Any) -> str:
    """Hash a file, or the source of an object's class where Python can find it."""
    if isinstance(code, Path):
        text = code.read_bytes().replace(b"\r\n", b"\n")
    else:
        kind = code if inspect.isclass(code) or inspect.isfunction(code) else type(code)
        try:
            text = inspect.getsource(kind).encode()
        except OSError, TypeError:
            text = kind.__qualname__.encode()
    return hashlib.sha256(text).hexdigest()[:16]


def side_files(settings: Settings) -> set[str]:
    """The settings that name a file of data."""
    paths = {name for name in settings.record() if isinstance(getattr(settings, name), Path)}
    return paths - code_files(settings).keys()


def code_files(settings: Settings) -> dict[str, str]:
    """The hash of each Python file that `settings` name, with any ``:NAME`` in it, by setting."""
    hashes = {}
    for name in settings.record():
        if isinstance(path := getattr(settings, name), Path):
            file, colon, function = path.name.partition(":")
            if file.endswith(".py"):
                path = path.with_name(file)
                hashes[name] = code_hash(path) + colon + function if path.is_file() else ""
    return hashes


def takes_polars(spec: str) -> bool:
    """Whether the file of ``FILE.py:NAME`` imports polars and not pandas."""
    names = set()
    for node in ast.walk(ast.parse(Path(spec.rpartition(":")[0]).read_bytes())):
        if isinstance(node, ast.Import):
            names |= {alias.name.partition(".")[0] for alias in node.names}
        elif isinstance(node, ast.ImportFrom):
            names.add((node.module or "").partition(".")[0])
    return "polars" in names and "pandas" not in names


def as_pandas(table: pl.DataFrame) -> Any:
    """Copy a table for a user's function, with no need of pyarrow."""
    return pandas.DataFrame({column.name: column.to_numpy(writable=True) for column in table})


@contextmanager
def user_code_errors(what: str) -> Iterator[None]:
    """Turn a failure in a user's code into an error that names their line."""
    try:
        yield
    except RelvalError:
        raise
    except Exception as error:
        frames = traceback.extract_tb(error.__traceback__)
        ours = str(Path(__file__).parents[1])
        theirs = [
            f
            for f in frames
            if not f.filename.startswith((ours, "<")) and "site-packages" not in f.filename
        ]
        place = f" at {Path(theirs[-1].filename).name}, line {theirs[-1].lineno}" if theirs else ""
        raise ModelError(f"{what} failed{place}: {type(error).__name__}: {error}") from error
