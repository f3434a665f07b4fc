"""The closing auction's rows, and the targets that are revealed a day later."""

from collections.abc import Sequence

import numpy as np
import polars as pl

from relval.data.io.column_names import Vocabulary
from relval.data.io.loading import Source, load, until_cutoff
from relval.data.io.sheet import Sheet
from relval.data.provenance import Provenance, fingerprint
from relval.errors import DataError
from relval.settings import FileOptions

KEYS = ("date_id", "seconds_in_bucket", "stock_id")
_BOOK = (
    "imbalance_size", "imbalance_buy_sell_flag", "reference_price", "matched_size", "far_price",
    "near_price", "bid_price", "bid_size", "ask_price", "ask_size", "wap",
)  # fmt: skip
_SIGNED = ("imbalance_buy_sell_flag", "target")
_MOST = {"date_id": 2**26, "seconds_in_bucket": 2**10, "stock_id": 2**26}  # they sort as one Int64


def read_auction(
    source: Source, options: FileOptions | None = None
) -> tuple[pl.DataFrame, Provenance]:
    """Read rows in the competition's layout, sorted by `KEYS`. The target may be missing."""
    options = options or FileOptions()
    words = Vocabulary((*KEYS, *_BOOK, "target"), enough=(("date_id",),)).with_user_columns(
        options.column
    )
    loaded = load(source, words, options, _rows)
    rows = loaded.parts[0]
    if len(loaded.parts) > 1:
        rows = pl.concat(loaded.parts, how="diagonal")
        order, repeats, conflict = _sorting(rows)
        if conflict is not None:
            raise DataError(
                f"{loaded.name}: two files differ on {_spelled(rows, conflict)}. Keep one of them."
            )
        rows = rows if order is None else rows[order]
        loaded.dropped["duplicate rows"] += repeats
    rows = until_cutoff(rows, "date_id")
    days = rows["date_id"]
    facts = {"layout": "long", "rows": rows.height, "days": days.rle().len()}
    facts["assets"] = rows["stock_id"].n_unique()
    facts["blanks"] = {column.name: column.null_count() for column in rows if column.has_nulls()}
    return rows, loaded.provenance(fingerprint(*rows), days[0], days[-1], **facts)


def read_revealed(source: Source, options: FileOptions | None = None) -> pl.DataFrame:
    """Read revealed targets. The nearly blank rows of the ticks that reveal nothing are dropped."""
    whole = ("stock_id", "date_id", "seconds_in_bucket", "revealed_date_id")

    def build(sheet: Sheet) -> pl.DataFrame:
        places = _places(sheet, (*whole, "revealed_target"))
        sheet.trim(places["date_id"])
        sheet.keep(sheet.numbers(places["stock_id"]).is_not_null(), "rows that reveal nothing")
        keys = {name: sheet.whole_numbers(places[name]) for name in whole}
        return pl.DataFrame(keys | {"revealed_target": sheet.numbers(places["revealed_target"])})

    words = Vocabulary((*whole, "revealed_target"))
    options = options or FileOptions()
    return pl.concat(load(source, words.with_user_columns(options.column), options, build).parts)


def _places(sheet: Sheet, names: Sequence[str]) -> dict[str, int]:
    places = {name: place for name in names if (place := sheet.place(name)) is not None}
    if missing := [name for name in names if name not in places]:
        sheet.lacks(", ".join(missing), f"Name each as in --column {missing[0]}=NAME")
    return places


def _rows(sheet: Sheet) -> pl.DataFrame:
    labels = ["target"] if "target" in sheet.header.places else []
    places = _places(sheet, (*KEYS, *_BOOK, *labels))
    sheet.trim(places["date_id"])
    sheet.require_rows()
    columns = {}
    for name, place in places.items():
        column = columns[name] = (sheet.whole_numbers if name in KEYS else sheet.numbers)(place)
        low = column.min()
        if name not in _SIGNED and isinstance(low, int | float) and low < 0:
            sheet.refuse((column < 0).arg_true()[0], place, "the value is negative. Correct it")
        if name in KEYS and column.max() >= _MOST[name]:  # type: ignore[operator]
            sheet.refuse(column.arg_max() or 0, place, f"the limit is {_MOST[name]:,}. Renumber it")
    rows = pl.DataFrame(columns)
    order, repeats, conflict = _sorting(rows)
    if conflict is not None:
        problem = f"a conflicting duplicate of {_spelled(rows, conflict)}. Keep one of the rows"
        sheet.refuse(conflict, None, problem)
    sheet.dropped["duplicate rows"] += repeats
    return rows if order is None else rows[order]


def _sorting(rows: pl.DataFrame) -> tuple[np.ndarray | None, int, int | None]:
    """The rows to take, or None for all as they stand; how many repeat; the first to conflict."""
    day, second, stock = map(pl.col, KEYS)
    packed = rows.select((day * _MOST["seconds_in_bucket"] + second) * _MOST["stock_id"] + stock)
    key = packed.to_series().to_numpy()
    if (key[1:] > key[:-1]).all():
        return None, 0, None
    order = np.argsort(key, kind="stable")
    again = np.flatnonzero(np.diff(key[order]) == 0) + 1
    differs = rows[order[again]].to_struct().ne_missing(rows[order[again - 1]].to_struct())
    conflict = int(order[again][differs.arg_true()[0]]) if differs.any() else None
    return np.delete(order, again), len(again), conflict


def _spelled(rows: pl.DataFrame, index: int) -> str:
    return ", ".join(f"{key} {rows[key][index]}" for key in KEYS)
