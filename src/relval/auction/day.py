"""One day's auction as (tick, stock) arrays, and the operations that features are written in."""

import functools
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np

from relval.auction import kernels
from relval.data import read_only_copy
from relval.errors import SettingsError, suggest
from relval.kernels import read_only
from relval.store import storable

TICKS = 55
TICK_SECONDS = 10
HORIZON = 6
"""The ticks that a target spans."""
LOOKBACK = 10
"""The earlier days that features may read."""
BP = 1e4
PHASES = (0, 300, 480)
"""The seconds at which the auction's rules change."""

KEYS = ("date_id", "seconds_in_bucket", "stock_id")
PRICES = ("reference_price", "far_price", "near_price", "ask_price", "bid_price", "wap")
SIZES = ("matched_size", "bid_size", "ask_size", "imbalance_size")
FIELDS = (*PRICES, *SIZES, "imbalance_buy_sell_flag")

_PEERS = 10
_SECONDS = read_only_copy(np.arange(TICKS, dtype=float)[:, None] * TICK_SECONDS)


@storable("auction.ByStock")
@dataclass(frozen=True, eq=False)
class ByStock:
    """Values whose last axis follows `stock_id`, which ascends."""

    stock_id: np.ndarray
    values: np.ndarray

    def of(self, stocks: np.ndarray) -> np.ndarray:
        """The values of these stocks, joined by key; blank for a stock that isn't here."""
        if np.array_equal(self.stock_id, stocks):
            return self.values.copy()
        if not len(self.stock_id):
            return np.full((*self.values.shape[:-1], len(stocks)), np.nan)
        place = places_in(self.stock_id, stocks)
        return np.where(place >= 0, self.values.take(place, axis=-1), np.nan)


def places_in(ascending: np.ndarray, stocks: np.ndarray) -> np.ndarray:
    """Where each of `stocks` is among some others, of which there is at least one; or else -1."""
    place = np.minimum(ascending.searchsorted(stocks), len(ascending) - 1)
    return np.where(ascending[place] == stocks, place, -1)


type Column = str | Callable[[Day], np.ndarray]
"""A column's name, or a function of a day."""


@storable("auction.Day")
@dataclass(frozen=True, eq=False, kw_only=True)
class Day:
    """The rows of one day. Each column of the file is an attribute, such as ``day.wap``.

    Columns are float64 arrays of (ticks, stocks), blank where the file has no value or no row.
    Operations along time count ticks. Only `earlier`, `usual` and `alike` reach into other days.

    Attributes
    ----------
    stock_id : (stocks,) ascending.
    seconds_in_bucket : (ticks, 1)
    present : (ticks, stocks) where there is a row.
    quotes : the columns, in the order of `FIELDS`.
    revealed : (ticks, stocks) the targets of day ``date_id - 1``, all known at second 0.
    target : (ticks, stocks) in basis points. It is None for features, and in a model's `step`.
    weight : (stocks,) the index weights, or None where they aren't known.
    profile : (statistics, stocks) each stock's usual quotes, from earlier days.
    previous : the `LOOKBACK` days before, from ``date_id - 1`` back, each with its targets. One
        that isn't known is None.
    memo : what has been worked out from `previous`, for as long as someone keeps it.
    """

    date_id: int
    stock_id: np.ndarray
    present: np.ndarray
    quotes: Sequence[np.ndarray]
    revealed: np.ndarray
    seconds_in_bucket: np.ndarray = field(default_factory=lambda: _SECONDS)
    target: np.ndarray | None = None
    weight: np.ndarray | None = None
    profile: np.ndarray | None = None
    previous: Sequence[Day | None] = ()
    memo: dict[Any, Any] | None = None

    def __post_init__(self) -> None:
        vars(self).update(zip(FIELDS, self.quotes, strict=True))

    def __getattr__(self, name: str) -> np.ndarray:
        raise AttributeError(f"A day has no {name!r}. {suggest(name, FIELDS)}")

    def __getitem__(self, name: str) -> np.ndarray:
        return getattr(self, name)

    def during(self, first: int, stop: int) -> Self:
        """Ticks ``first:stop``, without targets."""
        return replace(
            self,
            present=self.present[first:stop],
            quotes=[column[first:stop] for column in self.quotes],
            revealed=self.revealed[first:stop],
            seconds_in_bucket=self.seconds_in_bucket[first:stop],
            target=None,
        )

    def lag(self, values: np.ndarray, ticks: int = 1) -> np.ndarray:
        """The values so many ticks ago."""
        _, then, out = self._apart(values, ticks)
        out[ticks:] = then
        return out

    def diff(self, values: np.ndarray, ticks: int = 1) -> np.ndarray:
        """The change over so many ticks."""
        now, then, out = self._apart(values, ticks)
        np.subtract(now, then, out=out[ticks:])
        return out

    def ret(self, values: np.ndarray, ticks: int = 1) -> np.ndarray:
        """The relative change over so many ticks."""
        now, then, out = self._apart(values, ticks)
        np.divide(now, then, out=out[ticks:])
        return np.subtract(out, 1, out=out)

    def rolling(self, values: np.ndarray, ticks: int) -> tuple[np.ndarray, np.ndarray]:
        """The mean and the sample SD of the last so many ticks; blank if any of them is."""
        if ticks < 1:
            raise SettingsError(f"A rolling window needs at least 1 tick, not {ticks}.")
        return kernels.window_moments(self.grid(values), ticks)

    def running_mean(self, values: np.ndarray, *, by_phase: bool = False) -> np.ndarray:
        """The mean so far today, or so far in this phase, skipping blanks."""
        restart = (self.seconds_in_bucket == PHASES).any(axis=1) & by_phase
        return kernels.running_mean(self.grid(values), restart)

    def mean(self, values: np.ndarray) -> np.ndarray:
        """The mean across the stocks at each tick, as (ticks, 1)."""
        return kernels.weighted_mean(self._listed(values), np.ones(len(self.stock_id)))

    def index(self, values: np.ndarray) -> np.ndarray:
        """As `mean`, with the index weights. All blank where the weights aren't known."""
        weight = np.zeros(len(self.stock_id)) if self.weight is None else self.weight
        return kernels.weighted_mean(self._listed(values), weight)

    def rank(self, values: np.ndarray) -> np.ndarray:
        """Each stock's place among the stocks at its tick, between 0 and 1."""
        return kernels.ranks(self._listed(values))

    def earlier(self, column: Column, days: int = 1) -> np.ndarray:
        """A column so many days ago, at the same ticks. Its last row is that day's close.

        `column` is a name, such as ``"target"``, or a function of that day.
        """
        return self._over_days(column, days, days)

    def usual(self, column: Column, days: int = LOOKBACK) -> np.ndarray:
        """The mean of `earlier` over the last so many days, skipping blanks."""
        return self._over_days(column, 1, days)

    def alike(self, values: np.ndarray) -> np.ndarray:
        """The mean over each stock's peers at each tick, weighted by how alike they are.

        Its peers are the ten others whose targets have had the highest correlation with its own,
        in the `LOOKBACK` days. One whose correlation isn't positive has no weight.
        """
        return kernels.peer_mean(self._listed(values), *self._remembered("peers", self._peers))

    def _remembered[T](self, key: Any, compute: Callable[[], T]) -> T:
        memo = {} if self.memo is None else self.memo
        if key not in memo:
            memo[key] = compute()
        return memo[key]

    def _over_days(self, column: Column, nearest: int, furthest: int) -> np.ndarray:
        if not 1 <= furthest <= LOOKBACK:
            raise SettingsError(
                f"A feature can look back from 1 to {LOOKBACK} days, and not {furthest}."
            )
        key = column, nearest, furthest
        whole = self._remembered(key, lambda: self._mean_of(*key))
        first = int(self.seconds_in_bucket[0, 0]) // TICK_SECONDS
        return whole[first : first + len(self.present)]

    def _mean_of(self, column: Column, nearest: int, furthest: int) -> np.ndarray:
        days = [day for day in self.previous[nearest - 1 : furthest] if day]
        found = [day._column(column) for day in days]
        ticks = max(map(len, found), default=1)
        total, count = np.zeros((2, ticks, len(self.stock_id)))
        for day, values in zip(days, found, strict=True):
            values = values if len(values) == ticks else read_only(day.grid(values))
            kernels.accumulate(values, places_in(day.stock_id, self.stock_id), total, count)
        with np.errstate(invalid="ignore"):
            return np.broadcast_to(total / count, (TICKS, len(self.stock_id)))

    def _column(self, column: Column) -> np.ndarray:
        """A closed day's column, or its one row if it has one value for each stock.

        Ten later days ask for such a row, so it is kept, unless a closure would be kept with it.
        """
        if (known := self._summaries.get(column)) is not None:
            return known
        values = np.asarray(self[column] if isinstance(column, str) else column(self), float)
        if values.shape != self.stock_id.shape:
            return read_only(values if values.shape == self.present.shape else self.grid(values))
        row = read_only(values[None].copy())
        if getattr(column, "__closure__", None) is None:
            self._summaries[column] = row
        return row

    @functools.cached_property
    def _summaries(self) -> dict[Column, np.ndarray]:
        return {}

    def _peers(self) -> tuple[np.ndarray, np.ndarray]:
        """As (peers, stocks), each one's place among today's stocks, and its weight.

        They are chosen among the earlier days' stocks, since today's may not all have come yet.
        """
        days = [day for day in self.previous if day]
        if not days:
            return np.zeros((0, len(self.stock_id)), np.int64), np.zeros((0, len(self.stock_id)))
        stocks = np.unique(np.concatenate([day.stock_id for day in days]))
        moves = [ByStock(day.stock_id, day["target"][:: HORIZON // 2]).of(stocks) for day in days]
        peers, likeness = kernels.most_correlated(np.vstack(moves), _PEERS)
        own = places_in(stocks, self.stock_id)
        places = places_in(self.stock_id, stocks)[peers.take(own, axis=1)]
        return places, np.where((own >= 0) & (places >= 0), likeness.take(own, axis=1), 0.0)

    def _apart(self, values: np.ndarray, ticks: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The later values, those so many ticks before them, and a grid that starts blank."""
        if ticks < 0:
            raise SettingsError(f"A lag of {ticks} ticks would read the future. Give 0 or more.")
        if values.shape != self.present.shape:
            values = self.grid(values)
        out = np.empty(values.shape)
        out[:ticks] = np.nan
        return values[ticks:], values[: -ticks or None], out

    def grid(self, values: np.ndarray) -> np.ndarray:
        """Values as a writable float64 (ticks, stocks): one type, so each loop is compiled once."""
        if values.shape == self.present.shape and values.flags.carray and values.dtype == float:
            return values
        grid = np.empty(self.present.shape)
        grid[:] = values
        return grid

    def _listed(self, values: np.ndarray) -> np.ndarray:
        """Blank the stocks without a row, whose very existence may not be known yet."""
        return self.grid(np.where(self.present, values, np.nan))
