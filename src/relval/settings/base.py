"""Frozen dataclasses that check themselves against their own annotations.

One class is at once a function's keyword options, a command's flags, their help, and the keys of a
TOML file. Classes combine by inheritance, so the whole stays flat.
"""

import datetime as dt
import functools
import math
import numbers
import os
import types
from collections.abc import Callable, Iterable, Mapping
from dataclasses import MISSING, dataclass, fields, replace
from pathlib import Path
from typing import (
    Annotated,
    Any,
    ClassVar,
    Literal,
    Protocol,
    Self,
    Union,
    get_args,
    get_origin,
    runtime_checkable,
)
from typing import get_type_hints as type_hints

from relval.durations import parse_duration
from relval.errors import SettingsError, suggest


@dataclass(frozen=True)
class Range:
    """The numbers that a setting may take; `strict` leaves out the lower end."""

    low: float
    high: float = math.inf
    strict: bool = False

    def __contains__(self, value: float) -> bool:
        return (value > self.low if self.strict else value >= self.low) and value <= self.high

    def __str__(self) -> str:
        low = f"above {self.low:,g}" if self.strict else f"at least {self.low:,g}"
        return low if self.high == math.inf else f"{low} and at most {self.high:,.10g}"


PERCENT = "may be written as a percentage"
"""Marks a number that may be given as ``5%`` as well as 0.05."""

BARS = "may be written as a duration"
"""Marks a count of bars that may be given as ``90d``. It stays text until the bar is known."""
AUTO: Any = "auto"
"""The default of a setting that depends on the length of a bar. It also marks such a setting."""

Duration = Annotated[str, "a length of time"]
Positive = Annotated[float, Range(0, strict=True)]
NonNegative = Annotated[float, Range(0)]
Share = Annotated[float, Range(0, 1), PERCENT]
PositiveShare = Annotated[float, Range(0, 1, strict=True), PERCENT]
Rate = Annotated[float, Range(-1, 1), PERCENT]
Time = Annotated[str, "a date, or a row or day number"]
Count = Annotated[int, Range(1)]
Whole = Annotated[int, Range(0)]
Bars = Annotated[int, Range(1), BARS]

Names = Annotated[tuple[str, ...], "split at commas"]
"""Given as ``a,b`` or as a list. From Python it may also hold objects, or be a dict of them."""

Assignments = Annotated[tuple[str, ...], "name=value"]
"""Given as ``name=value`` strings or, from Python and TOML, as a mapping."""


@dataclass(frozen=True)
class Named:
    """An item of `Names` that was given in a dict."""

    name: str
    value: Any


@runtime_checkable
class Table(Protocol):
    """A frame, a Series, a dict or a list, which Python callers may give in place of a file."""

    def __len__(self) -> int: ...


@dataclass(frozen=True, kw_only=True)
class Settings:
    """The base of all settings. Values are converted and checked on creation."""

    unrecorded: ClassVar[tuple[str, ...]] = ("out", "overwrite", "jobs", "cluster", "resume")
    """Settings that say where and how work is done, and can't change a result."""

    def __post_init__(self) -> None:
        for name in field_hints(type(self)):
            self._assign(name, getattr(self, name))

    def _assign(self, name: str, value: Any) -> None:
        object.__setattr__(self, name, _convert(name, field_hints(type(self))[name], value))

    @classmethod
    def of(cls, settings: Self | None, changes: Mapping[str, Any]) -> Self:
        """Return `settings`, or the defaults, with keyword `changes` applied."""
        for name in changes.keys() - field_hints(cls).keys():
            raise SettingsError(f"There is no setting {name!r}. {suggest(name, field_hints(cls))}")
        if settings is not None and not isinstance(settings, cls):
            raise SettingsError(f"Expected {cls.__name__} or keywords, not {settings!r}.")
        required = {field.name for field in fields(cls) if field.default is MISSING}
        if settings is None and (missing := required - changes.keys()):
            raise SettingsError(f"Give {' and '.join(map(flag, sorted(missing)))}.")
        return cls(**changes) if settings is None else replace(settings, **changes)

    def only[S: Settings](self, part: type[S]) -> S:
        """Return just the settings of one base class."""
        return part(**{name: getattr(self, name) for name in field_hints(part)})

    def record(self) -> dict[str, Any]:
        """Return the settings that decide a result, as JSON values. A `Table` is None."""
        hints = field_hints(type(self))
        values = {name: getattr(self, name) for name in sorted(hints.keys() - set(self.unrecorded))}
        tables = {name for name in values if Table in get_args(hints[name])}
        return {
            name: None
            if name in tables and not isinstance(value, str | Path | float)
            else _plain(value)
            for name, value in values.items()
        }

    @classmethod
    def names(cls) -> set[str]:
        """Return the name of every setting."""
        return set(field_hints(cls))


def flag(name: str) -> str:
    """Spell a setting as its command-line flag."""
    return "--" + name.replace("_", "-")


def _field_hints(cls: type) -> Mapping[str, Any]:
    hints = type_hints(cls, include_extras=True)
    return {field.name: hints[field.name] for field in fields(cls)}


field_hints: Callable[[type], Mapping[str, Any]] = functools.cache(_field_hints)
"""Return the annotation of each field of a settings class."""


def _plain(value: Any) -> Any:
    if isinstance(value, tuple):
        return [_plain(item) for item in value]
    if isinstance(value, Path):
        return str(value)
    if isinstance(value, Named):
        return f"{value.name}={_plain(value.value)}"
    return value if isinstance(value, str | int | float | None) else type(value).__name__


def _convert(name: str, hint: Any, value: Any) -> Any:
    try:
        return _as(hint, value)
    except TypeError, ValueError, OverflowError:
        raise SettingsError(f"{flag(name)} must be {_describe(hint)}, not {value!r}.") from None


def _as(hint: Any, value: Any) -> Any:
    """Convert `value` to the annotated type, or raise TypeError or ValueError."""
    origin, args = get_origin(hint), get_args(hint)
    if hint == Names:
        return _names(value)
    if hint == Assignments:
        return _assignments(value)
    if hint == Duration:
        return _require(value, isinstance(value, str) and parse_duration(value) > 0).strip().lower()
    if origin in (Union, types.UnionType):
        for member in args[:-1]:
            try:
                return _as(member, value)
            except TypeError, ValueError, OverflowError:
                continue
        return _as(args[-1], value)
    if origin is Annotated:
        if BARS in args and isinstance(value, str) and value.strip()[-1:].isalpha():
            return value if value == AUTO and AUTO in args else _as(Duration, value)
        if PERCENT in args and isinstance(value, str) and value.strip().endswith("%"):
            value = float(f"{value.strip()[:-1].strip()}e-2")
        value = _as(args[0], value)
        return _require(value, all(value in arg for arg in args if isinstance(arg, Range)))
    if origin is Literal:
        return _require(value, value in args)
    if origin is tuple:
        items = _items(value)
        kinds = [args[0]] * len(items) if args[-1] is ... else args
        return tuple(_as(kind, item) for kind, item in zip(kinds, items, strict=True))
    return _scalar(hint, value)


def _scalar(kind: type, value: Any) -> Any:
    if kind is bool:
        value = {"true": True, "false": False}.get(str(value).lower())
    elif kind in (int, float) and not isinstance(value, bool):
        if kind is int and isinstance(value, str) and not value.strip().isdecimal():
            value = _require(int(float(value)), float(value).is_integer())  # 1e6, but never 2.5
        _require(value, kind is float or isinstance(value, str | numbers.Integral))
        return _require(kind(value), math.isfinite(kind(value)))
    elif kind is str and isinstance(value, dt.date | numbers.Real | os.PathLike):
        return str(value)
    elif kind is Path:
        return Path(value)
    return _require(value, isinstance(value, kind) and (kind is bool) == isinstance(value, bool))


def _require(value: Any, condition: bool) -> Any:
    if not condition:
        raise ValueError(value)
    return value


def _items(value: Any) -> list[Any]:
    """A list of values from one value, a collection, or text with commas."""
    single = isinstance(value, str) or hasattr(value, "fit") or hasattr(value, "columns")
    many = isinstance(value, Iterable) and not single
    items = []
    for item in value if many else [value]:
        items += [part.strip() for part in item.split(",")] if isinstance(item, str) else [item]
    return items


def _names(value: Any) -> tuple[Any, ...]:
    names: list[Any] = []
    for item in [value] if isinstance(value, Mapping) else _items(value):
        if isinstance(item, Mapping):
            names += [Named(*pair) for pair in item.items()]
        elif not isinstance(item, str) or item:
            names.append(item)
    return tuple(names)


def _assignments(value: Any) -> tuple[str, ...]:
    if isinstance(value, Mapping):
        value = [f"{key}={','.join(map(str, _items(items)))}" for key, items in value.items()]
    texts = (value,) if isinstance(value, str) else tuple(value)
    return _require(texts, all("=" in text.strip("=") for text in texts))


def _describe(hint: Any) -> str:
    origin, args = get_origin(hint), get_args(hint)
    if hint == Assignments:
        return "written as name=value"
    if hint == Duration:
        return "a duration such as 5min, 90d or 2y"
    if origin in (Union, types.UnionType):
        return " or ".join(_describe(arg) for arg in args if arg is not type(None))
    if origin is Annotated:
        limits = [str(arg) for arg in args if isinstance(arg, Range)]
        limits += [f"or {_describe(Duration)}"] if BARS in args else []
        return " ".join([_describe(args[0]), *limits]).replace(
            "number at least", "number of at least"
        )
    if origin is Literal:
        return "one of " + ", ".join(map(str, args))
    if origin is tuple:
        return (
            f"{'a list' if args[-1] is ... else f'{len(args)} values'}, each {_describe(args[0])}"
        )
    kinds: dict[Any, str] = {
        int: "a whole number",
        float: "a number",
        bool: "true or false",
        Path: "a path",
    }
    kinds[Table] = "a table"
    return kinds.get(hint, "text")
