"""A table of any columns, for a user's own function."""

import polars as pl

from relval.data.io.column_names import Vocabulary
from relval.data.io.loading import Source, load
from relval.data.io.sheet import Sheet
from relval.settings import FileOptions


def read_table(source: Source, time: str) -> pl.DataFrame:
    """Read every column under its own name: as numbers where it has only those, or else as text.

    `time` becomes dates, unless it holds numbers or clock times.
    """

    def column(sheet: Sheet, place: int) -> pl.Series:
        cells = sheet[place]
        if cells.dtype != pl.String and not (sheet.mark and cells.dtype.is_float()):
            return cells
        if place == sheet.place("date") and sheet.holds_dates(place):
            return cells if cells.str.contains(":").any() else sheet.dates(place)
        if cells.dtype == pl.String and (
            sheet.holds_text(place) or cells.str.contains(r"^0\d|_").any()
        ):
            return cells
        numbers = sheet.numbers(place)
        return numbers.cast(pl.Int64) if (numbers % 1 == 0).fill_null(False).all() else numbers

    def build(sheet: Sheet) -> pl.DataFrame:
        sheet.trim(sheet.header.places["date"][0])
        sheet.require_rows()
        names = enumerate(sheet.header.names)
        return pl.DataFrame({name: column(sheet, place) for place, name in names if name})

    words = Vocabulary(("date", "asset"), given=(("date", time),))
    return pl.concat(load(source, words, FileOptions(), build).parts, how="diagonal_relaxed")
