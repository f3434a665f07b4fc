"""The live protocol's frames, pandas or polars, as arrays. It runs at every tick, so is lean."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import polars as pl
lazy import pandas as pd

from relval.auction.day import FIELDS, KEYS, ByStock
from relval.auction.history import gridded, ticks_of
from relval.data.io.pandas_frames import is_pandas
from relval.errors import DataError, join_names

_REVEALED = ("stock_id", "seconds_in_bucket", "revealed_target")


class Tick(NamedTuple):
    """One tick's rows, in the order given. `quotes` is (fields, rows)."""

    date: int
    number: int
    stocks: np.ndarray
    quotes: np.ndarray


def read_tick(frame: Any) -> Tick:
    """Check a tick's keys. Any other value may be blank, and an infinite one counts as blank."""
    columns = _numbers(frame, (*KEYS, *FIELDS), "The tick")
    dates, seconds, stocks = _whole(columns[: len(KEYS)], KEYS, "the tick")
    if not len(stocks):
        raise DataError("The tick has no rows. Skip it, and go on with the next.")
    if np.ptp(dates) or np.ptp(seconds):
        raise DataError(
            "A tick is the rows of one date_id and one seconds_in_bucket, and these have several. "
            "Give them one tick at a time, or use replay."
        )
    ordered = np.sort(stocks)
    if len(twice := ordered[1:][ordered[1:] == ordered[:-1]]):
        raise DataError(f"The tick has two rows for stock {twice[0]}. Give each stock once.")
    quotes = columns[len(KEYS) :]
    quotes[np.isinf(quotes)] = np.nan
    return Tick(int(dates[0]), int(ticks_of(seconds[:1])[0]), stocks, quotes)


def read_targets(frame: Any, today: int) -> dict[int, ByStock]:
    """Revealed targets by the day that they belong to. Placeholder rows hold none."""
    if frame is None or not len(frame):
        return {}
    [targets] = _numbers(frame, _REVEALED[2:], "The revealed table")
    if not (known := np.isfinite(targets)).any():
        return {}
    dated = "revealed_date_id" in frame.columns
    names = (*_REVEALED[:2], "revealed_date_id" if dated else "date_id")
    keys = _numbers(frame, names, "The revealed table")[:, known]
    stocks, seconds, dates = _whole(keys, names, "the revealed table")
    dates, targets = dates - (not dated), targets[known]
    if dates.max() >= today:
        raise DataError(
            f"The revealed targets include day {dates.max()}, which can't be known on day {today}. "
            "Give only those of earlier days."
        )
    found = {}
    for date in np.unique(dates).tolist():
        rows = dates == date
        ids, _, [grid] = gridded(seconds[rows], stocks[rows], [targets[rows]])
        found[date] = ByStock(ids, grid)
    return found


def answer(frame: Any, tick: Tick, second: int, forecasts: np.ndarray) -> Any:
    """``row_id`` and ``target`` for the tick's rows, as the kind of frame that it came in."""
    ids = [f"{tick.date}_{second}_{stock}" for stock in tick.stocks.tolist()]
    table = {"row_id": ids, "target": forecasts}
    if is_pandas(frame):
        return pd.DataFrame(table, index=frame.index)
    return pl.DataFrame(table)


def row_ids() -> pl.Expr:
    """The competition's name for a row."""
    return pl.concat_str(*KEYS, separator="_").alias("row_id")


def _numbers(frame: Any, names: Sequence[str], what: str) -> np.ndarray:
    """Columns as float64 (columns, rows), with NaN for a blank."""
    pandas = is_pandas(frame) and frame.ndim == 2
    if not (pandas or isinstance(frame, pl.DataFrame)):
        raise DataError(f"{what} must be a pandas or polars frame, not {type(frame).__name__}.")
    if missing := set(names).difference(frame.columns):
        raise DataError(
            f"{what} lacks {join_names(sorted(missing))}. Use the competition's columns."
        )
    columns = np.empty((len(names), len(frame)))
    for row, name in zip(columns, names, strict=True):
        try:
            column = frame[name]
            row[:] = column.to_numpy(float, na_value=np.nan) if pandas else column.cast(float)
        except TypeError, ValueError, pl.exceptions.PolarsError:
            raise DataError(f"{what} has something other than numbers in {name}.") from None
    return columns


def _whole(keys: np.ndarray, names: Sequence[str], what: str) -> np.ndarray:
    if (wrong := ~np.isfinite(keys) | (keys != np.floor(keys))).any():
        column, row = np.argwhere(wrong)[0]
        raise DataError(f"In {what}, {names[column]} is {keys[column, row]}. Give a whole number.")
    return keys.astype(np.int64)
