"""Point-in-time membership: which assets were in the universe on each date."""

from collections.abc import Sequence

import numpy as np
import polars as pl

from relval.data.io.cells import BLANKS, as_text
from relval.data.io.column_names import Vocabulary
from relval.data.io.loading import Source, load
from relval.data.io.sheet import Sheet
from relval.data.provenance import Provenance, fingerprint
from relval.data.side_files.lookups import key_column
from relval.data.side_files.reader import as_table, matched_names
from relval.errors import DataError, join_names
from relval.settings import FileOptions

_WORDS = Vocabulary(("start", "end", "asset", "date"), units=False)
_ALWAYS, _NEVER = -(2**40), 2**40
_OPEN_ENDED = r"(?i)^(?:current|present|now|today|(?:99|2[2-9])\d\d\D?\d\d\D?\d\d.*)$"


def read_universe(
    source: Source, dates: np.ndarray, assets: Sequence[str], options: FileOptions
) -> tuple[np.ndarray, Provenance]:
    """Return (dates, assets) membership.

    The table has ``asset, start, end``, with both dates included and a blank for no limit; or
    ``date, asset`` snapshots, each of which holds until the next.

    Examples
    --------
    >>> spells = pl.DataFrame({"asset": ["A", "B"], "start": [0, 2], "end": [1, None]})
    >>> read_universe(spells, np.arange(3), ["A", "B"], FileOptions())[0].tolist()
    [[True, False], [True, False], [False, True]]
    """
    loaded = load(
        as_table(source, "asset"),
        _WORDS.with_user_columns(options.column),
        options,
        lambda sheet: _spells(sheet, dates),
    )
    spells = pl.concat(loaded.parts)
    if spells["is_snapshot"].any():
        taken = spells["start"].unique().sort()
        ends = (taken.shift(-1) - 1).fill_null(_NEVER)
        spells = spells.with_columns(end=pl.col("start").replace_strict(taken, ends))
    known = matched_names(spells["asset"].unique(), assets)
    days, column = dates.astype(np.int64), {asset: place for place, asset in enumerate(assets)}
    starts, stops = (
        np.searchsorted(days, spells["start"]),
        np.searchsorted(days, spells["end"], "right"),
    )
    columns = (
        spells["asset"]
        .replace_strict(
            {name: column[known[name]] for name in known}, default=-1, return_dtype=pl.Int64
        )
        .to_numpy()
    )
    changes = np.zeros(
        (len(days) + 1, len(assets) + 1), np.int16
    )  # the last column takes the unknown
    np.add.at(changes, (starts, columns), 1)
    np.add.at(changes, (stops, columns), -1)
    members = changes[:-1, :-1].cumsum(axis=0, dtype=np.int16) > 0
    if not members.any():
        raise DataError(
            f"{loaded.name} has no member among the assets on their dates. They are "
            f"{join_names(assets)}."
        )
    if len(absent := spells["asset"].filter((columns < 0) & (starts < stops)).unique().sort()):
        loaded.notes.append(
            f"{len(absent):,} members of these dates have no prices, which may flatter the result: "
            f"{join_names(absent)}."
        )
    return members, loaded.provenance(fingerprint(*spells.sort(pl.all())), "", "")


def _spells(sheet: Sheet, dates: np.ndarray) -> pl.DataFrame:
    key = key_column(sheet, "asset")
    start, end = sheet.place("start", "date"), sheet.place("end")
    sheet.trim(key if start is None or "start" in sheet.header.places else start, footer=False)
    sheet.keep(sheet[key].is_not_null() & ~_is_footer(sheet, key, start), "lines with no member")
    sheet.require_rows()
    if start is None and (
        unnamed := [p for p in range(len(sheet.header.names)) if p != end and sheet.holds_dates(p)]
    ):
        sheet.lacks("the start", f"Name it with --column start={sheet.header.names[unnamed[0]]}")
    spells = pl.DataFrame({"asset": as_text(sheet[key]), **_limits(sheet, start, end, dates)})
    for row in (spells["end"] < spells["start"]).arg_true():
        sheet.refuse(row, end, "the membership ends before it starts. Correct it")
    spells = spells.with_columns(is_snapshot=end is None and "date" in sheet.header.places)
    listed = spells.with_columns(pl.col("asset").str.split(","))  # a snapshot may be one cell
    return listed.explode("asset").with_columns(pl.col("asset").str.strip_chars())


def _is_footer(sheet: Sheet, key: int, start: int | None) -> pl.Series:
    """A sentence or a total in place of a ticker, with no date beside it."""
    words = sheet[key].cast(pl.String).str.contains(r"(?i)^total|\S \S+ \S|:")
    return words & (sheet[start].is_null() if start is not None else False)


def _limits(
    sheet: Sheet, start: int | None, end: int | None, dates: np.ndarray
) -> dict[str, np.ndarray]:
    """Both columns as day numbers.

    They are read together, so either can settle the other's order.
    """
    limits = {
        "start": np.full(sheet.frame.height, _ALWAYS),
        "end": np.full(sheet.frame.height, _NEVER),
    }
    places = {name: place for name, place in (("start", start), ("end", end)) if place is not None}
    cells = [sheet[place].cast(pl.String).str.strip_chars() for place in places.values()]
    if not cells:
        return limits
    text = pl.concat(cells)
    given = ~(text.str.to_lowercase().is_in(BLANKS) | text.str.contains(_OPEN_ENDED)).fill_null(
        True
    )
    if given.any():
        times, codes = sheet.times_of(
            text.set(~given, text.filter(given)[0]), list(places.values())
        )
        if times.dtype.kind != dates.dtype.kind:
            kind = "dates" if dates.dtype.kind == "M" else "row numbers"
            sheet.refuse(
                0, next(iter(places.values())), f"the prices have {kind}. Give those here too"
            )
        days, known = (
            np.split(each, len(places))
            for each in (times.astype(np.int64)[codes], given.to_numpy())
        )
        for name, values, is_known in zip(places, days, known, strict=True):
            limits[name] = np.where(is_known, values, limits[name])
    return limits
