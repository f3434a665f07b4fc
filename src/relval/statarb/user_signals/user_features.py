"""``--features FILE.py:NAME``: a user's function from a table of bars to signals."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import numpy as np
import polars as pl

from relval.data import Prices
from relval.data.io.pandas_frames import is_pandas
from relval.engine import load_object, user_code_errors
from relval.engine.user_code import as_pandas, takes_polars
from relval.errors import DataError, LeakError, ModelError, join_names
from relval.leaks import find_leaks
from relval.settings import FileOptions
from relval.statarb.user_signals.reader import SignalTable, read_signals

_COLUMNS = {"open": "opens", "high": "highs", "low": "lows", "close": "closes", "volume": "volume"}
_KEYS = ("date", "asset")
_CUTS = 16
_CHECKED_ROWS, _CHECKED_BARS = 300_000, 600  # the leak finder gets the larger of the two


@dataclass(frozen=True)
class UserFeatures:
    """A function that takes the long table of bars, in time order, and returns signals.

    It returns a frame with ``date`` and ``asset``; or a frame, a Series or an array with a row for
    each row that it got; or one signal, with a row for each date and a column for each asset. The
    table is pandas, unless its file imports only polars.
    """

    name: str
    function: Callable[[Any], Any]
    takes_polars: bool

    @classmethod
    def load(cls, spec: Path) -> Self:
        """Run the file of ``FILE.py:NAME``, and take the function."""
        name, function, _ = load_object(str(spec))
        if not callable(function):
            raise ModelError(f"{name} must be a function that takes a table of bars.")
        return cls(name, function, takes_polars(str(spec)))

    def signals(self, prices: Prices, life: float) -> SignalTable:
        """Compute the signals on these prices."""
        try:
            return read_signals(self._call(bars_table(prices)), prices, life, FileOptions())[0]
        except DataError as error:
            raise ModelError(f"{self.name} gave a table that can't be used. {error}") from None

    def check(self, prices: Prices) -> list[str]:
        """Refuse a function whose output depends on later bars. Return notes on what was tested."""
        bars = max(_CHECKED_ROWS // len(prices.assets), _CHECKED_BARS)
        while True:  # a signal with a long window is blank on too few bars
            table = bars_table(prices.rows(slice(-bars, None)))
            found = find_leaks(self._call, table, time="date", cuts=_CUTS)
            if found.leaks or not found.untested or bars >= len(prices.times):
                break
            bars *= 3
        if found.leaks:
            raise LeakError(
                f"In {self.name}, these depend on later bars: {join_names(found.columns)}. Use "
                "only shifts and windows that look back, and no statistic of the whole table. If "
                "it sorts the rows, keep the columns date and asset."
            )
        if found.finding == "not tested":
            raise ModelError(f"{self.name} can't be checked for leaks. {found.verdict}")
        return [f"{self.name} passed the leak finder. {found.notes[0].partition(' A rare')[0]}"]

    def _call(self, table: pl.DataFrame) -> pl.DataFrame:
        """The signals, with ``date`` and ``asset``, and without the columns that came in."""
        with user_code_errors(self.name):
            output = self.function(table.clone() if self.takes_polars else as_pandas(table))
            frame = self._from_pandas(output, table) if is_pandas(output) else self._frame(output)
        if self._is_wide(frame, table):
            frame = frame.unpivot(index="date", variable_name="asset", value_name=self.name)
        if not set(_KEYS) <= set(frame.columns):
            if frame.height != table.height:
                raise ModelError(
                    f"{self.name} got {table.height:,} rows and gave {frame.height:,}. Give a row "
                    "for each, or keep the columns date and asset."
                )
            frame = frame.with_columns(table.select(_KEYS))
        own = [name for name in frame.columns if name not in table.columns]
        if not own:
            raise ModelError(
                f"{self.name} gives no new column of numbers. Name your signals otherwise than "
                f"{join_names(table.columns)}."
            )
        return frame.select(
            pl.col("date").cast(table["date"].dtype),
            "asset",
            *(_without_infinities(frame[name]) for name in own),
        )

    @staticmethod
    def _is_wide(frame: pl.DataFrame, table: pl.DataFrame) -> bool:
        """Whether it has ``date``, and otherwise only columns that are named for assets."""
        others = set(frame.columns) - {"date"}
        return 0 < len(others) < frame.width and others <= set(table["asset"].unique())

    def _frame(self, output: Any) -> pl.DataFrame:
        if isinstance(output, pl.LazyFrame):
            return output.collect()
        if isinstance(output, pl.Series) or (isinstance(output, np.ndarray) and output.ndim == 1):
            return pl.DataFrame({self.name: output})
        if isinstance(output, np.ndarray) and output.ndim == 2:
            return pl.DataFrame({f"{self.name}_{n}": each for n, each in enumerate(output.T, 1)})
        if isinstance(output, pl.DataFrame | dict):
            return pl.DataFrame(output)
        raise ModelError(
            f"{self.name} must return a frame, a Series or an array, not {type(output).__name__}."
        )

    def _from_pandas(self, output: Any, table: pl.DataFrame) -> pl.DataFrame:
        """Rows are matched by ``date`` and ``asset`` where it has them, and else by its index."""
        frame = output.to_frame(self.name) if output.ndim == 1 else output
        is_wide = frame.index.name == "date" and frame.columns.name == "asset"
        if is_wide or set(_KEYS) <= {*frame.index.names, *frame.columns}:
            frame = frame.reset_index(
                [key for key in frame.index.names if key in {*_KEYS} - {*frame}]
            )
        else:
            frame = frame.set_axis(frame.index.get_level_values(-1)).reindex(range(table.height))
        columns = {
            str(name): values.to_numpy(float, na_value=np.nan)
            for name, values in frame.items()
            if name not in _KEYS and _holds_numbers(values)
        }
        if is_wide or set(_KEYS) <= set(frame.columns):
            dates = frame["date"]
            if getattr(dates.dtype, "tz", None):
                dates = dates.dt.tz_convert(None)
            columns["date"] = dates.to_numpy("datetime64[us]" if dates.dtype.kind == "M" else None)
            if not is_wide:
                columns["asset"] = frame["asset"].astype(str).tolist()
        return pl.DataFrame(columns, nan_to_null=True)


def _holds_numbers(values: Any) -> bool:
    """Whether a pandas column is of numbers or flags. A shift turns flags into objects."""
    return values.dropna().infer_objects().dtype.kind in "biuf" or values.isna().all()


def _without_infinities(values: pl.Series) -> pl.Series:
    """A division by zero is a blank."""
    return (
        values.set(values.is_infinite().fill_null(False), None)
        if values.dtype.is_float()
        else values
    )


def bars_table(prices: Prices) -> pl.DataFrame:
    """Return ``date``, ``asset`` and the columns of a bar that the prices have, in time order."""
    bar, asset = np.nonzero(~np.isnan(prices.closes))
    arrays = prices.arrays()
    keys = {
        "date": prices.calendar.stamps(prices.times).gather(bar),
        "asset": pl.Series(prices.assets).gather(asset),
    }
    values = {name: arrays[own][bar, asset] for name, own in _COLUMNS.items() if own in arrays}
    return pl.DataFrame(keys | values, nan_to_null=True)
