"""Data as the walk-forward loop serves it: a read-only past, and a present without its labels."""

import datetime as dt
from collections.abc import Callable, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field, replace
from typing import Any, Protocol, Self

import numpy as np
import polars as pl

from relval.data.calendar import Calendar


class History(Protocol):
    """Data in time order. `start` and `stop` are positions in `times`."""

    @property
    def times(self) -> np.ndarray:
        """The distinct times, ascending: dates, instants or whole numbers."""

    def past(self, start: int, stop: int) -> Self:
        """What is known of these times once the last of them is over."""

    def now(self, start: int, stop: int) -> Self:
        """These times without their labels."""

    def arrays(self) -> Mapping[str, np.ndarray]:
        """The values that move with time, by name."""


def read_only_copy(array: np.ndarray) -> np.ndarray:
    """Copy an array and lock it. A view would reach the future through its ``base``."""
    copy = np.array(array, order="C")
    copy.flags.writeable = False
    return copy


def plain_time(time: Any) -> str | int:
    """Spell a time for JSON or a message: an ISO date or instant, or a whole number."""
    if isinstance(time, np.datetime64) and time.dtype != "datetime64[D]":
        return str(time.astype("datetime64[s]"))
    return str(time) if isinstance(time, np.datetime64 | dt.date) else int(time)


def is_known(known: np.ndarray, cutoff: Any) -> np.ndarray:
    """Purge: mark the labels that a fit may use, given when each became known.

    >>> origins = np.arange(10)
    >>> origins[is_known(origins + 2, cutoff=4)]
    array([0, 1, 2])
    """
    return known <= cutoff


def forward_filled(values: np.ndarray) -> np.ndarray:
    """Carry each column's last value over its blanks. Leading blanks stay."""
    if not (blank := np.isnan(values)).any():
        return values.copy()
    rows = np.arange(len(values), dtype=np.int32).reshape(-1, *[1] * (values.ndim - 1))
    latest = np.maximum.accumulate(np.where(blank, 0, rows), axis=0)
    return np.take_along_axis(values, latest, axis=0)


def simple_returns(closes: np.ndarray) -> np.ndarray:
    """Returns from each row to the next; blank on the first row and on both sides of a gap.

    >>> simple_returns(np.array([1, 2, np.nan, 3]))
    array([nan,  1., nan, nan])
    """
    returns = np.empty(closes.shape)
    returns[:1] = np.nan
    np.divide(closes[1:], closes[:-1], out=returns[1:])
    return np.subtract(returns, 1, out=returns)


@dataclass(frozen=True, eq=False)
class Prices:
    """Bars of several assets. Each array is (bars, assets), and None where the file lacks it.

    Attributes
    ----------
    times : (bars,) dates, instants or row numbers; see `Calendar`.
    assets : names, sorted.
    closes : adjusted, in float64. NaN means that there was no trade.
    volume : shares traded.
    unadjusted : the closes as quoted.
    tags : one (assets,) array for each fact that doesn't change, such as the sector.
    opens, highs, lows : adjusted as the closes are.
    members : whether the asset is in the universe.
    delisting : the delisting return, on the bar on which the file states one; NaN elsewhere.
    stale : the closes that may have been carried over from the bar before.
    volatility, value_traded : over the last 60 bars, the SD of returns and the median value traded.
    dormant : whether the asset has had no price for so long that it costs nothing to hold.
    narrow_limit : whether its moves of late stop at 5%, as under China's special treatment.
    spreads, borrow_rates : in basis points and by the year, where they differ between assets.
    shut : the times of the file's rows that were dropped because the market was shut.
    holdings, equity : in a user's ``step``, the (assets,) shares that its account really holds
        after this bar's fills, and what the account is worth.
    """

    times: np.ndarray
    assets: tuple[str, ...]
    closes: np.ndarray
    volume: np.ndarray | None = None
    unadjusted: np.ndarray | None = None
    tags: Mapping[str, np.ndarray] = field(default_factory=dict)
    _: KW_ONLY
    calendar: Calendar = field(default_factory=Calendar)
    opens: np.ndarray | None = None
    highs: np.ndarray | None = None
    lows: np.ndarray | None = None
    members: np.ndarray | None = None
    delisting: np.ndarray | None = None
    stale: np.ndarray | None = None
    volatility: np.ndarray | None = None
    value_traded: np.ndarray | None = None
    dormant: np.ndarray | None = None
    narrow_limit: np.ndarray | None = None
    spreads: np.ndarray | None = None
    borrow_rates: np.ndarray | None = None
    shut: np.ndarray | None = None
    holdings: np.ndarray | None = None
    equity: float | None = None

    @property
    def traded(self) -> np.ndarray:
        """The closes at which an order can fill, and NaN elsewhere."""
        return self.closes if self.stale is None else np.where(self.stale, np.nan, self.closes)

    @property
    def quoted(self) -> np.ndarray:
        """The closes as quoted where the file has them, and else the adjusted ones."""
        return self.closes if self.unadjusted is None else self.unadjusted

    def arrays(self) -> dict[str, np.ndarray]:
        """Every (bars, assets) array that it has, by name."""
        values = vars(self).items()
        return {
            name: each for name, each in values if isinstance(each, np.ndarray) and each.ndim == 2
        }

    def mapped(self, change: Callable[[np.ndarray], np.ndarray], **fields: Any) -> Self:
        """These prices with each of their `arrays` changed, and other `fields` replaced."""
        return replace(self, **{**{k: change(v) for k, v in self.arrays().items()}, **fields})

    def rows(self, which: slice | np.ndarray) -> Self:
        """Some of the bars."""
        return self.mapped(lambda values: values[which], times=self.times[which])

    def columns(self, which: Sequence[int] | np.ndarray) -> Self:
        """Some of the assets, by their places."""
        assets, tags = (
            tuple(self.assets[i] for i in which),
            {name: tag[which] for name, tag in self.tags.items()},
        )
        return self.mapped(lambda values: values.take(which, axis=1), assets=assets, tags=tags)

    def past(self, start: int, stop: int) -> Self:
        """These bars, as a read-only copy."""
        times = read_only_copy(self.times[start:stop])
        return self.mapped(
            lambda values: read_only_copy(values[start:stop]), times=times, shut=None
        )

    now = past  # a close is known on its own bar: there are no labels to hide

    def disturbed(self, first: int, rng: np.random.Generator) -> Self:
        """Other values from position `first` on, to show that nothing earlier depends on them."""
        return self.mapped(
            lambda values: _jolted(values, first, rng) if values.dtype.kind == "f" else values
        )

    def frame(self) -> pl.DataFrame:
        """The closes as a wide table: ``date`` and one column for each asset."""
        closes = pl.DataFrame(self.closes, schema=self.assets, orient="row", nan_to_null=True)
        return closes.insert_column(0, self.calendar.stamps(self.times))


@dataclass(frozen=True, eq=False)
class Rows:
    """A long table, with many rows for each time, held as one array for each column.

    Attributes
    ----------
    times : (steps,) the distinct times.
    bounds : (steps + 1,) the rows of ``times[i]`` are ``bounds[i]:bounds[i + 1]``.
    columns : arrays whose first axis is the row.
    labels : the columns that `now` leaves out. They are known once their own time is over.
    name : what the rows are about, such as an underlying, where the file says.
    """

    times: np.ndarray
    bounds: np.ndarray
    columns: Mapping[str, np.ndarray]
    labels: tuple[str, ...] = ()
    name: str = ""

    @classmethod
    def from_frame(cls, frame: pl.DataFrame, time: str, labels: Sequence[str]) -> Self:
        """Take a table that is sorted by its `time` column."""
        columns = {
            column.name: column.to_numpy().astype(str)
            if column.dtype == pl.String
            else column.to_numpy()
            for column in frame
        }
        times, starts = np.unique(columns[time], return_index=True)
        return cls(times, np.append(starts, frame.height), columns, tuple(labels))

    def __len__(self) -> int:
        return int(self.bounds[-1])

    def __getitem__(self, name: str) -> np.ndarray:
        return self.columns[name]

    def arrays(self) -> Mapping[str, np.ndarray]:
        """Every column."""
        return self.columns

    def frame(self) -> pl.DataFrame:
        """The rows as a polars table."""
        return pl.DataFrame(dict(self.columns), nan_to_null=True)

    def past(self, start: int, stop: int) -> Self:
        """The rows of these times, with their labels."""
        return self._cut(start, stop, hidden=())

    def now(self, start: int, stop: int) -> Self:
        """The rows of these times, without their labels."""
        return self._cut(start, stop, hidden=self.labels)

    def disturbed(self, first: int, rng: np.random.Generator) -> Self:
        """Other labels from position `first` on, to show that nothing earlier depends on them."""
        labels = {
            name: _jolted(self[name], self.bounds[first], rng)
            for name in self.labels
            if name in self.columns
        }
        return replace(self, columns={**self.columns, **labels})

    def _cut(self, start: int, stop: int, hidden: tuple[str, ...]) -> Self:
        bounds = self.bounds[start : stop + 1]
        columns = {
            name: read_only_copy(column[bounds[0] : bounds[-1]])
            for name, column in self.columns.items()
            if name not in hidden
        }
        times = read_only_copy(self.times[start:stop])
        return replace(self, times=times, bounds=bounds - bounds[0], columns=columns)


def _jolted(values: np.ndarray, first: int, rng: np.random.Generator) -> np.ndarray:
    values = values.copy()
    values[first:] *= np.exp(rng.normal(0, 0.05, values[first:].shape))
    return values
