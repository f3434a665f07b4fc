"""The learned rule's way through a block of days: from each day's forecasts to its weights."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from relval.statarb.models.account import DailyState
from relval.statarb.rules.features import FilterState
from relval.statarb.rules.planning import DailyForecast, Policy
from relval.statarb.rules.risk_control import RiskControl
from relval.statarb.rules.sources import SourceShares
from relval.store import storable

_FULL = 0.97  # of the cap on leverage, beyond which it counts as binding


@storable("statarb.learned_state")
@dataclass
class LearnedState:
    """What moves with time. Each step makes a new one, which its `Trader` brings up to date.

    Attributes
    ----------
    active : (assets,) the weights held at the last close, less those from which risk is measured.
    latest : the last day's forecast and account, so that ``predict`` can plan from another book.
    """

    filters: FilterState
    control: RiskControl | None = None
    active: np.ndarray | None = None
    sources: SourceShares | None = None
    latest: tuple[DailyForecast, DailyState] | None = None


class SourceForecasts(NamedTuple):
    """Each source's forecasts, in units of a stock's own volatility, as a product of two arrays.

    `weights` is (horizons, sources, inputs), and `values` (days, inputs, assets).
    """

    sources: tuple[str, ...]
    weights: np.ndarray
    values: np.ndarray


@dataclass(frozen=True)
class BlockForecast:
    """What the rule expects of a block of days.

    Attributes
    ----------
    targets : the columns that the fold trades.
    tradable, own, whole, returns : (days, assets) whether there is a forecast, the volatility of
        the residual and of the return, and the return.
    on_market : (targets, factors) loadings, in units of the `whole` volatility.
    features, risks : (days, features, assets), and (features, factors) to make loadings of them.
    exposures : (targets, sums) loadings that only hold some sums of the weights in place.
    """

    forecasts: SourceForecasts
    targets: np.ndarray
    tradable: np.ndarray
    own: np.ndarray
    whole: np.ndarray
    returns: np.ndarray
    on_market: np.ndarray
    features: np.ndarray
    risks: np.ndarray
    exposures: np.ndarray

    def on(self, today: DailyState, aversion: float) -> tuple[DailyForecast, np.ndarray]:
        """Return a day's forecast, and its (horizons, sources, stocks) parts."""
        day, weights = today.day, self.forecasts.weights
        known = self.tradable[day, self.targets] & today.active[self.targets]
        stocks = self.targets[known]
        own = self.own[day, stocks]
        values = self.forecasts.values[day].take(stocks, axis=1)
        parts = (weights.reshape(-1, len(values)) @ values).reshape(*weights.shape[:2], -1) * own
        on_features = self.features[day].take(stocks, axis=1).T @ self.risks * own[:, None]
        loadings = np.hstack([self.on_market[known] * self.whole[day, stocks, None], on_features])
        gains = parts.sum(axis=1)
        return DailyForecast(stocks, gains, own, loadings, self.exposures[known], aversion), parts


class Trader:
    """Chooses each day's weights, and keeps the `state` and a `record` for the report.

    The record has what each source ``earned`` on each day, and the ``risk_limits``.
    """

    def __init__(
        self,
        block: BlockForecast,
        policy: Policy,
        aversion: float,
        least_aversion: float | None,
        state: LearnedState,
    ) -> None:
        self.block, self.policy, self.state = block, policy, state
        self.aversion, self.least_aversion = aversion, least_aversion
        days, assets = block.own.shape
        self.sources = SourceShares.of(block.forecasts.sources, assets, state.sources)
        self.places = [self.sources.names.index(name) for name in block.forecasts.sources]
        self.earned = np.zeros((len(self.sources.names), days))
        self.record: dict[str, Any] = {
            "earned": dict(zip(self.sources.names, self.earned, strict=True)),
            "risk_limits": np.zeros(days, np.int8),
        }

    def choose(self, today: DailyState) -> np.ndarray:
        """Return the (assets,) weights wanted after a close."""
        state, day, wanted = self.state, today.day, np.zeros(len(today.held))
        self.sources, self.earned[:, day] = self.sources.after_fill(today.marks, today.held != 0)
        control = state.control or RiskControl()
        if state.active is not None:
            control = control.after_return(
                state.active @ self.block.returns[day] / self.policy.risk
            )
        aversion = max(self.aversion * control.factor, self.least_aversion or 0.0)
        forecast, parts = self.block.on(today, aversion)
        state.active = state.latest = None
        if len(stocks := forecast.stocks):
            plan, gains = (
                forecast.plan(today, self.policy),
                np.zeros((len(self.earned), len(stocks))),
            )
            gains[self.places] = np.einsum("hs,hgs->gs", plan.mix, parts)
            self.sources = self.sources.after_plan(plan, stocks, gains, today.equity)
            state.active, state.latest = wanted.copy(), (forecast, today)
            wanted[stocks], state.active[stocks] = plan.weights, plan.problem.held - plan.neutral
            if self.least_aversion:
                control, self.record["risk_limits"][day] = control.after_plan(
                    forecast.variance(plan.weights - plan.neutral) / self.policy.risk**2,
                    forecast.variance(state.active[stocks]) / self.policy.risk**2,
                    self.least_aversion / self.aversion,
                    capped=not today.long_only and np.abs(wanted).sum() > _FULL * today.room,
                )
        state.control, state.sources = control, self.sources
        return wanted
