"""The best portfolio after costs, under a factor model of risk.

From weights ``v``, with expected gains ``a``, choose ``w`` between `low` and `high` to maximise

    a'w - (sum(d w^2) + |B'w|^2) / 2 - sum(cost |w - v|) - sum(borrow max(-w, 0)).

Give each factor a price ``p``, and the stocks come apart: each has a closed-form answer to the gain
``a - B p``, and stays where it is unless that gain clears the cost. The right prices are those with
``p = B'w``. They minimise the dual, which is convex and piecewise quadratic in a few dozen
unknowns, so Newton's method ends on the exact answer in a few steps.
"""

from typing import NamedTuple

import numpy as np
lazy from scipy.optimize import brentq

from relval.kernels import inline_kernel, kernel

_MOST_STEPS = 100


class PortfolioProblem(NamedTuple):
    """One day's choice. `loadings` is ``B``, (stocks, factors); the other arrays are (stocks,)."""

    gains: np.ndarray
    specific: np.ndarray
    loadings: np.ndarray
    held: np.ndarray
    low: np.ndarray
    high: np.ndarray
    cost: np.ndarray
    borrow: np.ndarray


def best_weights(problem: PortfolioProblem) -> np.ndarray:
    """Solve the problem.

    >>> one, no_factors = np.ones(2), np.zeros((2, 1))
    >>> gains, cash = np.array([0.75, 0.1]), np.zeros(2)
    >>> best_weights(PortfolioProblem(gains, one, no_factors, cash, -one, one, one / 4, cash))
    array([0.5, 0. ])
    """
    loadings = problem.loadings
    prices = np.zeros(loadings.shape[1])
    weights, slopes, dual = _respond(problem, prices)
    for _ in range(_MOST_STEPS):
        gradient, free = prices - weights @ loadings, slopes > 0
        moving = loadings[free] * np.sqrt(slopes[free, None])
        step = np.linalg.solve(np.eye(len(prices)) + moving.T @ moving, gradient)
        promised, size = gradient @ step, 1.0
        if promised <= 1e-15 * abs(dual):
            break
        while (trial := _respond(problem, prices - size * step))[2] > dual - size * promised / 10:
            size /= 3
            if size < 1e-9:  # only rounding is left
                return weights
        prices, (weights, slopes, dual) = prices - size * step, trial
    return weights


def best_within(problem: PortfolioProblem, gross: float) -> np.ndarray:
    """Solve the problem with ``sum|w| <= gross``, by finding the toll on size that meets it."""
    weights = best_weights(problem)
    if np.abs(weights).sum() <= gross:
        return weights
    least = np.clip(0, problem.low, problem.high)
    if np.abs(least).sum() >= gross:
        return least

    def tolled(toll: float) -> np.ndarray:
        gains, borrow = problem.gains - toll, problem.borrow + 2 * toll
        return best_weights(problem._replace(gains=gains, borrow=borrow))

    enough = 1e-4
    while np.abs(tolled(enough)).sum() > gross:
        enough *= 4
    return tolled(brentq(lambda toll: np.abs(tolled(toll)).sum() - gross, 0, enough, xtol=1e-15))


def _respond(problem: PortfolioProblem, prices: np.ndarray) -> tuple[np.ndarray, np.ndarray, float]:
    """Each stock's best weight at these prices, its slope in the gain, and the dual's value."""
    gains, specific, loadings, held, low, high, cost, borrow = problem
    left = gains - loadings @ prices
    weights, slopes, worth = _separately(left, specific, held, low, high, cost, borrow)
    return weights, slopes, worth + prices @ prices / 2


@kernel
def _separately(
    gains: np.ndarray,
    specific: np.ndarray,
    held: np.ndarray,
    low: np.ndarray,
    high: np.ndarray,
    cost: np.ndarray,
    borrow: np.ndarray,
) -> tuple[np.ndarray, np.ndarray, float]:
    weights, slopes, worth = np.empty(len(gains)), np.zeros(len(gains)), 0.0
    for i in range(len(gains)):
        buy_up_to = _unhindered(gains[i] - cost[i], borrow[i]) / specific[i]
        sell_down_to = _unhindered(gains[i] + cost[i], borrow[i]) / specific[i]
        w = weights[i] = min(max(min(max(held[i], buy_up_to), sell_down_to), low[i]), high[i])
        if low[i] < w < high[i] and w != held[i] and w != 0:
            slopes[i] = 1 / specific[i]
        worth += gains[i] * w - specific[i] * w**2 / 2 - cost[i] * abs(w - held[i])
        worth += borrow[i] * min(w, 0.0)
    return weights, slopes, worth


@inline_kernel
def _unhindered(gain: float, borrow: float) -> float:
    """What is left of a gain once a short has paid to borrow."""
    return gain if gain > 0 else min(gain + borrow, 0.0)
