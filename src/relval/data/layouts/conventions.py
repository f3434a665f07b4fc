"""Applying a layout's conventions, after which a sheet's roles mean what they do in any other."""

from collections.abc import Collection

import polars as pl

from relval.data.io import files
from relval.data.io.column_names import TEXT
from relval.data.io.sheet import NoRows, Sheet
from relval.data.layouts.layout import Layout, Values, is_named
from relval.errors import DataError, suggest

_BAR = ("close", "open", "high", "low")
_QUOTED = ("price", "bid", "ask")
_KEYS = ("date", "expiry", "strike", "asset", "contract")
_DATE_PARTS = ("year", "month", "day")


def apply_conventions(sheet: Sheet, overridden: Collection[str] = ()) -> None:
    """Rewrite a sheet by its layout, if it has one.

    The `overridden` roles are given by options, so the title and the file's name don't fill them.
    """
    if (layout := sheet.header.vocabulary.layout) is None:
        return
    for column in layout.required:
        if not any(is_named(name, column) for name in sheet.header.names):
            raise DataError(
                f"{sheet.name} has no column {column!r}, which the layout names. "
                f"{suggest(column, filter(None, sheet.header.names))}"
            )
    places = sheet.header.places
    key = next((role for role in _KEYS if role in places), None)
    if layout.section:
        _read_sections(sheet, layout)
    if layout.columns and key:
        sheet.trim(places[key][0], footer=key not in TEXT)
    if (kept := _flagged(sheet, layout.keep)) is not None:
        wanted = ", ".join(value for values in layout.keep.values() for value in values)
        names = " or ".join(layout.keep)
        if len(kept) and not kept.any():
            raise NoRows(f"{sheet.name} has no row whose {names} is {wanted}, as its layout keeps.")
        sheet.keep(kept, f"rows whose {names} is not {wanted}")
    sheet.require_rows()
    if layout.side_by_side:
        sheet.stack_calls_and_puts()
    _read_surroundings(sheet, layout, overridden)
    if layout.symbol and (place := sheet.place("contract")) is not None:
        _read_symbols(sheet, layout, place)
    for role, factor in layout.scale.items():
        _multiply(sheet, (role,), factor)
    if layout.kind == "prices":
        _convert_prices(sheet, layout)
    elif layout.priced_in_underlying:
        if (place := sheet.place("spot")) is None:
            sheet.lacks("the spot, in which its prices are stated", "Add --column spot=NAME")
        _multiply(sheet, _QUOTED, sheet.numbers(place))


def _convert_prices(sheet: Sheet, layout: Layout) -> None:
    if layout.columns and sheet.place("close", "adjusted") is None:
        sheet.lacks(f"closes in the layout {layout.name}", "Name it with --column price=NAME")
    if layout.columns and sheet.place("date") is None:
        renamed = ", or give the file its vendor's name" if "<day>" in layout.file_name else ""
        sheet.lacks("the date", f"Name it with --column date=NAME{renamed}")
    for mark, values in layout.marks.items():
        if (marked := _flagged(sheet, values)) is not None:
            sheet.put(mark, marked.cast(pl.Float64))
    if layout.negative_is_midpoint:
        for role in _BAR:
            if (place := sheet.place(role)) is not None:
                prices = sheet.numbers(place)
                sheet.put(role, prices.abs())
                if role == "close":
                    sheet.put("midpoint", (prices < 0).cast(pl.Float64))
    if layout.adjusted_by_factor and (place := sheet.place("factor")) is not None:
        factor = sheet.numbers(place)
        sheet.put("adjusted", sheet.numbers(sheet.header.places["close"][0]))
        _multiply(sheet, _BAR, 1 / factor)
        _multiply(sheet, ("volume",), factor)


def _multiply(sheet: Sheet, roles: Collection[str], factor: float | pl.Series) -> None:
    for role in roles:
        if (place := sheet.place(role)) is not None:
            sheet.put(role, (sheet.numbers(place) * factor).round_sig_figs(14))


def _flagged(sheet: Sheet, values: Values) -> pl.Series | None:
    """The rows that have one of the values in each column; None where the sheet lacks them all."""
    found = []
    for column, wanted in values.items():
        for place, name in enumerate(sheet.header.names):
            if is_named(name, column):
                distinct, codes = sheet.text(place)
                found.append(distinct.is_in(wanted).fill_null(False).gather(codes))
    return pl.select(pl.all_horizontal(found)).to_series() if found else None


def _read_sections(sheet: Sheet, layout: Layout) -> None:
    text = sheet.frame.select(
        pl.concat_str(pl.all().cast(pl.String), separator="\t", ignore_nulls=True)
    ).to_series()
    heads = text.str.contains(layout.section)
    if heads.any():
        for column in _roles_in(text, layout.section, layout):
            sheet.put(column.name, column.forward_fill())
        sheet.keep(~heads, "headings of sections")


def _read_surroundings(sheet: Sheet, layout: Layout, overridden: Collection[str]) -> None:
    """Take what has no column from the title, and from the file's name."""
    sources = [(sheet.header.title, pattern) for pattern in layout.title]
    if layout.file_name:
        sources.append((files.stem(sheet.name), layout.file_name))
    for text, pattern in sources:
        for found in _roles_in(pl.Series([text]), pattern, layout):
            if found.count() and found.name not in {*overridden, *sheet.header.places}:
                sheet.put(found.name, found.new_from_index(0, sheet.frame.height))


def _read_symbols(sheet: Sheet, layout: Layout, place: int) -> None:
    distinct, codes = sheet.text(place)
    terms = _roles_in(distinct, layout.symbol, layout)
    for column in terms:
        values = column.cast(pl.Float64, strict=False) if column.name == "strike" else column
        sheet.put(column.name, values.gather(codes))
    fits = distinct.str.contains(layout.symbol).fill_null(False)
    if not fits.any():
        problem = f"{distinct[int(codes[0])]!r} is no symbol of the layout {layout.name}"
        sheet.refuse(0, place, f"{problem}. Give the expiry, the strike and the type columns")
    sheet.keep(fits.gather(codes), "rows whose symbol is no option's")


def _roles_in(text: pl.Series, pattern: str, layout: Layout) -> pl.DataFrame:
    """A column for each of a pattern's groups, with the parts of a date joined."""
    groups = text.str.extract_groups(pattern).struct.unnest()
    if not set(_DATE_PARTS) <= set(groups.columns):
        return groups
    year = pl.col("year").str.replace(r"^(\d\d)$", "20$1")
    date = pl.concat_str(year, "month", "day", separator="-")
    role = "date" if layout.kind == "prices" else "expiry"
    return groups.with_columns(date.alias(role)).drop(_DATE_PARTS)
