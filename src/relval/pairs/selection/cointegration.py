"""The Engle-Granger test for many pairs, equal to statsmodels' ``coint`` with a constant.

With ``e`` the residual of A on B and ``d[t] = e[t + 1] - e[t]``, the test regresses ``d[t]`` on
``e[t]`` and ``d[t - 1] ... d[t - p]``. Two things make that cheap. Only the first row of the
cross-products needs a pass over the data, since each later one is its neighbour shifted by a day.
And one elimination, taking the lags in order, passes through every shorter regression on its way.
Working on each pair's own residual loses no digits on near-twins, and needs no asset-by-asset
matrices.
"""

import math
from typing import NamedTuple

import numpy as np
from scipy.special import ndtr

from relval.errors import DataError
from relval.kernels import vector_kernel

COLLINEAR = 100 * math.sqrt(np.finfo(float).eps)
"""A pair whose residual keeps less of A's variance than this is one series twice."""

# MacKinnon (1994), two variables with a constant: polynomials in the statistic, highest power first
_SMALL_P = (0.039796, 1.5012, 2.92)
_LARGE_P = (-0.042377, -0.29198, 0.64695, 2.1945)
_LOWEST, _SWITCH, _HIGHEST = -18.86, -2.62, 0.92


class CointegrationTests(NamedTuple):
    """One value for each pair. The statistic is NaN where a pair is degenerate.

    The half-life, in days, is that of an AR(1) fitted to the residual; NaN if it doesn't revert.
    """

    hedge: np.ndarray
    statistic: np.ndarray
    lags: np.ndarray
    half_life: np.ndarray


def centred_series(closes: np.ndarray) -> np.ndarray:
    """Turn (days, assets) closes with no blanks into the (assets, days) that the test takes."""
    return np.ascontiguousarray((closes - closes.mean(axis=0)).T)


def engle_granger(
    series: np.ndarray, a: np.ndarray, b: np.ndarray, lags: int | None = None
) -> CointegrationTests:
    """Test row ``a[i]`` of the `centred_series` on row ``b[i]``. AIC chooses `lags` by default."""
    days = series.shape[1]
    needed = 21 if lags is None else 2 * lags + 3
    if days < needed:
        raise DataError(
            f"The cointegration test needs at least {needed} rows, and has {days}. "
            "Give a longer period, or fewer --lags."
        )
    most = math.ceil(12 * (days / 100) ** 0.25) if lags is None else lags
    hedge, statistic, chosen, phi = _test_pairs(
        series, a.astype(np.int64), b.astype(np.int64), most, lags is None
    )
    return CointegrationTests(hedge, statistic, chosen, half_lives(phi))


def half_lives(phi: np.ndarray) -> np.ndarray:
    """The half-lives, in bars, of AR(1) processes; NaN for one that doesn't revert."""
    with np.errstate(divide="ignore"):
        return np.where(phi < 1, -math.log(2) / np.log(np.maximum(phi, 0)), np.nan)


def p_values(statistic: np.ndarray) -> np.ndarray:
    """MacKinnon's p-values for the residual of two series; plain ADF tables would be too small.

    >>> p_values(np.array([-3.0257])).round(4)
    array([0.1042])
    """
    z = np.where(
        statistic <= _SWITCH, np.polyval(_SMALL_P, statistic), np.polyval(_LARGE_P, statistic)
    )
    return np.where(statistic < _LOWEST, 0.0, np.where(statistic > _HIGHEST, 1.0, ndtr(z)))


def q_values(ascending: np.ndarray) -> np.ndarray:
    """Benjamini and Hochberg's false-discovery q-values, for p-values in ascending order.

    SciPy's ``false_discovery_control`` sorts them again, and its import takes 0.4 s.
    """
    scaled = ascending * len(ascending) / np.arange(1, len(ascending) + 1)
    return np.minimum.accumulate(scaled[::-1])[::-1]


@vector_kernel
def _test_pairs(
    series: np.ndarray, a: np.ndarray, b: np.ndarray, most: int, choose: bool
) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    days = series.shape[1]
    hedge, statistic, phi = np.full((3, len(a)), np.nan)
    lags = np.zeros(len(a), np.int64)
    e, d, products = np.empty(days), np.empty(days - 1), np.empty((most + 2, most + 2))
    squares = np.array([_dot(series[row], series[row]) for row in range(len(series))])
    for pair in range(len(a)):
        y, x = series[a[pair]], series[b[pair]]
        h = _dot(y, x) / squares[b[pair]]
        for t in range(days):
            e[t] = y[t] - h * x[t]
        total = _dot(e, e)
        if not total > COLLINEAR * squares[a[pair]]:
            continue
        later = e[1:]
        for t in range(days - 1):
            d[t] = later[t] - e[t]
        if choose:
            _cross_products(e, d, total, most, products)
            lags[pair] = _eliminate(products, most, days - 1 - most)[0]
        else:
            lags[pair] = most
        _cross_products(e, d, total, lags[pair], products)
        statistic[pair] = _eliminate(products, lags[pair], days - 1 - lags[pair])[1]
        # e sums to zero, so its sums without the first or the last day need no pass
        ends = e[0] * e[-1] / (days - 1)
        phi[pair] = (_dot(e[:-1], later) - ends) / (total - e[-1] ** 2 * days / (days - 1))
        hedge[pair] = h
    return hedge, statistic, lags, phi


@vector_kernel
def _dot(x: np.ndarray, y: np.ndarray) -> float:
    total = 0.0
    for t in range(len(x)):
        total += x[t] * y[t]
    return total


@vector_kernel
def _cross_products(e: np.ndarray, d: np.ndarray, total: float, p: int, out: np.ndarray) -> None:
    """The lower triangle of cross-products over ``t >= p`` of e[t], d[t], d[t - 1] ... d[t - p].

    `total` is the sum of all of e's squares.
    """
    n = len(d)
    for j in range(p + 1):
        out[j + 1, 1] = _dot(d[p:], d[p - j : n - j])
    for i in range(p):
        for j in range(i + 1):
            shift = d[p - 1 - i] * d[p - 1 - j] - d[n - 1 - i] * d[n - 1 - j]
            out[i + 2, j + 2] = out[i + 1, j + 1] + shift
    out[0, 0] = total - e[n] ** 2 - _dot(e[:p], e[:p])
    out[1, 0] = (e[n] ** 2 - e[p] ** 2 - out[1, 1]) / 2  # e[t + 1]^2 - e[t]^2 telescopes
    for j in range(p):  # e[t] is e[t - 1] + d[t - 1]
        shift = e[p - 1] * d[p - 1 - j] - e[n - 1] * d[n - 1 - j]
        out[j + 2, 0] = out[j + 1, 0] + shift + out[j + 2, 2]


@vector_kernel
def _eliminate(products: np.ndarray, p: int, rows: int) -> tuple[int, float]:
    """Project out the lags one by one; return AIC's choice, and the t-ratio of e with all of them.

    The corner that holds e[t] and d[t] then gives each order's sum of squared errors. The smallest
    ``rows * log(error) + 2 * lags`` is the smallest ``error * exp(2 * lags / rows)``.
    """
    size, step = p + 2, math.exp(2 / rows)
    best, least, penalty, error = 0, np.inf, 1.0, np.nan
    floor = 1e-12 * products[1, 1]
    for lag in range(p + 1):
        pivot = lag + 1
        if lag and products[pivot, pivot] > floor:  # a lag that repeats the others adds nothing
            scale = 1 / products[pivot, pivot]
            on_level, on_change = products[pivot, 0] * scale, products[pivot, 1] * scale
            products[0, 0] -= on_level * products[pivot, 0]
            products[1, 0] -= on_change * products[pivot, 0]
            products[1, 1] -= on_change * products[pivot, 1]
            for i in range(pivot + 1, size):
                weight = products[i, pivot] * scale
                products[i, 0] -= weight * products[pivot, 0]
                products[i, 1] -= weight * products[pivot, 1]
                for j in range(np.uint64(pivot + 1), np.uint64(i + 1)):
                    products[i, j] -= weight * products[j, pivot]
        error = products[1, 1] - products[1, 0] ** 2 / products[0, 0]
        if error * penalty < least:
            best, least = lag, error * penalty
        penalty *= step
    if not error > floor:
        return best, np.nan
    return best, products[1, 0] / math.sqrt(products[0, 0] * error / (rows - p - 1))
