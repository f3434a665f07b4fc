"""A saved model, fed one tick at a time."""

import warnings
from dataclasses import replace
from typing import Any

import numpy as np

from relval.auction.day import LOOKBACK, TICK_SECONDS, Day
from relval.auction.feature_groups.user_features import load_groups
from relval.auction.history import closed_day, following, locked, widened
from relval.auction.live.refitting import OnlineRefitter
from relval.auction.live.ticks import Tick, answer, read_targets, read_tick
from relval.auction.models.fits import cutoff_of, forecast_tick
from relval.auction.settings import LiveSettings
from relval.engine import SavedRun, untuned
from relval.errors import DataError, DataWarning
from relval.settings import with_settings


class Live:
    """The competition's protocol: each call gets a tick, and answers before the next.

    ``relval.load(folder).step`` is this class with its defaults.

    Parameters
    ----------
    run : from ``relval.load``.
    settings : `LiveSettings`, which are also keywords. With ``refit_every`` the model learns from
        the revealed targets. Given the ``history`` that the run was trained on, each refit is what
        a longer run would make; without it, trees are added to the saved ones.
    """

    @with_settings(LiveSettings)
    def __init__(self, run: SavedRun, settings: LiveSettings) -> None:
        self._saved, self._model_state = run.saved, run.model_state(settings.model)
        self._fit, self._state = untuned(self._model_state.fitted), self._model_state.state
        self._custom = load_groups(run.settings.features) if run.settings.features else ()
        self._learning = OnlineRefitter.of(run, settings, self._custom)
        self._closed: dict[int, Day] = run.saved.memory.closed_days()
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
        if self._learning:
            self._learning.told |= told
        if self._day is None or self._day.date_id != now.date:
            self._open(now.date)
        for date, targets in told.items():
            self._closed[date] = closed_day(date, self._closed.get(date), targets)
        day = self._record(now, refresh=bool(told))
        self._clock = (now.date, now.number)
        [forecasts], self._state = forecast_tick(
            self._fit, self._state, day, self._custom, now.number
        )
        places = np.searchsorted(day.stock_id, now.stocks)
        return answer(tick, now, now.number * TICK_SECONDS, forecasts[places])

    def _open(self, date: int) -> None:
        """Close yesterday, and choose the fit that serves today."""
        if self._day and self._day.date_id not in self._closed:
            self._closed[self._day.date_id] = closed_day(self._day.date_id, self._day, None)
        self._closed = {each: day for each, day in self._closed.items() if each >= date - LOOKBACK}
        last, now = self._saved.schedule.period(np.array([self._saved.last, date]))
        if (
            self._fit is untuned(self._model_state.fitted)
            and now > last
            and self._model_state.upcoming
        ):
            self._fit = untuned(self._model_state.upcoming)
        if self._learning:
            self._fit = self._learning.fit_for(date, self._fit, self._day)
        elif now > last + bool(self._model_state.upcoming):
            _warn("The model is stale: a refit has fallen due. Add --refit-every DAYS.")
        if date <= (cutoff := cutoff_of(self._fit)):
            _warn(
                f"The model learned from the days up to {cutoff}, so its forecasts for "
                "those have seen their own targets. Don't score them."
            )
        self._day = None

    def _record(self, now: Tick, *, refresh: bool) -> Day:
        """Write the tick into today's grid, which grows when a stock first appears."""
        day = self._day
        if day is None or not np.isin(now.stocks, day.stock_id).all():
            stocks = np.union1d(now.stocks, now.stocks if day is None else day.stock_id)
            day, refresh = widened(now.date, day, stocks), True
        if refresh:
            day = replace(following(day, self._closed.get), memo={})
        places = np.searchsorted(day.stock_id, now.stocks)
        for grid, values in zip((day.present, *day.quotes), (True, *now.quotes), strict=True):
            grid[now.number, places] = values
        self._day = day
        return replace(day, quotes=list(map(locked, day.quotes)), present=locked(day.present))


def _warn(text: str) -> None:
    warnings.warn(text, DataWarning, stacklevel=4)
