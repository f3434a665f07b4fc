"""A table of dates, assets and signals, placed on the bars of the prices."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import polars as pl

from relval.data import Prices, Provenance, Source, fingerprint, is_intraday, matched_names
from relval.data.io.column_names import Vocabulary
from relval.data.io.loading import load
from relval.data.io.sheet import Sheet
from relval.data.side_files.lookups import key_column
from relval.durations import YEAR_SECONDS
from relval.errors import DataError, join_names
from relval.kernels import kernel, read_only
from relval.settings import FileOptions

MOST_SIGNALS = 200
_FLAGS = ["true", "false"]
OLDEST = 255
"""The greatest age that is told apart, in lengths of a bar."""


class HeldValues(NamedTuple):
    """One signal on each bar. Both arrays are (bars, assets).

    Attributes
    ----------
    values : the latest value; NaN where there is none, or it has expired.
    ages : how many lengths of a bar ago it was dated, up to `OLDEST`.
    """

    values: np.ndarray
    ages: np.ndarray


@dataclass(frozen=True)
class SignalTable:
    """The rows of a table of signals that bear on some prices.

    Attributes
    ----------
    columns : each signal's values, as the table has them.
    order : the rows to use, in time order.
    times, assets : for each of those rows, when it became known, and its column in the prices.
    bars : the prices' times. Like `times`, they are counted in lengths of a bar.
    life : for how many lengths of a bar a value holds.
    """

    columns: Mapping[str, pl.Series]
    order: np.ndarray
    times: np.ndarray
    assets: np.ndarray
    bars: np.ndarray
    width: int
    life: float

    def held(self, name: str) -> HeldValues:
        """Return a signal on each bar. A value holds from its own time until the next one."""
        column = read_only(self.columns[name].cast(pl.Float64).to_numpy())
        return HeldValues(
            *_hold(column, self.order, self.times, self.assets, self.bars, self.width, self.life)
        )

    def dated(self, name: str) -> np.ndarray:
        """Mark the (bars, assets) on which a signal has a new value."""
        marked = np.zeros((len(self.bars), self.width), bool)
        known = np.isfinite(self.columns[name].to_numpy())[self.order]
        marked[np.searchsorted(self.bars, self.times[known]), self.assets[known]] = True
        return marked


def is_new(ages: np.ndarray, prices: Prices) -> np.ndarray:
    """Mark the (bars, assets) on which a signal of these `ages` has a value since the last bar."""
    gaps = np.diff(_in_bar_lengths(prices.times, prices))
    return ages < np.append(1, np.minimum(gaps.round(), OLDEST))[:, None]


def read_signals(
    source: Source, prices: Prices, life: float, options: FileOptions
) -> tuple[SignalTable, Provenance]:
    """Read ``date``, ``asset`` and a column for each signal. A value holds for `life` seconds.

    >>> prices = Prices(np.arange(4), ("A", "B"), np.ones((4, 2)))
    >>> rows = pl.DataFrame({"date": [1, 3], "asset": ["A", "A"], "value": [5.0, 7.0]})
    >>> read_signals(rows, prices, 1e9, FileOptions())[0].held("value").values[:, 0]
    array([nan,  5.,  5.,  7.])
    """
    words = Vocabulary(("asset", "date"), units=False).with_user_columns(options.column)
    loaded = load(source, words, options, lambda sheet: _rows(sheet, prices))
    keys = pl.concat(part[0] for part in loaded.parts)
    columns = pl.concat((part[1] for part in loaded.parts), how="diagonal_relaxed")
    if columns.width > MOST_SIGNALS:
        raise DataError(
            f"{loaded.name} has {columns.width:,} signals, and the most is {MOST_SIGNALS}. Keep "
            "fewer columns."
        )
    times, assets = keys["time"].to_numpy(), keys["asset"].to_numpy()
    if (assets < 0).all():
        raise DataError(
            f"{loaded.name} names none of the assets, which are {join_names(prices.assets)}."
        )
    bars = _in_bar_lengths(prices.times, prices)
    order = np.flatnonzero((assets >= 0) & (times <= bars[-1]))
    if not len(order):
        raise DataError(f"{loaded.name} starts after the prices end. Give the same dates.")
    loaded.dropped["rows of assets that have no prices"] += int((assets < 0).sum())
    order = order[np.argsort(times[order], kind="stable")]
    calendar = prices.calendar
    length = (
        calendar.bar if prices.times.dtype.kind == "M" else YEAR_SECONDS / calendar.bars_per_year
    )
    table = SignalTable(
        columns.to_dict(),
        order,
        times[order],
        assets[order],
        bars,
        len(prices.assets),
        life / length,
    )
    return table, loaded.provenance(fingerprint(*columns.columns, *keys, *columns), "", "")


def _rows(sheet: Sheet, prices: Prices) -> tuple[pl.DataFrame, pl.DataFrame]:
    """Each row's time and its column in the prices, or -1; and the signals."""
    if (time := sheet.place("date")) is None:
        sheet.lacks("the date", "Name it with --column date=NAME")
    key = key_column(sheet, "asset")
    sheet.trim(time)
    sheet.keep(sheet[key].is_not_null(), "rows with no asset")
    sheet.require_rows()
    names, codes = sheet.text(key)
    known = matched_names(names.drop_nulls(), prices.assets)
    column = {asset: place for place, asset in enumerate(prices.assets)}
    assets = np.array([column.get(known.get(name, ""), -1) for name in names], np.int32)[codes]
    distinct, codes = _times(sheet, time, prices)
    times = _in_bar_lengths(distinct, prices)
    signals = _signals(sheet, {key, time})
    cells = np.unique(times, return_inverse=True)[1][codes] * len(prices.assets) + assets
    cells = pl.Series(cells).set(pl.Series(assets < 0), None)
    if not (np.diff(cells.drop_nulls().to_numpy()) > 0).all():
        _refuse_conflicts(sheet, key, cells, signals)
    keys = pl.DataFrame({"time": times[codes], "asset": assets})
    return keys, signals


def _signals(sheet: Sheet, keys: set[int]) -> pl.DataFrame:
    """Every other column of numbers or of flags. An unnamed one is a frame's index."""
    columns = {}
    for place, name in enumerate(sheet.header.names):
        if place in keys or not name or name.startswith("__index_level"):
            continue
        if name in columns:
            raise DataError(f"{sheet.name} has two columns named {name!r}. Rename one.")
        if sheet[place].dtype == pl.Float32:  # as it is, which halves a large file's memory
            columns[name] = sheet[place]
        elif not sheet.holds_text(place):
            columns[name] = sheet.numbers(place)
        elif (words := sheet[place].cast(pl.String).str.to_lowercase()).is_in(_FLAGS).all():
            columns[name] = (words == "true").cast(pl.Float32)
        else:
            sheet.notes.append(f"The column {name!r} holds no numbers, so it is not a signal.")
    if not columns:
        sheet.lacks("a signal", "Add a column of numbers beside the date and the asset")
    return pl.DataFrame(columns)


def _refuse_conflicts(sheet: Sheet, key: int, cells: pl.Series, signals: pl.DataFrame) -> None:
    """Rows may share a date and an asset, as where tables were stacked, unless values clash."""
    rows = np.flatnonzero((cells.is_duplicated() & cells.is_not_null()).to_numpy())
    cell = cells[rows]
    for column in signals[rows]:
        pairs = pl.DataFrame({"cell": cell, "value": column.fill_nan(None)})
        pairs = (
            pairs.with_row_index()
            .drop_nulls()
            .unique(["cell", "value"], keep="first", maintain_order=True)
        )
        for row in pairs.filter(~pl.col("cell").is_first_distinct())["index"]:
            sheet.refuse(
                rows[row],
                key,
                f"the asset has two rows for this date, which differ in {column.name!r}. Keep one",
            )


def _times(sheet: Sheet, place: int, prices: Prices) -> tuple[np.ndarray, np.ndarray]:
    """The column's distinct times, in the kind that the prices have, and each row's among them."""
    if not is_intraday(prices.times):
        times, codes = sheet.times(place)
        if times.dtype.kind != prices.times.dtype.kind:
            sheet.refuse(0, place, "its times are of another kind than the prices'. Correct them")
        return times, codes
    times, codes, zone = sheet.instants(place)
    if (times == times.astype("datetime64[D]")).all():
        sheet.notes.append(
            "Its dates have no time of day, so a value is used once its day is over."
        )
        times = times + np.timedelta64(1, "D")
    if prices.calendar.zone and not zone:
        local = pl.Series(times).dt.replace_time_zone(prices.calendar.zone, ambiguous="latest")
        times = local.to_numpy()
    elif zone and not prices.calendar.zone:
        sheet.refuse(0, place, "its times have a zone, and the prices' have none. Make them alike")
    return times, codes


def _in_bar_lengths(times: np.ndarray, prices: Prices) -> np.ndarray:
    if times.dtype.kind != "M":
        return times.astype(float)
    return times.astype("datetime64[us]").astype(np.int64) / 1e6 / prices.calendar.bar


@kernel
def _hold(
    column: np.ndarray,
    order: np.ndarray,
    times: np.ndarray,
    assets: np.ndarray,
    bars: np.ndarray,
    width: int,
    life: float,
) -> tuple[np.ndarray, np.ndarray]:
    values, ages = np.empty((len(bars), width)), np.empty((len(bars), width), np.uint8)
    latest, dated, row = np.full(width, np.nan), np.full(width, -np.inf), 0
    for bar in range(len(bars)):
        while row < len(order) and times[row] <= bars[bar]:
            value = column[order[row]]
            if np.isfinite(value):
                latest[assets[row]], dated[assets[row]] = value, times[row]
            row += 1
        for asset in range(width):
            age = bars[bar] - dated[asset]
            values[bar, asset] = latest[asset] if age <= life else np.nan
            ages[bar, asset] = min(age + 1e-6, OLDEST)
    return values, ages
