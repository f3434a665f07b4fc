"""A saved model, fed one tick at a time."""

import warnings
from dataclasses import replace
from typing import Any

import numpy as np

from relval.auction.day import FIELDS, TICK_SECONDS, TICKS, ByStock, Day
from relval.auction.fitted import plain_fit
from relval.auction.learning import Learning
from relval.auction.settings import LiveSettings
from relval.auction.tape import locked, revealed_to
from relval.auction.ticks import Tick, answer, read_targets, read_tick
from relval.auction.userfeatures import load_groups
from relval.engine import SavedRun
from relval.errors import DataError, DataWarning


class Live:
    """The competition's protocol: each call gets a tick, and answers before the next.

    ``relval.load(folder).step`` is this class with its defaults.

    Parameters
    ----------
    run : from ``relval.load``.
    settings, **changes : `LiveSettings`, by their names. With ``refit_every`` the model learns from
        the revealed targets. Given the ``history`` that the run was trained on, each refit is what
        a longer run would make; without it, trees are added to the saved ones.
    """

    def __init__(
        self, run: SavedRun, settings: LiveSettings | None = None, /, **changes: Any
    ) -> None:
        settings = LiveSettings.of(settings, changes)
        self._saved, self._carry = run.saved, run.carry(settings.model)
        self._fit, self._state = plain_fit(self._carry.fitted), self._carry.state
        self._custom = load_groups(run.settings.features) if run.settings.features else ()
        self._learning = Learning.of(run, settings, self._custom)
        self._targets: dict[int, ByStock] = dict(run.saved.memory.earlier)
        self._day: Day | None = None
        self._clock: tuple[float, int] = (-np.inf, 0)

    def step(self, tick: Any, revealed: Any = None) -> Any:
        """Forecast one tick.

        Parameters
        ----------
        tick : a pandas or polars frame of test.csv's rows for one day and second. Stocks may come
            and go, values may be blank, and ticks may be skipped; they may not go back in time.
        revealed : the rows of revealed_targets.csv that come with it.

        Returns
        -------
        ``row_id`` and ``target``, in the tick's order and its kind of frame.
        """
        now = read_tick(tick)
        if (now.date, now.number) <= self._clock:
            date, number = self._clock
            raise DataError(
                f"Day {now.date}, second {now.number * TICK_SECONDS} is out of order: day {date}, "
                f"second {number * TICK_SECONDS} has been answered. Load the run again to go back."
            )
        told = read_targets(revealed, now.date)
        self._targets = {d: t for d, t in self._targets.items() if d >= now.date - 1} | told
        if self._learning:
            self._learning.told |= told
        if self._day is None or self._day.date_id != now.date:
            self._open(now.date)
        day = self._record(now, refresh=bool(told))
        self._clock = (now.date, now.number)
        [forecasts], self._state = self._fit.forecast(self._state, day, self._custom, now.number)
        places = np.searchsorted(day.stock_id, now.stocks)
        return answer(tick, now, now.number * TICK_SECONDS, forecasts[places])

    def _open(self, date: int) -> None:
        """Close yesterday, and choose the fit that serves today."""
        last, now = self._saved.schedule.period(np.array([self._saved.last, date]))
        if self._fit is plain_fit(self._carry.fitted) and now > last and self._carry.upcoming:
            self._fit = plain_fit(self._carry.upcoming)
        if self._learning:
            self._fit = self._learning.fit_for(date, self._fit, self._day)
        elif now > last + bool(self._carry.upcoming):
            _warn("The model is stale: a refit has fallen due. Add --refit-every DAYS.")
        if date <= self._fit.cutoff:
            _warn(
                f"The model learned from the days up to {self._fit.cutoff}, so its forecasts for "
                "those have seen their own targets. Don't score them."
            )
        self._day = None

    def _record(self, now: Tick, *, refresh: bool) -> Day:
        """Write the tick into today's grid, which grows when a stock first appears."""
        day = self._day
        if day is None or not np.isin(now.stocks, day.stock_id).all():
            day, refresh = _widened(day, now), True
        if refresh:
            day = replace(day, revealed=revealed_to(day.stock_id, self._targets.get(now.date - 1)))
        places = np.searchsorted(day.stock_id, now.stocks)
        for grid, values in zip((day.present, *day.quotes), (True, *now.quotes), strict=True):
            grid[now.number, places] = values
        self._day = day
        return replace(day, quotes=list(map(locked, day.quotes)), present=locked(day.present))


def _widened(day: Day | None, now: Tick) -> Day:
    stocks = np.union1d(now.stocks, now.stocks if day is None else day.stock_id)
    quotes = np.full((len(FIELDS), TICKS, len(stocks)), np.nan)
    present = np.zeros(quotes.shape[1:], bool)
    if day is not None:
        old = np.searchsorted(stocks, day.stock_id)
        quotes[..., old], present[:, old] = day.quotes, day.present
    revealed = revealed_to(stocks, None)
    return Day(
        date_id=now.date,
        stock_id=locked(stocks),
        present=present,
        quotes=list(quotes),
        revealed=revealed,
    )


def _warn(text: str) -> None:
    warnings.warn(text, DataWarning, stacklevel=4)
