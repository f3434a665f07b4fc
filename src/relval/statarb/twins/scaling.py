"""Returns and prices on a common scale. A day's scale is fixed by the close before it."""

from typing import NamedTuple, Self

import numpy as np

from relval.data import Prices, simple_returns
from relval.statarb.filters import no_moves, trailing_moments, volatility
from relval.walkforward import once_per_fold

PRICE_DAYS = 100
"""The days over which the paper standardises prices."""
CLIP = 4.0
"""No scaled value counts for more than so many SDs."""

_HALF_LIFE = 120.0  # slow, since a stock's betas move with whatever scales it


class ScaledReturns(NamedTuple):
    """(days, assets) daily returns, their volatility before and after each day, and the returns
    in units of the former."""

    returns: np.ndarray
    before: np.ndarray
    after: np.ndarray
    scaled: np.ndarray

    def rows(self, start: int | None, stop: int | None = None) -> ScaledReturns:
        """Some of the days."""
        return ScaledReturns(*(array[start:stop] for array in self))


def scale_returns(
    returns: np.ndarray, half_life: float, state: np.ndarray
) -> tuple[ScaledReturns, np.ndarray]:
    """Scale a block of returns by their own volatility, and return its next state."""
    sds, state = volatility(returns, half_life, state)
    return ScaledReturns(
        returns, sds[:-1], sds[1:], np.clip(returns / sds[:-1], -CLIP, CLIP)
    ), state


def moves_of(
    closes: np.ndarray, last: np.ndarray, state: np.ndarray
) -> tuple[ScaledReturns, np.ndarray]:
    """The moves of a block of closes that follows `last`, and the volatilities' next state."""
    return scale_returns(simple_returns(np.vstack([last, closes]))[1:], _HALF_LIFE, state)


def moves_from_start(closes: np.ndarray) -> tuple[ScaledReturns, np.ndarray]:
    """`moves_of` closes that have nothing before them."""
    return moves_of(closes, np.full(closes.shape[1], np.nan), no_moves(closes.shape[1]))


@once_per_fold
def past_moves(past: Prices) -> ScaledReturns:
    """The moves of a fold's whole past."""
    return moves_from_start(past.closes)[0]


class PriceScale(NamedTuple):
    """(days, stocks) prices, with the means and SDs that standardise them."""

    prices: np.ndarray
    mean: np.ndarray
    sd: np.ndarray

    @classmethod
    def trailing(cls, marks: np.ndarray) -> Self:
        """Scale each day after the first `PRICE_DAYS` by that many days before it."""
        marks = np.ascontiguousarray(marks)
        return cls(marks[PRICE_DAYS:], *trailing_moments(marks, PRICE_DAYS))

    @property
    def scaled(self) -> np.ndarray:
        """The standardised prices; blank where they stood still."""
        sd = np.where(self.sd > 1e-9 * self.mean, self.sd, np.nan)
        return np.clip((self.prices - self.mean) / sd, -CLIP, CLIP)

    def restore(self, scaled: np.ndarray) -> np.ndarray:
        """Map standardised values back to prices, which stay positive."""
        return np.maximum(self.mean + self.sd * scaled, self.mean / 100)
