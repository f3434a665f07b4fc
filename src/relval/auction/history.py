"""The auction's history: the core's `Rows`, which can also lay itself out one `Day` at a time."""

import functools
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np
import polars as pl

from relval.auction.day import FIELDS, KEYS, TICK_SECONDS, TICKS, ByStock, Day
from relval.auction.feature_groups.group import FeatureGroup
from relval.data import Rows
from relval.errors import DataError


@dataclass(frozen=True, eq=False)
class AuctionData(Rows):
    """Auction rows, sorted by `KEYS`. ``tape["wap"]`` is a column, and ``tape.days`` the grids.

    Attributes
    ----------
    earlier : by day, targets that have been revealed and are not in the rows.
    weights : the index weights, where the user gave them.
    user_groups : the user's feature groups. They travel with the data, since a saved model has no
        code.
    """

    earlier: Mapping[int, ByStock] = field(default_factory=dict)
    weights: ByStock | None = None
    user_groups: tuple[FeatureGroup, ...] = ()

    @classmethod
    def of(cls, rows: pl.DataFrame) -> Self:
        """Take validated rows. Columns that the competition doesn't have are left behind."""
        labels = ["target"] if "target" in rows.columns else []
        columns = {name: rows[name].to_numpy() for name in KEYS}
        columns |= {name: rows[name].fill_null(np.nan).to_numpy() for name in (*FIELDS, *labels)}
        lengths, dates = rows["date_id"].rle().struct.unnest()
        bounds = np.append(0, lengths.to_numpy().cumsum(dtype=np.int64))
        return cls(dates.to_numpy(), bounds, columns, ("target",))

    @functools.cached_property
    def days(self) -> tuple[Day, ...]:
        """Every day, as grids."""
        return tuple(self.day(place) for place in range(len(self.times)))

    def day(self, place: int) -> Day:
        """The day at one position of `times`."""
        date = int(self.times[place])
        labels = ["target"] if "target" in self.columns else []
        stocks, present, grids = self._gridded(place, [*FIELDS, *labels])
        return Day(
            date_id=date,
            stock_id=stocks,
            present=present,
            quotes=grids[: len(FIELDS)],
            revealed=revealed_to(stocks, self.targets_of(date - 1)),
            target=grids[-1] if labels else None,
        )

    def targets_of(self, date: int) -> ByStock | None:
        """One day's targets, as (ticks, stocks), where they may be seen."""
        place = int(np.searchsorted(self.times, date))
        if "target" not in self.columns or place == len(self.times) or self.times[place] != date:
            return self.earlier.get(date)
        stocks, _, [targets] = self._gridded(place, ["target"])
        return ByStock(stocks, targets)

    def past(self, start: int, stop: int) -> Self:
        """These days with their targets, which are all known by the next morning."""
        return replace(super().past(start, stop), earlier=self._eve(start))

    def now(self, start: int, stop: int) -> Self:
        """These days without their targets, and with those of the day before the first."""
        return replace(super().now(start, stop), earlier=self._eve(start))

    def _eve(self, place: int) -> dict[int, ByStock]:
        date = int(self.times[place]) - 1
        return {date: targets} if (targets := self.targets_of(date)) else {}

    def _gridded(
        self, place: int, names: Sequence[str]
    ) -> tuple[np.ndarray, np.ndarray, list[np.ndarray]]:
        rows = slice(*self.bounds[place : place + 2])
        seconds, stocks = self["seconds_in_bucket"][rows], self["stock_id"][rows]
        return gridded(seconds, stocks, [self[name][rows] for name in names])


def gridded(
    seconds: np.ndarray, stocks: np.ndarray, columns: Sequence[np.ndarray]
) -> tuple[np.ndarray, np.ndarray, list[np.ndarray]]:
    """One day, read-only: its stocks, the cells that have rows, and a grid for each column."""
    width = len(stocks) // TICKS
    known = np.array(stocks[:width])
    if _is_complete(seconds, stocks, known):
        present = np.ones(len(stocks), bool)
    else:
        known = np.unique(stocks)
        cells = ticks_of(seconds) * len(known) + np.searchsorted(known, stocks)
        present = np.zeros(TICKS * len(known), bool)
        grid = np.full((len(columns), len(present)), np.nan)
        present[cells], grid[:, cells] = True, columns
        columns = list(grid)
    present, *grids = (locked(flat.reshape(TICKS, -1)) for flat in (present, *columns))
    return locked(known), present, grids


def locked(array: np.ndarray) -> np.ndarray:
    """A read-only view."""
    view = array.view()
    view.flags.writeable = False
    return view


def ticks_of(seconds: np.ndarray) -> np.ndarray:
    """Number the ticks from 0, refusing any second that the auction doesn't have."""
    ticks = seconds // TICK_SECONDS
    if (wrong := (ticks * TICK_SECONDS != seconds) | (ticks < 0) | (ticks >= TICKS)).any():
        raise DataError(
            f"seconds_in_bucket is {seconds[wrong][0]}, but the auction's ticks are the multiples "
            f"of {TICK_SECONDS} from 0 to {(TICKS - 1) * TICK_SECONDS}. Resample or drop such rows."
        )
    return ticks


def revealed_to(stocks: np.ndarray, yesterday: ByStock | None) -> np.ndarray:
    """Yesterday's targets for today's stocks, as a read-only (ticks, stocks)."""
    values = np.nan if yesterday is None else yesterday.of(stocks)
    return np.broadcast_to(values, (TICKS, len(stocks)))


def on_rows(day: Day, values: np.ndarray | None) -> np.ndarray:
    """Values that broadcast to (ticks, stocks), for just the cells that have a row."""
    return np.broadcast_to(np.nan if values is None else values, day.present.shape)[day.present]


def columns_of(day: Day) -> dict[str, np.ndarray]:
    """A day's rows as columns again, with its targets if it has them."""
    keys = {name: on_rows(day, day[name]).astype(np.int64) for name in KEYS}
    names = (*FIELDS, *([] if day.target is None else ["target"]))
    return keys | {name: on_rows(day, day[name]) for name in names}


def days_with_targets(days: Iterable[Day]) -> list[Day]:
    """The days that have at least one target."""
    return [day for day in days if day.target is not None and not np.isnan(day.target).all()]


def evenly_spaced[T](days: Sequence[T], most: int) -> list[T]:
    """At most so many of the days, evenly spaced, with the last among them."""
    places = np.linspace(len(days) - 1, 0, min(most, len(days))).round().astype(int)
    return [days[place] for place in places[::-1]]


def _is_complete(seconds: np.ndarray, stocks: np.ndarray, known: np.ndarray) -> bool:
    """Whether the rows are already a grid, as nearly all days are."""
    return bool(
        len(stocks) == TICKS * len(known)
        and (np.diff(known) > 0).all()
        and (stocks.reshape(TICKS, -1) == known).all()
        and (seconds.reshape(TICKS, -1) == np.arange(TICKS)[:, None] * TICK_SECONDS).all()
    )
