"""A user's function and table, pandas or polars: feeding it changed input, keying its output."""

from collections.abc import Callable
from typing import Any

import numpy as np
import polars as pl

from relval.data.io.cells import BadCell
from relval.data.io.dates import as_times
from relval.data.io.pandas_frames import is_pandas, pandas_column
from relval.errors import DataError, suggest
from relval.leaks.differences import LATE, STAMP, KeyedOutput, keyed

_ROW = "row"
UNMATCHED = (
    "The output's rows can't be matched to times: the function drops or reorders rows and keeps "
    "neither the time column nor the pandas index. Return the time and key columns too."
)


class FunctionUnderTest:
    """Calls the function on some rows of the table, with some of those altered.

    Attributes
    ----------
    plain : the table as polars, with a pandas index as columns.
    times, steps : the distinct times, ascending, and each row's position among them.
    ids : the columns that tell a time's rows apart. They are never altered.
    by_position : whether an output had nothing to be matched by but the order of its rows.
    """

    def __init__(self, function: Callable[[Any], Any], table: Any, time: str) -> None:
        self.function, self.time, self.by_position = function, time, False
        self.lazy = isinstance(table, pl.LazyFrame)
        self.table = table.collect() if self.lazy else table
        if not (isinstance(self.table, pl.DataFrame) or is_pandas(table)):
            raise DataError(
                f"The table must be a pandas or polars frame, not {type(table).__name__}."
            )
        self.plain = _as_polars(self.table, time)
        if time not in self.plain.columns:
            raise DataError(
                f"The table has no column {time!r}. {suggest(time, self.plain.columns)}"
            )
        stamps = _in_order(self.plain[time])
        if stamps.null_count() or stamps.n_unique() < 4:
            raise DataError(f"Column {time!r} needs a time on every row, and four distinct times.")
        self.times = stamps.unique().sort()
        self.steps = self.times.search_sorted(stamps).to_numpy().astype(np.int64)
        self.ids = _identifiers(self.plain, time)

    def call(
        self,
        kept: np.ndarray | None = None,
        altered: np.ndarray | None = None,
        seed: int = 0,
        function: Callable[[Any], Any] | None = None,
    ) -> KeyedOutput:
        """Run the function on a copy of the `kept` rows, with new numbers in the `altered`.

        `function` is a copy to call in its place.
        """
        rows = np.arange(len(self.steps)) if kept is None else np.flatnonzero(kept)
        changes = {} if altered is None else self._alterations(altered, seed)
        if is_pandas(self.table):
            fed = self.table.iloc[rows].copy()
            fed = fed.reset_index(drop=True) if _is_numbered(self.table) else fed
            for name, values in changes.items():
                fed.isetitem(self._place(name), values.to_numpy())
            labels = fed.index
        else:
            fed, labels = self.table.with_columns(changes.values())[rows], None
        return self._keyed(
            (function or self.function)(fed.lazy() if self.lazy else fed), rows, labels
        )

    def _place(self, name: str) -> int:
        return [_name(column) for column in self.table.columns].index(name)

    def _alterations(self, altered: np.ndarray, seed: int) -> dict[str, pl.Series]:
        """Floats are scaled by noise, which keeps signs and blanks; whole numbers swap rows."""
        rows, changes = np.flatnonzero(altered), {}
        rng = np.random.default_rng(seed)
        for name in map(_name, self.table.columns):
            if name in (self.time, *self.ids):
                continue
            column = self.plain[name]
            if column.dtype.is_float():
                noise = np.ones(len(column))
                noise[rows] = np.exp(rng.normal(0, 0.3, len(rows)))
                changes[name] = (column * pl.Series(noise)).cast(column.dtype)
            elif column.dtype.is_integer() or column.dtype == pl.Boolean:
                order = np.arange(len(column))
                order[rows] = rng.permutation(rows)
                changes[name] = column.gather(order)
        return changes

    def _keyed(self, output: Any, rows: np.ndarray, labels: Any) -> KeyedOutput:
        frame = _as_polars(output, self.time)
        ids = [name for name in self.ids if name in frame.columns]
        if self.time in frame.columns:
            return self._by_own_time(frame.drop_nulls(self.time), ids)
        if (
            labels is not None
            and is_pandas(output)
            and labels.is_unique
            and not _is_numbered(output)
        ):
            last = (
                output.index
                if output.index.nlevels == labels.nlevels
                else output.index.get_level_values(-1)
            )
            places = labels.get_indexer(last)
        else:
            self.by_position = True
            places = np.arange(frame.height) if frame.height == len(rows) else np.array([-1])
        if (places < 0).any():
            raise DataError(UNMATCHED)
        known = (
            self.plain.select(self.ids).with_row_index(_ROW)[rows[places]]
            if self.ids
            else pl.DataFrame({_ROW: rows[places]})
        )
        return keyed(frame.with_columns(known), self.steps[rows[places]], known.columns)

    def _by_own_time(self, frame: pl.DataFrame, ids: list[str]) -> KeyedOutput:
        """A row may depend on the input up to its own time, which may fall between two rows."""
        stamps = _in_order(frame[self.time])
        times, own = _comparable(self.times, stamps)
        if own.has_nulls():
            raise DataError(
                f"The output's {self.time!r} is not like the table's. Leave it as it is."
            )
        steps = times.search_sorted(own, "right").to_numpy().astype(np.int64) - 1
        late = times.gather(np.maximum(steps, 0)) < own
        return keyed(
            frame.drop(self.time).with_columns(stamps.alias(STAMP), late.alias(LATE)), steps, ids
        )


def _comparable(times: pl.Series, stamps: pl.Series) -> tuple[pl.Series, pl.Series]:
    """Two columns of times in one type, without rounding either.

    A date stands for its whole day.
    """
    if times.dtype == stamps.dtype:
        return times, stamps
    if times.dtype.is_numeric() and stamps.dtype.is_numeric():
        return times.cast(pl.Float64), stamps.cast(pl.Float64)
    if not (times.dtype in (pl.Date, pl.Datetime) and stamps.dtype in (pl.Date, pl.Datetime)):
        return times, stamps.cast(times.dtype, strict=False)
    zones = [getattr(each.dtype, "time_zone", None) for each in (times, stamps)]
    if all(zones):
        stamps = stamps.dt.convert_time_zone(str(zones[0]))
    if stamps.dtype == pl.Date:
        return times.dt.date(), stamps
    left, right = (
        (each.dt.replace_time_zone(None) if zone else each).cast(pl.Datetime("us"))
        for each, zone in zip((times, stamps), zones, strict=True)
    )
    return left, right


def _in_order(times: pl.Series) -> pl.Series:
    """Times that sort as they happened. Text with a clock keeps it; any other text is a date."""
    if times.dtype != pl.String or times.has_nulls():
        return times
    try:
        if times.str.contains(r"^\d{4}-\d\d-\d\d[ T]\d\d:\d\d(:[\d.]+)?$").all():
            return pl.Series(times.name, times.to_numpy().astype("datetime64[ns]"))
        if times.str.contains(r"^\d{4}-\d\d(-\d\d[ T]\d|$)|^\d\d:\d\d").all():
            return times
        distinct, codes = as_times(times)
    except BadCell as error:
        raise DataError(f"Column {times.name!r}, row {error.index + 1}: {error.problem}.") from None
    if len(np.unique(distinct)) < len(distinct):
        raise DataError(f"Column {times.name!r} has clock times. Write them as 2024-01-31 09:30.")
    return pl.Series(times.name, distinct).gather(codes)


def _name(column: Any) -> str:
    return "/".join(map(str, column)) if isinstance(column, tuple) else str(column)


def _is_numbered(frame: Any) -> bool:
    """Whether a pandas index is just 0, 1, 2 and so on."""
    index = frame.index
    return (
        index.name is None
        and index.dtype.kind == "i"
        and np.array_equal(index, np.arange(len(index)))
    )


def _as_polars(value: Any, time: str) -> pl.DataFrame:
    """Any table-like value. A pandas index's levels become columns if named, or if dates."""
    if isinstance(value, pl.LazyFrame):
        return value.collect()
    if is_pandas(value):
        frame = value.to_frame(value.name or "output") if value.ndim == 1 else value
        columns = {
            _name(name): pandas_column(column, _name(name)) for name, column in frame.items()
        }
        for level, name in enumerate(frame.index.names):
            values = frame.index.get_level_values(level)
            name = time if name is None and values.dtype.kind == "M" else name
            if name is not None:
                columns.setdefault(str(name), pandas_column(values, str(name)))
        return pl.DataFrame(columns)
    if isinstance(value, np.ndarray) and value.ndim == 1:
        return pl.DataFrame({"output": value})
    if isinstance(value, pl.DataFrame | pl.Series | np.ndarray | dict):
        return pl.DataFrame(value)
    raise DataError(
        f"The function must return a frame, a series or an array, not {type(value).__name__}."
    )


def _identifiers(table: pl.DataFrame, time: str) -> list[str]:
    """The columns that tell a time's rows apart: each the one that does most with fewest values."""
    ids: list[str] = []
    sizes = {
        c.name: c.n_unique()
        for c in table.drop(time)
        if not (c.dtype.is_float() or c.dtype.is_nested())
    }
    while (distinct := table.select(time, *ids).n_unique()) < table.height:
        splits = {
            name: table.select(time, *ids, name).n_unique() / distinct
            for name in sizes
            if name not in ids
        }
        gains = {name: split**2 / sizes[name] for name, split in splits.items() if split > 1}
        if not gains:
            break
        ids.append(max(gains, key=gains.__getitem__))
    return ids
