"""Small side tables: sectors, holdings, weights, and lists of assets."""

import polars as pl

from relval.data.reading.loading import Source, load
from relval.data.reading.names import TEXT, Vocabulary
from relval.data.reading.sheet import Sheet
from relval.settings import FileOptions

_NO_KEY = r"^(?:(?:Grand |Account )?[Tt]otals?:?|[合总總][计計]|รวม|\W+)$"


def read_lookup(source: Source, *, key: str, value: str | None = None) -> pl.DataFrame:
    """Read one row for each `key`, with its `value`. A list of assets needs no header.

    >>> holdings = pl.DataFrame({"Ticker": ["NA"], "Qty": ["1,200.0"]})
    >>> read_lookup(holdings, key="asset", value="shares").rows()
    [('NA', 1200.0)]
    """
    roles = (key, value) if value else (key,)

    def column(sheet: Sheet, role: str) -> pl.Series:
        if (place := sheet.place(role)) is None:
            sheet.lacks(role, f"Name one {role}")
        if role in TEXT:
            names, codes = sheet.text(place)
            return names.gather(codes)
        return sheet.whole_numbers(place) if role == key else sheet.numbers(place)

    def build(sheet: Sheet) -> pl.DataFrame:
        if (place := sheet.place(key)) is not None:
            sheet.trim(place)
            names = sheet[place].cast(pl.String).str.strip_chars()
            sheet.keep(~names.str.contains(_NO_KEY).fill_null(False), "totals")
        table = pl.DataFrame({role: column(sheet, role) for role in roles})
        conflicts = ~table[key].is_first_distinct() & table.to_struct().is_first_distinct()
        for role in (role for role in roles if role != "sector"):
            for row in table[role].is_null().arg_true():
                sheet.refuse(row, sheet.place(role), "it is blank. Fill it, or drop the row")
        for row in conflicts.arg_true():
            sheet.refuse(row, place, f"{table[key][row]} is listed twice. Keep one row")
        return table

    words = Vocabulary(roles, units=False)
    return pl.concat(load(source, words, FileOptions(), build).parts).unique(maintain_order=True)
