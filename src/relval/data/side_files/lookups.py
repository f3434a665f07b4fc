"""Small side tables with one row for each key: sectors, weights, and lists of assets."""

import polars as pl

from relval.data.io.column_names import TEXT, Vocabulary
from relval.data.io.loading import Source, load
from relval.data.io.sheet import Sheet
from relval.data.provenance import Provenance, fingerprint
from relval.data.side_files.reader import as_table
from relval.settings import FileOptions

TOTAL = r"(?:(?:grand |account |sub ?-?)?totals?:?|all accounts|[合总總小][计計]|รวม)"
"""How a row of totals is labelled, in lower case."""
_NO_KEY = rf"^(?:(?i:{TOTAL})|\W+)$"


def read_lookup(
    source: Source, options: FileOptions, *, key: str, value: str | None = None
) -> tuple[pl.DataFrame, Provenance]:
    """Read one row for each `key`, with its `value`. A list of assets needs no header.

    >>> read_lookup({"NA": "Banks"}, FileOptions(), key="asset", value="sector")[0].rows()
    [('NA', 'Banks')]
    """
    roles = (key, value) if value else (key,)

    def column(sheet: Sheet, role: str) -> pl.Series:
        place = key_column(sheet, key) if role == key else sheet.place(role)
        if place is None:
            sheet.lacks(role, f"Name it with --column {role}=NAME")
        if role in TEXT:
            names, codes = sheet.text(place)
            return names.gather(codes)
        return sheet.whole_numbers(place) if role == key else sheet.numbers(place)

    def build(sheet: Sheet) -> pl.DataFrame:
        place = key_column(sheet, key)
        sheet.trim(place)
        names = sheet[place].cast(pl.String).str.strip_chars()
        is_total = names.str.contains(_NO_KEY) & (names != "TOTAL")  # that one is a ticker
        sheet.keep(~is_total.fill_null(False), "totals")
        table = pl.DataFrame({role: column(sheet, role) for role in roles})
        conflicts = ~table[key].is_first_distinct() & table.to_struct().is_first_distinct()
        for role in (role for role in roles if role != "sector"):
            for row in table[role].is_null().arg_true():
                sheet.refuse(row, sheet.place(role), "it is blank. Fill it, or drop the row")
        for row in conflicts.arg_true():
            sheet.refuse(row, place, f"{table[key][row]} is listed twice. Keep one row")
        return table

    words = Vocabulary(roles, units=False).with_user_columns(options.column)
    loaded = load(as_table(source, key, value), words, options, build)
    table = pl.concat(loaded.parts).unique(maintain_order=True)
    return table, loaded.provenance(fingerprint(*table.sort(key)), "", "")


def key_column(sheet: Sheet, role: str) -> int:
    """Return the column that names each row. A pandas index may be the first, with no name."""
    if (place := sheet.place(role)) is not None:
        return place
    if sheet.header.names[0]:
        sheet.lacks(f"the {role}", f"Name it with --column {role}=NAME")
    return 0
