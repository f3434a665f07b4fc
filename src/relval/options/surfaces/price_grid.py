"""Prices that are free of arbitrage at every strike and maturity, by construction.

In units of the forward, each slice's call price is a cubic B-spline in the strike, on knots that
all slices share. Such a spline is convex if its coefficients are, and lies above another if its
coefficients do. So the smiles are turned into coefficients, which are made to rise with maturity,
and then replaced by their lower convex hull, which keeps that order. A maturity between two slices
takes a mixture of them, which keeps both properties.

What is stored is each coefficient's time value, so that far tails keep their precision.
"""

from typing import NamedTuple, Self

import numpy as np
lazy from scipy.interpolate import BSpline

from relval.kernels import kernel
from relval.options.pricing.black import OptionTerms, black

_PITCH = 0.05  # of the knots, in asinh(log strike / the shortest slice's SD)
_REACH = 12.0  # in log strike
_FLOOR = 1e-250  # the time value of a tail that no float could hold, so that it has a volatility


class Knots(NamedTuple):
    """The knots, and the strike that each coefficient stands for. Both are over the forward."""

    knots: np.ndarray
    strikes: np.ndarray

    @classmethod
    def of(cls, narrowest: float) -> Self:
        """Knots that resolve a slice whose log strike has this SD, and any wider one."""
        count = int(np.arcsinh(_REACH / narrowest) / _PITCH) + 1
        knots = np.exp(narrowest * np.sinh(_PITCH * np.arange(-count, count + 1)))
        knots = np.concatenate([[0.0] * 4, knots, [2.0 ** np.ceil(np.log2(knots[-1]) + 1)] * 4])
        return cls(knots, (knots[1:-3] + knots[2:-2] + knots[3:-1]) / 3)

    def coefficients(self, deviation: np.ndarray) -> np.ndarray:
        """Splines close to Black's prices, given (slices, inner strikes) SDs of the log strike."""
        strikes = np.broadcast_to(self.strikes[1:-1], deviation.shape).ravel()
        one = np.ones(len(strikes))
        prices = black(OptionTerms(one, strikes, one, one, strikes >= 1), deviation.ravel()).price
        wanted = np.pad(prices.reshape(deviation.shape), ((0, 0), (1, 1)))
        # A spline runs above convex coefficients. Two corrections make that error fourth order.
        near = BSpline.design_matrix(self.strikes, self.knots, 3, True)
        calls, puts = (near @ np.maximum(sign * (1 - self.strikes), 0) for sign in (1, -1))
        kink, values = np.minimum(calls, puts), wanted.copy()
        for _ in range(2):
            values *= wanted / np.maximum(values @ near.T + kink, 1e-300)
        return values

    def time_value(self, values: np.ndarray, group: np.ndarray, strike: np.ndarray) -> np.ndarray:
        """The price of the option that is out of the money, from the `group`'s row of `values`."""
        if not len(strike):
            return strike
        columns, weights = self._basis(strike)
        payoff = (1 - self.strikes[columns]) * np.where(strike >= 1, 1, -1)[:, None]
        prices = (weights * (values[group[:, None], columns] + np.maximum(payoff, 0))).sum(axis=1)
        return prices + _FLOOR * np.minimum(strike, 1 / strike) ** 2

    def spline(self, values: np.ndarray, group: np.ndarray, strike: np.ndarray) -> np.ndarray:
        """The spline whose coefficients are the `group`'s row of `values`."""
        columns, weights = self._basis(strike)
        return (weights * values[group[:, None], columns]).sum(axis=1)

    def _basis(self, strike: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        basis = BSpline.design_matrix(np.minimum(strike, self.knots[-1]), self.knots, 3, True)
        return basis.indices.reshape(-1, 4), basis.data.reshape(-1, 4)


@kernel
def rising(values: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """The nearest columns that never fall, by weighted least squares: pool adjacent violators."""
    out, count = np.empty_like(values), len(values)
    mean, total, start = np.empty(count), np.empty(count), np.empty(count + 1, np.int64)
    for column in range(values.shape[1]):
        top = -1
        for i in range(count):
            top += 1
            mean[top], total[top], start[top] = values[i, column], weights[i, column], i
            while top and mean[top] < mean[top - 1]:
                top -= 1
                total[top] += total[top + 1]
                mean[top] += (mean[top + 1] - mean[top]) * total[top + 1] / total[top]
        start[top + 1] = count
        for pool in range(top + 1):
            out[start[pool] : start[pool + 1], column] = mean[pool]
    return out


@kernel
def _chord(values: np.ndarray, strikes: np.ndarray, left: int, at: int, right: int) -> float:
    """The time value at one strike of the straight line through the prices at two others."""
    span = strikes[right] - strikes[left]
    before, after = (strikes[right] - strikes[at]) / span, (strikes[at] - strikes[left]) / span
    if strikes[at] >= 1:
        payoff = before * max(1 - strikes[left], 0.0)
    else:
        payoff = after * max(strikes[right] - 1, 0.0)
    return before * values[left] + after * values[right] + payoff


@kernel
def convex(values: np.ndarray, strikes: np.ndarray) -> np.ndarray:
    """For each row of time values, those of the prices' lower convex hull."""
    out, hull = values.copy(), np.empty(len(strikes), np.int64)
    for row in out:
        top = -1
        for i in range(len(strikes)):
            while top > 0 and row[hull[top]] > _chord(row, strikes, hull[top - 1], hull[top], i):
                top -= 1
            top += 1
            hull[top] = i
        for edge in range(top):
            for i in range(hull[edge] + 1, hull[edge + 1]):
                row[i] = _chord(row, strikes, hull[edge], i, hull[edge + 1])
    return out
