"""A fold's twins as they walk forward: closes in, twins' returns and prices out."""

from dataclasses import dataclass, replace
from typing import NamedTuple, Protocol

import numpy as np

from relval.data import Prices, forward_filled, simple_returns
from relval.statarb.filters import compound_twin_prices
from relval.statarb.twins.linear import LinearTwin
from relval.statarb.twins.scaling import (
    PRICE_DAYS,
    PriceScale,
    ScaledReturns,
    moves_from_start,
    moves_of,
)
from relval.statarb.twins.stacked import Stacked
from relval.store import storable
from relval.walkforward import once_per_fold

_TETHER_HALF_LIFE = 35.0  # as long a memory as a mean of PRICE_DAYS
_WARM_UP = 126


class Estimator(Protocol):
    """Estimates each column of standardised data from the same row's other columns."""

    def estimate(self, scaled: np.ndarray) -> np.ndarray:
        """(days, stocks) in, with blanks, and the same shape out."""


class TwinEstimate(NamedTuple):
    """Stocks beside their twins, all (days, assets). A twin is blank outside the universe."""

    moves: ScaledReturns
    closes: np.ndarray
    twin_returns: np.ndarray
    twin_prices: np.ndarray

    @property
    def residuals(self) -> np.ndarray:
        """Each stock's return less its twin's."""
        return self.moves.returns - self.twin_returns


@storable("statarb.twin_state")
@dataclass(frozen=True)
class TwinState:
    """The last closes, the recent marks, the state of the volatilities, and the twins' prices."""

    closes: np.ndarray
    marks: np.ndarray
    volatility: np.ndarray
    prices: np.ndarray


@storable("statarb.twin")
@dataclass(frozen=True)
class Twin:
    """One fold's twins.

    Attributes
    ----------
    universe : the columns that the twins are built from.
    targets : the columns to trade, which are among them.
    estimator : it works on scaled returns; the paper's works on scaled prices.
    hedge : the linear twins that can be held in the place of these.
    """

    universe: np.ndarray
    targets: np.ndarray
    estimator: Estimator
    hedge: LinearTwin

    def step(self, state: TwinState, closes: np.ndarray) -> tuple[TwinEstimate, TwinState]:
        """Estimate a block of (days, assets) closes."""
        moves, variances = moves_of(closes, state.closes, state.volatility)
        marks = forward_filled(np.vstack([state.marks, closes]))
        if isinstance(self.estimator, Stacked):
            prices = np.full(closes.shape, np.nan)
            scale = PriceScale.trailing(marks[:, self.universe])
            prices[:, self.universe] = scale.restore(self.estimator.estimate(scale.scaled))
            returns, last = simple_returns(np.vstack([state.prices, prices]))[1:], prices[-1]
        else:
            returns = twin_returns(self.estimator, self.universe, moves)
            prices, last = compound_twin_prices(
                returns, marks[-len(closes) :], _TETHER_HALF_LIFE, state.prices
            )
        following = TwinState(closes[-1].copy(), marks[len(closes) :].copy(), variances, last)
        return TwinEstimate(moves, closes, returns, prices), following

    def warmed(self, past: Prices) -> tuple[TwinEstimate, TwinState]:
        """The estimate of the last days of the past, and the state after them."""
        state = _before_warming(past)
        if not isinstance(self.estimator, Stacked):
            state = replace(state, marks=state.marks[-1:])
        return self.step(state, past.closes[-_WARM_UP:])


@once_per_fold
def _before_warming(past: Prices) -> TwinState:
    blank = np.full((PRICE_DAYS, len(past.assets)), np.nan)
    early = np.vstack([blank, past.closes[:-_WARM_UP]])
    marks = forward_filled(early)[-PRICE_DAYS:].copy()
    return TwinState(early[-1].copy(), marks, moves_from_start(early)[1], blank[0])


def twin_returns(estimator: Estimator, universe: np.ndarray, moves: ScaledReturns) -> np.ndarray:
    """(days, assets) the returns of twins that work on scaled returns."""
    returns = np.full(moves.returns.shape, np.nan)
    returns[:, universe] = estimator.estimate(moves.scaled[:, universe])
    return returns * moves.before
