"""The auction's history: the core's `Rows`, which can also lay itself out one `Day` at a time."""

import functools
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np
import polars as pl

from relval.auction.day import FIELDS, KEYS, LOOKBACK, TICK_SECONDS, TICKS, ByStock, Day
from relval.auction.feature_groups.group import FeatureGroup
from relval.data import Rows
from relval.errors import DataError


@dataclass(frozen=True, eq=False)
class AuctionData(Rows):
    """Auction rows, sorted by `KEYS`. ``data["wap"]`` is a column, and ``data.days`` the grids.

    Attributes
    ----------
    earlier : by date, closed days that came before the rows, with their targets.
    weights : the index weights, where the user gave them.
    user_groups : the user's feature groups. They travel with the data, since a saved model has no
        code.
    """

    earlier: Mapping[int, Day] = field(default_factory=dict)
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
        return following(self._alone(place), self.closed)

    def closed(self, date: int) -> Day | None:
        """A day as later ones see it: with its targets, which are blank if they aren't known."""
        place = int(np.searchsorted(self.times, date))
        is_here = place < len(self.times) and self.times[place] == date
        if not is_here or (date in self.earlier and "target" not in self.columns):
            return self.earlier.get(date)
        day = self._alone(place)
        return day if "target" in self.columns else closed_day(date, day, None)

    def before(self, date: int) -> dict[int, Day]:
        """The closed days that features may read on `date`."""
        return {each: day for each in range(date - LOOKBACK, date) if (day := self.closed(each))}

    def past(self, start: int, stop: int) -> Self:
        """These days with their targets, which are all known by the next morning."""
        return replace(super().past(start, stop), earlier=self.before(int(self.times[start])))

    def now(self, start: int, stop: int) -> Self:
        """These days without their targets, and with the days before the first."""
        return replace(super().now(start, stop), earlier=self.before(int(self.times[start])))

    @functools.cached_property
    def _laid_out(self) -> dict[int, Day]:
        return {}

    def _alone(self, place: int) -> Day:
        """A day that knows nothing of the others. Its grids are made once."""
        if place not in self._laid_out:
            rows = slice(*self.bounds[place : place + 2])
            labels = ["target"] if "target" in self.columns else []
            stocks, present, grids = gridded(
                self["seconds_in_bucket"][rows],
                self["stock_id"][rows],
                [self[name][rows] for name in (*FIELDS, *labels)],
            )
            self._laid_out[place] = Day(
                date_id=int(self.times[place]),
                stock_id=stocks,
                present=present,
                quotes=grids[: len(FIELDS)],
                revealed=blank_grid(stocks),
                target=grids[-1] if labels else None,
            )
        return self._laid_out[place]


def following(day: Day, closed: Callable[[int], Day | None]) -> Day:
    """The day with those before it, from a lookup by date, and with yesterday's targets."""
    previous = tuple(closed(day.date_id - ago) for ago in range(1, LOOKBACK + 1))
    revealed = blank_grid(day.stock_id)
    if yesterday := previous[0]:
        revealed = locked(ByStock(yesterday.stock_id, yesterday["target"]).of(day.stock_id))
    return replace(day, revealed=revealed, previous=previous)


def closed_day(date: int, day: Day | None, targets: ByStock | None) -> Day:
    """What later days see of one, from its rows, its targets, or both."""
    stocks = np.unique(np.concatenate([each.stock_id for each in (day, targets) if each]))
    whole = widened(date, day, stocks)
    target = locked(targets.of(stocks)) if targets else blank_grid(stocks)
    quotes = list(map(locked, whole.quotes))
    return replace(whole, present=locked(whole.present), quotes=quotes, target=target)


def widened(date: int, day: Day | None, stocks: np.ndarray) -> Day:
    """A writable day of these stocks, which include those of `day`, with just that one's rows."""
    quotes = np.full((len(FIELDS), TICKS, len(stocks)), np.nan)
    present = np.zeros(quotes.shape[1:], bool)
    if day is not None:
        old = np.searchsorted(stocks, day.stock_id)
        quotes[..., old], present[:, old] = day.quotes, day.present
    return Day(
        date_id=date,
        stock_id=locked(stocks),
        present=present,
        quotes=list(quotes),
        revealed=blank_grid(stocks),
    )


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


def blank_grid(stocks: np.ndarray) -> np.ndarray:
    """A read-only (ticks, stocks) of blanks."""
    return np.broadcast_to(np.nan, (TICKS, len(stocks)))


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
