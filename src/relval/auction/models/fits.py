"""Fitted models. Each forecasts a whole day or one tick of it, through the same call."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Protocol

import numpy as np

from relval.auction.day import ByStock, Day
from relval.auction.feature_groups.feature_set import FeatureSet
from relval.auction.feature_groups.group import FeatureGroup
from relval.auction.history import AuctionData, columns_of, on_rows
from relval.auction.index import neutralised
from relval.auction.models.linear import Scaler
from relval.auction.models.network import Network
from relval.data import Rows, read_only_copy
from relval.engine import EnsembleFit, UserFit
from relval.store import storable


class Learner(Protocol):
    """A function from features to forecasts."""

    def predict(self, features: np.ndarray, stocks: np.ndarray) -> np.ndarray:
        """Forecasts in basis points, for float32 (columns, rows) and each row's stock."""


@dataclass(frozen=True, eq=False, kw_only=True)
class AuctionFit:
    """What every fitted model has. `cutoff` is the last day that it saw."""

    cutoff: int

    def step(self, state: Any, now: AuctionData) -> tuple[ByStock, Any]:
        """The loop's call: one day's forecasts, as (ticks, stocks), blank where there is no row."""
        [day] = now.days
        forecasts, state = self.forecast(state, day, now.user_groups)
        return ByStock(day.stock_id, forecasts), state

    def forecast(
        self, state: Any, day: Day, user_groups: Sequence[FeatureGroup], tick: int | None = None
    ) -> tuple[np.ndarray, Any]:
        """Forecasts as (ticks, stocks), or as (1, stocks) for one tick, and the next state."""
        raise NotImplementedError


@storable("auction.Zero")
@dataclass(frozen=True, eq=False, kw_only=True)
class Zero(AuctionFit):
    """Every stock will move with the index."""

    def forecast(
        self, state: Any, day: Day, user_groups: Sequence[FeatureGroup], tick: int | None = None
    ) -> tuple[np.ndarray, Any]:
        """Zero for each row."""
        return np.where(_present(day, tick), 0.0, np.nan), state


@storable("auction.Forecaster", renamed={"recipe": "feature_set"})
@dataclass(frozen=True, eq=False, kw_only=True)
class FeatureModel(AuctionFit):
    """Features, a learner and, if `neutral`, the removal of the index's own forecast.

    Attributes
    ----------
    details : for the report: the ``rows`` learned from, the fit of the ``index`` and its
        ``weights``, and for trees their number and each group's ``importance``.
    """

    feature_set: FeatureSet
    learner: Learner
    neutral: bool = False
    details: Mapping[str, Any] = field(default_factory=dict)

    def forecast(
        self, state: Any, day: Day, user_groups: Sequence[FeatureGroup], tick: int | None = None
    ) -> tuple[np.ndarray, Any]:
        """The learner's forecast for each row. There is no state."""
        present = _present(day, tick)
        stocks = np.broadcast_to(day.stock_id, present.shape)[present]
        forecasts = np.full(present.shape, np.nan)
        forecasts[present] = self.learner.predict(
            self.feature_set.matrix(day, user_groups, tick=tick), stocks
        )
        return _finished(self, forecasts, day), state


@storable("auction.NetworkFit")
@dataclass(frozen=True, eq=False, kw_only=True)
class NetworkFit(AuctionFit):
    """As `FeatureModel`, for a learner that remembers the day's ticks."""

    feature_set: FeatureSet
    learner: Network
    neutral: bool = False
    details: Mapping[str, Any] = field(default_factory=dict)

    def forecast(
        self, state: Any, day: Day, user_groups: Sequence[FeatureGroup], tick: int | None = None
    ) -> tuple[np.ndarray, Any]:
        """Step through the ticks. The state is the date, and the network's memory on it."""
        memory = state[1] if tick is not None and state and state[0] == day.date_id else None
        features = self.feature_set.matrix(day, user_groups, tick=tick)
        forecasts, memory = self.learner.run(
            memory, features, _present(day, tick), day.stock_id, tick or 0
        )
        return _finished(self, forecasts, day), None if tick is None else (day.date_id, memory)


def _finished(fit: FeatureModel | NetworkFit, forecasts: np.ndarray, day: Day) -> np.ndarray:
    weights = fit.feature_set.weights
    return neutralised(forecasts, day.stock_id, weights) if fit.neutral and weights else forecasts


@storable("auction.Regression")
@dataclass(frozen=True, eq=False)
class UserRegressor:
    """A user's scikit-learn regressor as a learner. It gets standardised columns with no blanks."""

    scaler: Scaler
    model: UserFit

    def predict(self, features: np.ndarray, stocks: np.ndarray) -> np.ndarray:
        """The regressor's forecasts."""
        return self.model.predict(self.scaler.apply(features).T)


@storable("auction.Stepper")
@dataclass(frozen=True, eq=False, kw_only=True)
class UserStepFit(AuctionFit):
    """A user's model with ``step``. It gets one tick at a time, so it can't see a later one."""

    model: UserFit

    def forecast(
        self, state: Any, day: Day, user_groups: Sequence[FeatureGroup], tick: int | None = None
    ) -> tuple[np.ndarray, Any]:
        """Step through the ticks that have rows."""
        present = _present(day, tick)
        forecasts = np.full(present.shape, np.nan)
        for row in np.flatnonzero(present.any(axis=1)).tolist():
            now = _rows(day, row + (tick or 0))
            output, state = self.model.step(state, now)
            forecasts[row, present[row]] = self.model.numbers(output, len(now), "row of the tick")
        return forecasts, state


type Fit = AuctionFit | EnsembleFit


def forecast_tick(
    fit: Fit,
    state: Any,
    day: Day,
    user_groups: Sequence[FeatureGroup],
    tick: int,
) -> tuple[np.ndarray, Any]:
    """One tick's forecasts as (1, stocks), from a model or an ensemble, and the next state."""
    if isinstance(fit, AuctionFit):
        return fit.forecast(state, day, user_groups, tick)
    forecasts, state = fit.step_members(
        state, lambda member, own: forecast_tick(member, own, day, user_groups, tick)
    )
    return fit.average(forecasts), state


def cutoff_of(fit: Fit) -> int:
    """The last day that a model, or any member of an ensemble, has learned from."""
    return fit.cutoff if isinstance(fit, AuctionFit) else max(map(cutoff_of, fit.members.values()))


def _present(day: Day, tick: int | None) -> np.ndarray:
    return day.present if tick is None else day.present[tick : tick + 1]


def _rows(day: Day, tick: int) -> Rows:
    """One tick as a table, with yesterday's target at the same second as ``revealed_target``."""
    now = day.during(tick, tick + 1)
    columns = columns_of(now) | {"revealed_target": on_rows(now, now.revealed)}
    return Rows(read_only_copy(np.array([day.date_id])), np.array([0, now.present.sum()]), columns)
