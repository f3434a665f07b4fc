"""Side files, such as holdings, sectors and rates: their options, and their names for assets."""

import os
import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace

import numpy as np
import polars as pl

from relval.data.io.cells import normalise_name
from relval.data.io.loading import Source
from relval.data.io.pandas_frames import is_pandas
from relval.errors import DataError, SettingsError
from relval.settings import FileOptions

_ADVICE = re.compile(r"--(?:column (\w+)=|(decimal|date-order|encoding|sheet)\b ?)")
_VENUES = {"sh": "sh", "ss": "sh", "xshg": "sh", "sz": "sz", "xshe": "sz", "bj": "bj", "hk": "hk"}
_VENUES |= dict.fromkeys(("us", "nyse", "nasdaq", "amex", "arca", "un", "uw", "uq"), "us")
_VENUE = "|".join(_VENUES)
_LISTING = re.compile(
    rf"(?:(?P<before>{_VENUE})(?::|\.?(?=\d)))?(?P<code>.+?)"
    rf"(?:[. ](?P<after>{_VENUE}))?(?: equity)?"
)


def first_reading[Options, T](
    read: Callable[[Options], T], preferred: Options, fallback: Options
) -> T:
    """Read with the `preferred` options, or with `fallback` where the file contradicts them."""
    try:
        return read(preferred)
    except DataError as error:
        if fallback == preferred:
            raise
        try:
            return read(fallback)
        except DataError:
            raise error from None


def read_side_file[T](name: str, settings: FileOptions, read: Callable[[FileOptions], T]) -> T:
    """Call `read` with the options of the side file `name`.

    Those are its own from ``--file-option``. The main file's ``--decimal`` and ``--date-order``
    also serve where it has none, unless it contradicts them.
    """
    try:
        own = settings.of_side_file(name)
        shared = replace(
            own,
            decimal=own.decimal or settings.decimal,
            date_order=own.date_order or settings.date_order,
        )
        return first_reading(read, shared, own)
    except (DataError, SettingsError) as error:
        advice = _ADVICE.sub(lambda found: _own_flag(name, found), str(error))
        raise type(error)(advice) from None


def _own_flag(name: str, found: re.Match[str]) -> str:
    """Advice for the main file, reworded for a side file."""
    flag = f"--file-option {name}.{found[1] or found[2]}"
    takes_value = found[1] or re.match(r"(?!must|is )\w", found.string[found.end() :])
    return f"{flag}=" if takes_value else flag + found[0][len(found[0].rstrip()) :]


def as_table(source: Source, key: str, value: str | None = None) -> Source:
    """Turn a dict, a Series or a list of names into a table with the given columns."""
    if isinstance(source, Mapping) or (is_pandas(source) and source.ndim == 1):
        if value is None:
            items = list(source.items())
            flags = all(isinstance(item, bool | np.bool_) for _, item in items)
            names = [name for name, item in items if item] if flags else [i for _, i in items]
            return pl.DataFrame({key: _texts(names)})
        if {key, value} <= set(source.keys()):
            return pl.DataFrame(dict(source), strict=False)  # a dict of columns
        names, values = list(source.keys()), [item for _, item in source.items()]
        numbers = [each.item() if isinstance(each, np.generic) else each for each in values]
        return pl.DataFrame({key: _texts(names), value: pl.Series(numbers, strict=False)})
    named = isinstance(source, str | os.PathLike) or hasattr(source, "columns")
    return source if named or value else pl.DataFrame({key: _texts(source)})


def _texts(names: Iterable[object]) -> pl.Series:
    return pl.Series([None if name is None else str(name) for name in names], dtype=pl.String)


def matched_names(names: Iterable[str], assets: Sequence[str]) -> dict[str, str]:
    """Return the asset that each name stands for, where there is exactly one.

    Case, punctuation, leading zeros and an exchange's prefix or suffix may differ.

    >>> matched_names(["brk/b", "1", "SH600000", "X"], ["BRK-B", "000001.SZ", "600000"])
    {'brk/b': 'BRK-B', '1': '000001.SZ', 'SH600000': '600000'}
    """
    known = set(assets)
    by_code: dict[str, list[tuple[str, str]]] = {}
    for asset in assets:
        code, venue = _listing(asset)
        by_code.setdefault(code, []).append((asset, venue))
    matches = {}
    for name in names:
        code, venue = _listing(name)
        found = [each for each, at in by_code.get(code, ()) if not (at and venue) or at == venue]
        if name in known or len(found) == 1:
            matches[name] = name if name in known else found[0]
    return matches


def _listing(name: str) -> tuple[str, str]:
    """A ticker's code, and its exchange if it names one."""
    found = _LISTING.fullmatch(name.strip().casefold())
    if found is None:
        return name, ""
    code = normalise_name(found["code"]) or name
    return code.lstrip("0") if code.isdigit() else code, _VENUES.get(
        found["before"] or found["after"], ""
    )
