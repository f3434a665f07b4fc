"""Models as JSON and arrays. Reading them back builds only listed classes, and runs no code."""

import dataclasses
import json
import math
import zipfile
import zlib
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from typing import Any

import numpy as np

from relval.errors import StoreError
from relval.store.estimators import estimator_bytes, estimator_from, is_estimator

_PLAIN, _ARRAYS = frozenset({str, int, bool, type(None)}), (np.ndarray, np.generic)
_SMALL = 4096
_CLASSES: dict[str, Callable[..., Any]] = {}
_TAGS: dict[Any, str] = {}
_RENAMED: dict[str, Mapping[str, str]] = {}


class NotStorable(StoreError):
    """A model holds something that is not JSON, an array, or an ordinary estimator."""


def storable[C: Callable[..., Any]](
    tag: str, renamed: Mapping[str, str] | None = None
) -> Callable[[C], C]:
    """Let a dataclass or named tuple be saved, under a tag that outlives its Python name.

    The tag and the field names are part of the run folder's format. A class whose fields can't be
    saved as they are defines ``stored()``, which returns the fields to build it from.
    `renamed` gives today's name for each field that an earlier format called otherwise. Where more
    than names changed, the earlier tag goes on a function that builds today's class from its
    fields.
    """

    def register(cls: C) -> C:
        _CLASSES[tag], _TAGS[cls] = cls, tag
        _RENAMED[tag] = renamed or {}
        return cls

    return register


def is_storable(value: Any) -> bool:
    """Whether an object's class was made `storable`."""
    return type(value) in _TAGS


def encode(value: Any) -> tuple[Any, dict[str, np.ndarray]]:
    """Split a value into a JSON tree and the arrays that the tree refers to."""
    arrays: dict[int, np.ndarray] = {}  # by identity, so that a shared array is stored once
    names: dict[int, str] = {}

    def tree(value: Any) -> Any:
        if type(value) in _PLAIN or (type(value) is float and math.isfinite(value)):
            return value
        if isinstance(value, _ARRAYS) and not value.dtype.hasobject:
            arrays[id(value)] = value  # type: ignore[assignment]
            name = names.setdefault(id(value), f"a{len(names)}")
            return {"array" if isinstance(value, np.ndarray) else "scalar": name}
        if isinstance(value, float) and not math.isfinite(value):
            return {"float": repr(value)}
        if isinstance(value, str | int | float | None):
            return value
        if type(value) in _TAGS:
            fields = {name: tree(item) for name, item in _fields(value).items()}
            return {"class": _TAGS[type(value)], "fields": fields}
        if is_estimator(value):
            try:
                return {"estimator": tree(estimator_bytes(value))}
            except ValueError as error:
                raise NotStorable(str(error)) from error
        if isinstance(value, Mapping):
            return {"dict": [[tree(key), tree(item)] for key, item in value.items()]}
        if type(value) in (list, tuple):
            return {type(value).__name__: [tree(item) for item in value]}
        raise NotStorable(f"it holds a {type(value).__name__}, which is neither JSON nor an array")

    return tree(value), {names[key]: array for key, array in arrays.items()}


def decode(tree: Any, arrays: Mapping[str, np.ndarray]) -> Any:
    """Rebuild what `encode` split."""
    match tree:
        case {"array": name}:
            return arrays[name]
        case {"scalar": name}:
            return arrays[name][()]
        case {"float": text}:
            return float(text)
        case {"class": tag, "fields": fields}:
            today = _RENAMED[tag]
            return _CLASSES[tag](**{today.get(k, k): decode(v, arrays) for k, v in fields.items()})
        case {"estimator": data}:
            return estimator_from(decode(data, arrays))
        case {"dict": items}:
            return {decode(key, arrays): decode(item, arrays) for key, item in items}
        case {"list": items}:
            return [decode(item, arrays) for item in items]
        case {"tuple": items}:
            return tuple(decode(item, arrays) for item in items)
        case str() | int() | float() | None:
            return tree
    raise ValueError(f"unknown entry {str(tree)[:40]}")


def instances[T](value: Any, kind: type[T]) -> Iterator[T]:
    """Yield each object of one kind within a model's dataclasses and containers."""
    if isinstance(value, kind):
        yield value
    elif isinstance(value, Mapping | list | tuple):
        for item in value.values() if isinstance(value, Mapping) else value:
            yield from instances(item, kind)
    elif type(value) in _TAGS:
        yield from instances(getattr(value, "__dict__", None), kind)


def write_model(value: Any, path: Path) -> None:
    """Write `path` (JSON) and its arrays beside it. The JSON appears last, and whole."""
    tree, arrays = encode(value)
    np.savez(path.with_suffix(".npz"), allow_pickle=False, **_packed(arrays))
    text = json.dumps(tree)
    partial = path.with_suffix(".partial")
    partial.write_text(f'{{"crc32": {zlib.crc32(text.encode())}, "model": {text}}}', "utf-8")
    partial.replace(path)


def read_model(path: Path) -> Any:
    """Read what `write_model` wrote. Both files carry checksums."""
    try:
        saved = json.loads(path.read_text("utf-8"))
        if zlib.crc32(json.dumps(saved["model"]).encode()) != saved["crc32"]:
            raise ValueError("its checksum is wrong")
        with path.with_suffix(".npz").open("rb") as file:
            return decode(saved["model"], _unpacked(dict(np.load(file, allow_pickle=False))))
    except (OSError, EOFError, ValueError, LookupError, TypeError, zipfile.BadZipFile) as error:
        raise StoreError(
            f"{path} or its arrays are damaged ({type(error).__name__}: {error}). "
            "Restore the folder from a copy, or repeat the run."
        ) from error


def _packed(arrays: Mapping[str, np.ndarray]) -> dict[str, np.ndarray]:
    """Join the small arrays of each type, since every member of an archive takes time to open."""
    members, index = {}, dict[str, dict[str, tuple[int, ...]]]()
    for name, array in arrays.items():
        if array.size <= _SMALL and array.dtype.kind in "bif" and array.flags.c_contiguous:
            index.setdefault(array.dtype.name, {})[name] = array.shape
        else:
            members[name] = array
    for kind, shapes in index.items():
        members[kind] = np.concatenate([arrays[name].ravel() for name in shapes])
    return members | {"index": np.array(json.dumps(index).encode())}


def _unpacked(members: dict[str, np.ndarray]) -> dict[str, np.ndarray]:
    """Split what `_packed` joined. Format 1 joined nothing, and has no index."""
    if "index" not in members:
        return members
    for kind, shapes in json.loads(members["index"].item()).items():
        start = 0
        for name, shape in shapes.items():
            stop = start + math.prod(shape)
            members[name], start = members[kind][start:stop].reshape(shape), stop
    return members


def _fields(value: Any) -> Mapping[str, Any]:
    if hasattr(value, "stored"):
        return value.stored()
    if dataclasses.is_dataclass(value):
        return {f.name: getattr(value, f.name) for f in dataclasses.fields(value) if f.init}
    return value._asdict()
