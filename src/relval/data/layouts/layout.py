"""A layout as a declarative entry: the known ones, a user's own, and which one a header has."""

import fnmatch
import functools
import json
import re
import tomllib
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, fields
from importlib.resources import files
from typing import Any, Literal, get_args, get_origin

import polars as pl

from relval.data.io.cells import normalise_name
from relval.errors import SettingsError, suggest

Kind = Literal["prices", "options"]
Values = dict[str, list[str]]
_WIDEST = 150  # no vendor's identifying columns stand further right


@dataclass(frozen=True, eq=False, kw_only=True)
class Layout:
    """What a vendor's columns hold, and the conventions that its numbers follow.

    A column is named without regard to case, spaces or punctuation, and ``A|B`` is the first of
    those that the file has. Of two that differ only so, the exact spelling decides. In a pattern,
    each named group gives the role of that name. The groups ``year``, ``month`` and ``day``
    together give a price's date, or an option's expiry.

    Attributes
    ----------
    identify : the columns that a header must have, each as often as it is listed. Here ``*`` and
        ``?`` are wildcards.
    first_row : patterns for cells of the first row, where the names alone don't identify it. With
        a `header`, they identify the files that lack one.
    required : the columns that a file must have. In a user's layout, all that it names.
    header : the names of the columns, for files that don't give them.
    columns : the column of each role. No other is read. With none, the roles are inferred.
    title, file_name : patterns for the lines above the header, with tabs between their cells, and
        for the file's name. They fill the roles that have no column.
    section : a pattern for rows of text that head the rows below them.
    symbol : a pattern for each contract's symbol.
    keep : the rows to read, by the values of a column.
    marks : the rows that are a ``midpoint`` or are ``delisted``, by the values of a column.
    scale : what to multiply a role's numbers by.
    side_by_side : each row has a call, and to its right a put.
    negative_is_midpoint : a negative price is the middle of the quotes, on a day with no trade.
    adjusted_by_factor : prices have been multiplied by the factor, and volume divided by it.
    priced_in_underlying : an option's price is in units of its underlying.
    """

    name: str
    kind: Kind = "prices"
    identify: list[str] = field(default_factory=list)
    first_row: dict[str, str] = field(default_factory=dict)
    required: list[str] = field(default_factory=list)
    header: list[str] = field(default_factory=list)
    columns: dict[str, str] = field(default_factory=dict)
    title: list[str] = field(default_factory=list)
    file_name: str = ""
    section: str = ""
    symbol: str = ""
    keep: Values = field(default_factory=dict)
    marks: dict[str, Values] = field(default_factory=dict)
    scale: dict[str, float] = field(default_factory=dict)
    side_by_side: bool = False
    negative_is_midpoint: bool = False
    adjusted_by_factor: bool = False
    priced_in_underlying: bool = False

    def role(self, name: str) -> tuple[str, int] | None:
        """Return a column's role, and its rank among the names for that role."""
        return self._roles.get(name) or self._roles.get(normalise_name(name))

    def flags(self, name: str) -> bool:
        """Whether a column's values decide which rows are kept or marked."""
        tables = (self.keep, *self.marks.values())
        return any(is_named(name, column) for table in tables for column in table)

    def identifies(self, names: Sequence[str]) -> bool:
        """Whether a header has the columns that identify this layout."""
        return bool(self.identify) and all(
            sum(is_named(name, column) for name in names) >= times
            for column, times in Counter(self.identify).items()
        )

    def starts_with(self, names: Sequence[str], row: Sequence[str]) -> bool:
        """Whether the first row of data under these names fits `first_row`."""
        cells = list(zip(names, row, strict=False))
        return all(
            any(is_named(name, column) and re.fullmatch(form, cell) for name, cell in cells)
            for column, form in self.first_row.items()
        )

    @functools.cached_property
    def _roles(self) -> dict[str, tuple[str, int]]:
        return {
            spell(name): (role, 0 if self.side_by_side else rank)
            for spell in (normalise_name, str)
            for role, names in self.columns.items()
            for rank, name in enumerate(names.split("|"))
        }


def is_named(name: str, column: str) -> bool:
    """Whether a name in a file is the `column` of a layout.

    >>> is_named(" Close Price", "LAST|CLOSE_PRICE"), is_named("IBM US Equity", "* Equity")
    (True, True)
    """
    return any(
        fnmatch.fnmatchcase(name.casefold(), each.casefold())
        if "*" in each
        else normalise_name(name) == normalise_name(each)
        for each in column.split("|")
    )


@functools.cache
def known_layouts() -> Mapping[str, Layout]:
    """Return the layouts that are recognised, by name, in the order in which they are tried."""
    return {name: _layout(name, entry) for name, entry in _entries().items()}


def recognise(kind: Kind, names: Sequence[str], first_row: Sequence[str]) -> Layout | None:
    """Return the known layout that has this header and this first row, if one does."""
    for layout in identified(kind, tuple(names[:_WIDEST])):
        if layout.header or layout.starts_with(names, first_row):
            return layout
    return None


def recognise_headerless(kind: Kind, first_row: Sequence[str]) -> Layout | None:
    """Return the known layout whose files start with such a row of data, if one does."""
    width = max(place for place, cell in enumerate(first_row, 1) if cell)
    for layout in known_layouts().values():
        same_shape = layout.kind == kind and len(layout.header) == width
        if same_shape and layout.starts_with(layout.header, first_row):
            return layout
    return None


def chosen_layout(choice: str, kind: Kind, roles: Sequence[str]) -> Layout:
    """Return the layout that ``--layout`` gives: a known name, or an entry in JSON."""
    if choice.lower() in known_layouts():
        layout = known_layouts()[choice.lower()]
        if layout.kind != kind:
            raise SettingsError(f"--layout {choice} holds {layout.kind}, and {kind} are needed.")
        return layout
    if not choice.startswith("{"):
        raise SettingsError(f"There is no layout {choice!r}. {suggest(choice, known_layouts())}")
    try:
        entry = json.loads(choice)
    except ValueError as error:
        raise SettingsError(f"Can't read --layout {choice}: {error}.") from error
    _check_entry(entry)
    aliases = {"price": "close"} if kind == "prices" else {"close": "price"}
    columns = {aliases.get(role, role): name for role, name in entry.get("columns", {}).items()}
    tables = (entry.get("keep", {}), *entry.get("marks", {}).values())
    named = [*columns.values(), *(name for table in tables for name in table)]
    entry = {"required": named} | entry | {"kind": kind, "columns": columns}
    layout = _layout(entry.get("name", "your own"), entry)
    for role in {*entry.get("columns", ()), *layout.scale} - set(roles):
        raise SettingsError(f"The layout has no role {role!r}. {suggest(role, roles)}")
    for mark in layout.marks.keys() - {"midpoint", "delisted"}:
        raise SettingsError(f"The layout's marks are midpoint and delisted, not {mark!r}.")
    for pattern in (*layout.title, layout.file_name, layout.section, layout.symbol):
        for group in set(_groups(pattern)) - {*roles, "year", "month", "day"}:
            raise SettingsError(f"The layout has no role {group!r}. {suggest(group, roles)}")
    return layout


@functools.lru_cache(maxsize=256)
def identified(kind: Kind, names: tuple[str, ...]) -> list[Layout]:
    """Return the known layouts whose identifying columns a header has."""
    layouts = known_layouts().values()
    return [layout for layout in layouts if layout.kind == kind and layout.identifies(names)]


@functools.cache
def _entries() -> dict[str, dict[str, Any]]:
    return tomllib.loads(files(__package__).joinpath("known.toml").read_text("utf-8"))


def _layout(name: str, entry: Mapping[str, Any]) -> Layout:
    """An entry that is ``like`` another replaces only its own keys, and its own columns."""
    base = _entries()[entry["like"]] if "like" in entry else {}
    columns = base.get("columns", {}) | entry.get("columns", {})
    values = {**base, **entry, "columns": columns, "name": name}
    return Layout(**{key: value for key, value in values.items() if key != "like"})


def _check_entry(entry: Mapping[str, Any]) -> None:
    types: dict[str, Any] = {each.name: each.type for each in fields(Layout)}
    types |= {"like": str, "kind": str}
    for key, value in entry.items():
        if key not in types:
            raise SettingsError(f"A layout has no key {key!r}. {suggest(key, types)}")
        if not _is_a(value, types[key]):
            kind = types[key] if get_args(types[key]) else types[key].__name__
            raise SettingsError(f"The layout's {key} must be a {kind}, not {value!r}.")
    if (like := entry.get("like")) and like not in _entries():
        raise SettingsError(f"There is no layout {like!r}. {suggest(like, _entries())}")


def _is_a(value: Any, kind: Any) -> bool:
    if container := get_origin(kind):
        items = value.values() if isinstance(value, dict) else value
        return isinstance(value, container) and all(_is_a(i, get_args(kind)[-1]) for i in items)
    return isinstance(value, int | float if kind is float else kind)


def _groups(pattern: str) -> list[str]:
    if not pattern:
        return []
    try:
        return pl.Series([""]).str.extract_groups(pattern).struct.fields
    except pl.exceptions.PolarsError as error:
        raise SettingsError(f"The layout's pattern {pattern!r} is not valid: {error}") from error
