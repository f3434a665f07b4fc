"""The nearest prices that are free of static arbitrage within each expiry.

Puts become calls by parity. A call struck at zero is worth the discounted forward, and from there
the price must fall ever more slowly, to zero. So the nearest prices are a convex regression, which
is piecewise linear. It is found by support reduction (Groeneboom, Jongbloed and Wellner, 2008): add
the kink that helps most, and drop any that would then bend the wrong way.
"""

import numpy as np

from relval.kernels import kernel
from relval.options.chain import Chain
from relval.options.models.fits import PriceForecast

_PINNED = 1e7  # the weight that holds a price at its floor


def without_arbitrage(chain: Chain, prices: np.ndarray) -> PriceForecast:
    """Repair one day's prices. Options with one expiry and strike end up at parity."""
    terms = chain.terms
    premium, unit = terms.call_premium, terms.discount * terms.forward
    calls = (prices + premium) / unit
    for rows in chain.slices():
        strikes, group = np.unique(terms.strike[rows], return_inverse=True)
        counts = np.bincount(group)
        wanted = np.bincount(group, calls[rows]) / counts
        calls[rows] = _nearest(strikes / terms.forward[rows][0], wanted, counts)[group]
    return PriceForecast(np.maximum(calls * unit - premium, terms.floor), terms.forward)


def _nearest(strikes: np.ndarray, calls: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Strikes ascend, and they and the undiscounted calls are in units of the forward."""
    x, y = np.concatenate([[0], strikes, [1e9 * strikes[-1]]]), np.concatenate([[1], calls, [0]])
    if not np.diff(np.diff(y) / np.diff(x), prepend=-1).min() < -1e-13:
        return calls
    w, ends, floors = np.concatenate([[0.0], weights, [0.0]]), np.array([1, -2]), 1 - x[[1, -2]]
    fit, floors = _convex_regression(x, y, w), np.maximum(floors, 0)
    for _ in ends:  # convex prices are above their floor if the outer two are
        if (under := fit[ends] < floors - 1e-6).any():
            y[ends[under]], w[ends[under]] = floors[under], _PINNED
            fit = _convex_regression(x, y, w)
    return fit[1:-1]


@kernel
def _convex_regression(x: np.ndarray, y: np.ndarray, w: np.ndarray) -> np.ndarray:
    """The nearest convex function that keeps the two ends."""
    is_knot = np.zeros(len(x), np.bool_)
    is_knot[0] = is_knot[-1] = True
    fit = _broken_line(x, y, w, np.flatnonzero(is_knot))
    for _ in range(10 * len(x)):
        best = _best_kink(x, w * (fit - y), np.flatnonzero(is_knot))
        if best < 0:
            break
        is_knot[best] = True
        while True:
            knots = np.flatnonzero(is_knot)
            aim = _broken_line(x, y, w, knots)
            now, then = _bends(x, fit, knots), _bends(x, aim, knots)
            share, first = 1.0, -1
            for i in range(len(now)):
                reach = 1 / (1 - then[i] / max(now[i], 1e-300))
                if then[i] < 0 and reach <= share:
                    share, first = reach, knots[i + 1]
            fit[:] += share * (aim - fit)
            if first < 0:
                break
            is_knot[first] = False
        if not is_knot[best]:  # what is left to gain is rounding
            break
    return fit


@kernel
def _bends(x: np.ndarray, y: np.ndarray, knots: np.ndarray) -> np.ndarray:
    return np.diff(np.diff(y[knots]) / np.diff(x[knots]))


@kernel
def _best_kink(x: np.ndarray, excess: np.ndarray, knots: np.ndarray) -> int:
    """The point where pulling the line down, as a tent between its knots, helps most; or -1."""
    best, most, gain = -1, 1e-13, np.zeros(len(x))
    for k in range(len(knots) - 1):
        left, right, total = knots[k], knots[k + 1], 0.0
        for i in range(left + 1, right):
            total += excess[i] * (x[i] - x[left])
            gain[i] = total / (x[i] - x[left])
        total = 0.0
        for i in range(right - 1, left, -1):
            gain[i] += total / (x[right] - x[i])
            total += excess[i] * (x[right] - x[i])
            if gain[i] > most:
                best, most = i, gain[i]
    return best


@kernel
def _broken_line(x: np.ndarray, y: np.ndarray, w: np.ndarray, knots: np.ndarray) -> np.ndarray:
    """Least squares among lines that bend only at `knots`. Its equations are tridiagonal."""
    count = len(knots)
    diagonal, beside, pull = np.zeros(count), np.zeros(count), np.zeros(count)
    for k in range(count - 1):
        for i in range(knots[k], knots[k + 1]):
            t = (x[i] - x[knots[k]]) / (x[knots[k + 1]] - x[knots[k]])
            diagonal[k] += w[i] * (1 - t) ** 2
            diagonal[k + 1] += w[i] * t * t
            beside[k] += w[i] * t * (1 - t)
            pull[k] += w[i] * (1 - t) * y[i]
            pull[k + 1] += w[i] * t * y[i]
    level, fit = y[knots], y.copy()
    pull[1] -= beside[0] * level[0]
    for k in range(2, count - 1):
        diagonal[k] -= beside[k - 1] ** 2 / diagonal[k - 1]
        pull[k] -= beside[k - 1] * pull[k - 1] / diagonal[k - 1]
    for k in range(count - 2, 0, -1):
        level[k] = (pull[k] - beside[k] * level[k + 1]) / diagonal[k]
    for k in range(count - 1):
        slope = (level[k + 1] - level[k]) / (x[knots[k + 1]] - x[knots[k]])
        for i in range(knots[k], knots[k + 1]):
            fit[i] = level[k] + slope * (x[i] - x[knots[k]])
    return fit
