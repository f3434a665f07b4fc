"""The best portfolio after costs, under a factor model of risk.

From weights ``v``, with expected gains ``a``, choose ``w`` between `low` and `high` to maximise

    a'w - (sum(d w^2) + |B'w|^2) / 2
        - sum(cost |w - v|) - sum(impact |w - v|^1.5) - sum(borrow max(-w, 0)).

Give each factor a price ``p``, and the stocks come apart: each has a closed-form answer to the gain
``a - B p``, and stays where it is unless that gain clears the cost. The right prices are those with
``p = B'w``. They minimise the dual, which is convex in a few dozen unknowns, so Newton's method
finds them to rounding in a few steps. A cap on participation is a pair of bounds.
"""

from typing import NamedTuple

import numpy as np

from relval.kernels import inline_kernel, kernel

_MOST_STEPS = 200
_GROSS_TOLERANCE = 1e-10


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
    impact: np.ndarray


def best_weights(problem: PortfolioProblem, gross: float = np.inf) -> np.ndarray:
    """Solve the problem with ``sum|w| <= gross``, or as near to that as the bounds allow.

    >>> one, no_factors = np.ones(2), np.zeros((2, 1))
    >>> gains, cash = np.array([0.75, 0.1]), np.zeros(2)
    >>> best_weights(PortfolioProblem(gains, one, no_factors, cash, -one, one, one / 4, cash, cash))
    array([0.5, 0. ])
    """
    return _within(PortfolioProblem(*(np.ascontiguousarray(a, float) for a in problem)), gross)


@kernel
def _within(problem: PortfolioProblem, gross: float) -> np.ndarray:
    """Find the toll on size that meets the cap, by Newton's method inside a bracket."""
    prices = np.zeros(problem.loadings.shape[1])
    weights, slopes, prices = _solve(problem, prices, 0.0)
    if np.abs(weights).sum() <= gross:
        return weights
    least = np.minimum(np.maximum(problem.low, 0.0), problem.high)
    if np.abs(least).sum() >= gross:
        return least
    toll, too_low, enough, feasible = 0.0, 0.0, np.inf, least
    for _ in range(_MOST_STEPS):
        excess = np.abs(weights).sum() - gross
        if abs(excess) <= _GROSS_TOLERANCE * gross:
            return weights
        if excess > 0:
            too_low = toll
        else:
            enough, feasible = toll, weights
        pull = (np.sign(weights) * slopes) @ problem.loadings
        toll += excess / (slopes.sum() - pull @ np.linalg.solve(_hessian(problem, slopes), pull))
        if not too_low < toll < enough:
            toll = (too_low + enough) / 2 if enough < np.inf else max(4 * too_low, 1e-5)
        weights, slopes, prices = _solve(problem, prices, toll)
    return feasible


@kernel
def _solve(
    problem: PortfolioProblem, prices: np.ndarray, toll: float
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Descend the dual from `prices`. Return the weights, their slopes, and the right prices."""
    weights, slopes, dual = _respond(problem, prices, toll)
    for _ in range(_MOST_STEPS):
        gradient = prices - weights @ problem.loadings
        step = np.linalg.solve(_hessian(problem, slopes), gradient)
        promised, size = gradient @ step, 1.0
        trial = _respond(problem, prices - step, toll)
        if promised <= 1e-13 * abs(dual):  # too little to show in the dual, so the last step
            return trial[0], trial[1], prices - step
        while trial[2] > dual - size * promised / 10:
            size /= 3
            if size < 1e-12:  # only rounding is left
                return weights, slopes, prices
            trial = _respond(problem, prices - size * step, toll)
        prices = prices - size * step
        weights, slopes, dual = trial
    return weights, slopes, prices


@kernel
def _hessian(problem: PortfolioProblem, slopes: np.ndarray) -> np.ndarray:
    """``I + B' diag(slopes) B``, over the stocks that answer to a price."""
    free, factors = np.flatnonzero(slopes), problem.loadings.shape[1]
    moving = np.empty((len(free), factors))
    for row, stock in enumerate(free):
        root = np.sqrt(slopes[stock])
        for factor in range(factors):
            moving[row, factor] = root * problem.loadings[stock, factor]
    return np.eye(factors) + moving.T @ moving


@kernel
def _respond(
    problem: PortfolioProblem, prices: np.ndarray, toll: float
) -> tuple[np.ndarray, np.ndarray, float]:
    """Each stock's best weight at these prices, its slope in the gain, and the dual's value."""
    gains = problem.gains - problem.loadings @ prices - toll
    weights, slopes, dual = np.empty(len(gains)), np.zeros(len(gains)), prices @ prices / 2
    for i in range(len(gains)):
        held, specific, borrow = problem.held[i], problem.specific[i], problem.borrow[i] + 2 * toll
        cost, impact, pull = problem.cost[i], problem.impact[i], gains[i] - specific * held
        w = held + _trade(pull, specific, cost, impact)
        if w < 0:
            w = min(held + _trade(pull + borrow, specific, cost, impact), 0.0)
        w = weights[i] = min(max(w, problem.low[i]), problem.high[i])
        traded = abs(w - held)
        root = np.sqrt(traded)
        if problem.low[i] < w < problem.high[i] and traded > 0 and w != 0:
            slopes[i] = 1 / (specific + 0.75 * impact / root)
        dual += gains[i] * w - specific * w**2 / 2 + borrow * min(w, 0.0)
        dual -= (cost + impact * root) * traded
    return weights, slopes, dual


@inline_kernel
def _trade(pull: float, specific: float, cost: float, impact: float) -> float:
    """The trade ``u`` with ``|pull| = cost + specific u + 1.5 impact sqrt(u)``, or 0 if none.

    That is a quadratic in ``sqrt(u)``, and its root is written so that nothing cancels.
    """
    left, half = abs(pull) - cost, 0.75 * impact
    if left <= 0:
        return 0.0
    return np.copysign((left / (half + np.sqrt(half**2 + specific * left))) ** 2, pull)
