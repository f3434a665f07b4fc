"""``ou``: the entry and exit levels that are optimal for an Ornstein-Uhlenbeck spread, after costs.

Seen once a bar and in its own SDs, the process is ``z' = phi z + sqrt(1 - phi^2) noise``. A holding
decided now fills on the next bar, so a long earns ``-phi (1 - phi) z`` on the bar after that, less
the borrow ``h``. Let ``g(z)`` be how much more a long is worth than no holding, under the policy
with the highest mean profit a bar. Switching costs ``k``, so it pays only where ``|g| > k``:

    g(z) = -phi (1 - phi) z - h + E[clip(g(z'), -k, k)]

A long enters where ``g`` passes ``k`` and leaves where it passes ``-k``. Shorts mirror that. As
bars grow short and borrow vanishes, this gives Bertram's symmetric levels.
"""

import math

import numpy as np

from relval.pairs.models.costs import borrow_cost, one_way_cost
from relval.pairs.models.hedges import SpreadSeries
from relval.trading import Market

_GRID = np.linspace(-6, 6, 241)
_SLOWEST = 0.5 ** (1 / 250)  # past this half-life, a bar's move is finer than the grid
_MOST_STEPS, _TOLERANCE = 20_000, 1e-7


def optimal_levels(phi: float, cost: float, borrow: float = 0.0) -> tuple[float, float]:
    """Return the SDs from the mean at which to enter, and those past it at which to leave.

    The entry is infinite where no trade within six SDs pays.

    Parameters
    ----------
    phi : the spread's autocorrelation from one bar to the next.
    cost, borrow : of trading it one way, and of holding it for a bar, in its SDs.

    Examples
    --------
    >>> np.round(optimal_levels(phi=0.87, cost=0.1, borrow=0.005), 2)
    array([0.49, 0.39])
    """
    if not 0 < phi <= _SLOWEST or math.isnan(cost + borrow):
        return math.inf, 0.0
    moves = np.exp(-((_GRID - phi * _GRID[:, None]) ** 2) / (2 * (1 - phi**2)))
    moves /= moves.sum(axis=1, keepdims=True)
    worth = earned = -phi * (1 - phi) * _GRID - borrow
    for _ in range(_MOST_STEPS):
        before, worth = worth, earned + moves @ worth.clip(-cost, cost)
        if np.abs(worth - before).max() < _TOLERANCE:
            break
    if worth[0] <= cost:
        return math.inf, 0.0
    enters, leaves = np.interp([-cost, cost], -worth, _GRID)
    return float(-enters), float(leaves)


def spread_terms(
    series: SpreadSeries, market: Market, legs: tuple[int, ...], gross: float, bars_per_year: float
) -> tuple[float, float, float]:
    """Return the arguments of `optimal_levels` for a past spread, at a one-bar market's costs."""
    z, values, sd = series.z, series.values[-1:], series.sd[-1]
    either_side = (borrow_cost(market, legs, values) + borrow_cost(market, legs, -values)) / 2
    before = z[:-1] - z[:-1].mean()
    return (
        float(before @ z[1:] / (before @ before)) if before.any() else math.nan,
        one_way_cost(market, legs, values, gross).item() / sd,
        either_side.item() / bars_per_year / sd,
    )
