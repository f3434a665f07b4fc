"""A side file of cash dividends."""

import polars as pl

from relval.data.io.column_names import Vocabulary
from relval.data.io.loading import Loaded, Source, load
from relval.data.io.sheet import Sheet
from relval.data.provenance import Provenance, fingerprint
from relval.data.side_files.reader import as_table, read_side_file
from relval.settings import FileOptions

_WORDS = Vocabulary(("ex_date", "date", "cash"))


def read_dividends(source: Source, options: FileOptions) -> tuple[pl.DataFrame, Provenance]:
    """Read each dividend's ex-``date`` and its ``amount`` a share, sorted by date.

    >>> read_dividends({"2024-02-09": 0.24}, FileOptions())[0].rows()
    [(datetime.date(2024, 2, 9), 0.24)]
    """

    def build(sheet: Sheet) -> pl.DataFrame:
        time, place = sheet.place("ex_date", "date"), sheet.place("cash")
        if time is None:
            sheet.lacks("the ex-date", "Name it with --column date=NAME")
        if place is None:
            sheet.lacks("the amount", "Name it with --column amount=NAME")
        sheet.trim(time)
        sheet.require_rows()
        amounts = sheet.numbers(place)
        for row in (amounts < 0).fill_null(True).arg_true():
            sheet.refuse(row, place, "a dividend must be 0 or more. Correct it, or drop the row")
        return pl.DataFrame({"date": sheet.dates(time), "amount": amounts})

    def read(own: FileOptions) -> Loaded[pl.DataFrame]:
        words = _WORDS.with_user_columns(own.column, {"amount": "cash", "date": "ex_date"})
        return load(as_table(source, "date", "amount"), words, own, build)

    loaded = read_side_file("dividends", options, read)
    table = pl.concat(loaded.parts).unique().sort("date", "amount")
    return table, loaded.provenance(fingerprint(*table), "", "")
