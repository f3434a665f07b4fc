"""Fitted models. Each forecasts a whole day or one tick of it, through the same call."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Protocol

import numpy as np

from relval.auction.day import ByStock, Day
from relval.auction.groups import Group
from relval.auction.index import neutralised
from relval.auction.linear import Scaler
from relval.auction.recipe import Recipe
from relval.auction.tape import Tape, columns_of, on_rows
from relval.data import Rows, sealed
from relval.engine import CustomFit
from relval.store import storable


class Learner(Protocol):
    """A function from features to forecasts."""

    def predict(self, features: np.ndarray, stocks: np.ndarray) -> np.ndarray:
        """Forecasts in basis points, for float32 (columns, rows) and each row's stock."""


@dataclass(frozen=True, eq=False, kw_only=True)
class Fit:
    """What every fitted model has. `cutoff` is the last day that it saw."""

    cutoff: int

    def step(self, state: Any, now: Tape) -> tuple[ByStock, Any]:
        """The loop's call: one day's forecasts, as (ticks, stocks), blank where there is no row."""
        [day] = now.days
        forecasts, state = self.forecast(state, day, now.custom)
        return ByStock(day.stock_id, forecasts), state

    def forecast(
        self, state: Any, day: Day, custom: Sequence[Group], tick: int | None = None
    ) -> tuple[np.ndarray, Any]:
        """Forecasts as (ticks, stocks), or as (1, stocks) for one tick, and the next state."""
        raise NotImplementedError


@storable("auction.Zero")
@dataclass(frozen=True, eq=False, kw_only=True)
class Zero(Fit):
    """Every stock will move with the index."""

    def forecast(
        self, state: Any, day: Day, custom: Sequence[Group], tick: int | None = None
    ) -> tuple[np.ndarray, Any]:
        """Zero for each row."""
        return np.where(_present(day, tick), 0.0, np.nan), state


@storable("auction.Forecaster")
@dataclass(frozen=True, eq=False, kw_only=True)
class Forecaster(Fit):
    """Features, a learner and, if `neutral`, the removal of the index's own forecast.

    Attributes
    ----------
    details : for the report: the ``rows`` learned from, the fit of the ``index`` and its
        ``weights``, and for trees their number and each group's ``importance``.
    """

    recipe: Recipe
    learner: Learner
    neutral: bool = False
    details: Mapping[str, Any] = field(default_factory=dict)

    def forecast(
        self, state: Any, day: Day, custom: Sequence[Group], tick: int | None = None
    ) -> tuple[np.ndarray, Any]:
        """The learner's forecast for each row. There is no state."""
        present = _present(day, tick)
        stocks = np.broadcast_to(day.stock_id, present.shape)[present]
        forecasts = np.full(present.shape, np.nan)
        forecasts[present] = self.learner.predict(
            self.recipe.matrix(day, custom, tick=tick), stocks
        )
        if self.neutral and self.recipe.weights:
            forecasts = neutralised(forecasts, day.stock_id, self.recipe.weights)
        return forecasts, state


@storable("auction.Regression")
@dataclass(frozen=True, eq=False)
class Regression:
    """A user's scikit-learn regressor as a learner. It gets standardised columns with no blanks."""

    scaler: Scaler
    model: CustomFit

    def predict(self, features: np.ndarray, stocks: np.ndarray) -> np.ndarray:
        """The regressor's forecasts."""
        return self.model.predict(self.scaler.apply(features).T)


@storable("auction.Stepper")
@dataclass(frozen=True, eq=False, kw_only=True)
class Stepper(Fit):
    """A user's model with ``step``. It gets one tick at a time, so it can't see a later one."""

    model: CustomFit

    def forecast(
        self, state: Any, day: Day, custom: Sequence[Group], tick: int | None = None
    ) -> tuple[np.ndarray, Any]:
        """Step through the ticks that have rows."""
        present = _present(day, tick)
        forecasts = np.full(present.shape, np.nan)
        for row in np.flatnonzero(present.any(axis=1)).tolist():
            now = _rows(day, row + (tick or 0))
            output, state = self.model.step(state, now)
            forecasts[row, present[row]] = self.model.numbers(output, len(now), "row of the tick")
        return forecasts, state


def plain_fit(fitted: Any) -> Fit:
    """The fit itself, from inside a tuned one."""
    return fitted if isinstance(fitted, Fit) else fitted.fitted


def _present(day: Day, tick: int | None) -> np.ndarray:
    return day.present if tick is None else day.present[tick : tick + 1]


def _rows(day: Day, tick: int) -> Rows:
    """One tick as a table, with yesterday's target at the same second as ``revealed_target``."""
    now = day.during(tick, tick + 1)
    columns = columns_of(now) | {"revealed_target": on_rows(now, now.revealed)}
    return Rows(sealed(np.array([day.date_id])), np.array([0, now.present.sum()]), columns)
