"""What each quote is a quote of: from its columns, or else from its symbol or its name."""

import re

import numpy as np
import polars as pl

from relval.data.io.cells import as_text
from relval.data.io.sheet import Sheet

_OCC = r"^(?:O:|\.)?(?<root>[A-Z][A-Z.]*\d??)\s*(?<expiry>\d{6})(?<type>[CP])(?<strike>[\d.]+)$"
_CALL = r"^(?:c|calls?|ce|co|true|คอล.*)$|call|[认認]?[购購]|看[涨漲]|[买買][权權]|\d-?c-?\d"
_PUT = r"^(?:p|puts?|pe|po|false|พุท.*)$|put|[认認]?沽|看跌|[卖賣][权權]|\d-?p-?\d"
_VARIANT = re.compile(r"[A-Z.]+[W1-9]|NDXP")
_NAMED = r"^(.+?)(?:期[权權]|[购購沽]\d)"


def text(sheet: Sheet, role: str) -> pl.Series:
    """A role's cells, all null where the sheet has none."""
    place = sheet.place(role)
    if place is None:
        return pl.repeat(None, sheet.frame.height, dtype=pl.String, eager=True)
    names, codes = sheet.text(place)
    return names.gather(codes)


def symbols(contracts: pl.Series) -> pl.DataFrame:
    """The root, expiry, type and strike in OCC symbols such as ``AAPL251219C00150000``."""
    part = pl.col("strike")
    eighths = part.str.contains(r"^\d{8}$")
    return (
        contracts.str.to_uppercase()
        .str.extract_groups(_OCC)
        .struct.unnest()
        .with_columns(
            pl.col("expiry").str.to_date("%y%m%d", strict=False),
            part.cast(pl.Float64, strict=False) / pl.when(eighths).then(1000).otherwise(1),
        )
    )


def underlyings(sheet: Sheet, roots: pl.Series) -> pl.Series:
    """Each row's underlying, where anything tells. SPXW is SPX, and an adjusted AAPL1 is AAPL."""
    names = text(sheet, "underlying").fill_null(roots)
    for role in ("name", "contract"):
        if names.has_nulls():
            names = names.fill_null(text(sheet, role).str.extract(_NAMED))
    distinct = set(names.drop_nulls().unique())
    parents = {name: name[:-1] for name in distinct if _VARIANT.fullmatch(name)}
    parents = {name: parent for name, parent in parents.items() if parent in distinct}
    return names.replace(parents) if parents else names


def types(sheet: Sheet, quotes: pl.DataFrame, in_symbols: pl.Series) -> pl.Series:
    """Call or put. Where no word says which, as with 0 and 1, calls are cheaper at higher strikes.

    `quotes` has the ``date``, ``expiry``, ``strike`` and ``price`` of each row.
    """
    codes = text(sheet, "type")
    found = spelled_types(codes).fill_null(spelled_types(in_symbols))
    for role in ("name", "contract"):
        found = found.fill_null(spelled_types(text(sheet, role))) if found.has_nulls() else found
    if not found.has_nulls():
        return found
    place, unknown = sheet.place("type"), quotes.with_columns(code=codes.fill_null(""))
    falls = (
        unknown.filter(found.is_null(), pl.col("price") > 0)
        .sort("strike")
        .with_columns(step=pl.col("price").diff().over("date", "expiry", "code").sign())
        .filter(pl.col("step") != 0)
        .group_by("code")
        .agg(-pl.col("step").mean())
    )
    meaning = {code: "call" if f > 0 else "put" for code, f in falls.rows() if abs(f) > 0.7}
    guessed = unknown["code"].replace_strict(meaning, default=None, return_dtype=pl.String)
    if found.count() or len(set(meaning.values())) < len(meaning) or guessed.has_nulls():
        if place is None:
            sheet.lacks("call or put, and its prices don't tell", "Add --column type=NAME")
        row = int(np.argmax(found.is_null() & (guessed.is_null() | (found.count() > 0))))
        sheet.refuse(row, place, f"{codes[row] or ''!r} is neither call nor put. Write C or P")
    said = " and ".join(
        f"{code or 'every row'} is a {kind}" for code, kind in sorted(meaning.items())
    )
    sheet.notes.append(f"From how prices move with the strike, {said}.")
    return guessed


def spelled_types(cells: pl.Series) -> pl.Series:
    """Return ``call`` or ``put`` for each cell that says which, and null for any other."""
    distinct = cells.drop_nulls().unique()
    word = pl.lit(as_text(distinct).str.to_lowercase())
    call, put = word.str.contains(_CALL), word.str.contains(_PUT)
    kinds = pl.select(
        pl.when(call & ~put).then(pl.lit("call")).when(put & ~call).then(pl.lit("put"))
    )
    return cells.replace_strict(distinct, kinds.to_series(), default=None, return_dtype=pl.String)
