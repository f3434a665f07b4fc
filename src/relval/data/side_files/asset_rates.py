"""A rate for each asset, and optionally for each date: spreads, and the cost of borrowing."""

from collections.abc import Sequence

import numpy as np
import polars as pl

from relval.data.history import forward_filled
from relval.data.io.cells import as_text
from relval.data.io.column_names import Vocabulary
from relval.data.io.loading import Source, load
from relval.data.io.sheet import Sheet
from relval.data.provenance import Provenance, fingerprint
from relval.data.side_files.lookups import key_column
from relval.data.side_files.reader import as_table, matched_names
from relval.errors import DataError, join_names
from relval.settings import FileOptions

_MOST = {"spread": 10_000.0, "borrow": 2.0}
_PER_PERCENT = {"spread": 100.0, "borrow": 0.01}
_UNITS = {"spread": "basis points", "borrow": "decimals such as 0.03, or with a % sign"}


def read_asset_rates(
    source: Source,
    role: str,
    dates: np.ndarray,
    assets: Sequence[str],
    default: float,
    options: FileOptions,
) -> tuple[np.ndarray, Provenance]:
    """Return (dates, assets) values of ``"spread"`` in basis points, or of the ``"borrow"`` rate.

    A dated value holds from its date on. An asset with none takes that date's median, and before
    the file has any value, `default`.
    """
    words = Vocabulary(("asset", "date", role), units=False).with_user_columns(options.column)
    loaded = load(
        as_table(source, "asset", role), words, options, lambda sheet: _rows(sheet, role, dates)
    )
    rows = pl.concat(loaded.parts).sort("day", maintain_order=True)
    known, column = (
        matched_names(rows["asset"].unique(), assets),
        {a: i for i, a in enumerate(assets)},
    )
    if not known:
        raise DataError(f"{loaded.name} names none of the assets, which are {join_names(assets)}.")
    if lacking := sorted(set(assets) - set(known.values())):
        loaded.notes.append(
            f"These assets are not in it, and take its median: {join_names(lacking)}."
        )
    rows = rows.filter(pl.col("asset").is_in(list(known)))
    days, first = np.unique(rows["day"], return_inverse=True)
    table = np.full((len(days), len(assets)), np.nan)
    table[
        first,
        rows["asset"].replace_strict({name: column[known[name]] for name in known}).to_numpy(),
    ] = rows["value"]
    table = forward_filled(table)
    table = np.vstack(
        [
            np.full(len(assets), default),
            np.where(np.isnan(table), np.nanmedian(table, axis=1, keepdims=True), table),
        ]
    )
    rates = table[np.searchsorted(days, dates.astype(np.int64), "right")]
    return rates, loaded.provenance(fingerprint(*rows), "", "")


def _rows(sheet: Sheet, role: str, dates: np.ndarray) -> pl.DataFrame:
    key, time = key_column(sheet, "asset"), sheet.place("date")
    others = set(sheet.header.needed) - {key, time}
    if (place := others.pop() if len(others) == 1 else sheet.place(role)) is None:
        sheet.lacks(f"the {role}", f"Name it with --column {role}=NAME")
    sheet.trim(key if time is None else time, footer=time is not None)
    sheet.keep(
        sheet.numbers(place, percent=True).is_not_null() & sheet[key].is_not_null(),
        "rows with no value",
    )
    sheet.require_rows()
    values = sheet.numbers(place, percent=True)
    if "%" in sheet.header.names[place] or sheet[place].cast(pl.String).str.contains("%").any():
        values *= _PER_PERCENT[role]
    for row in ((values < 0) | (values > _MOST[role])).arg_true():
        sheet.refuse(row, place, f"{values[row]:g} is out of range. Give {_UNITS[role]}")
    days = np.full(len(values), np.iinfo(np.int64).min)
    if time is not None:
        times, codes = sheet.times(time)
        if times.dtype.kind != dates.dtype.kind:
            sheet.refuse(0, time, "its times are of another kind than the prices'. Correct them")
        days = times.astype(np.int64)[codes]
    rows = pl.DataFrame({"asset": as_text(sheet[key]), "day": days, "value": values})
    keys = rows["asset", "day"].to_struct()
    for row in (~keys.is_first_distinct() & rows.to_struct().is_first_distinct()).arg_true():
        sheet.refuse(row, key, f"{rows['asset'][row]} has two values. Keep one")
    return rows
