"""What a signal foretells: information coefficients, and returns by quantile.

The definitions are those of alphalens. Everything is (bars, assets), with NaN for a blank.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from relval.data import forward_filled
from relval.kernels import kernel
from relval.statarb.user_signals.ranks import ranks

_FEWEST_ASSETS = 2


class SignalInformation(NamedTuple):
    """One signal against the returns that follow it.

    Attributes
    ----------
    coefficients : (horizons, bars) Spearman's correlation across each bar's assets.
    quantile_returns : (horizons, bars, quantiles) each quantile's mean return, less the bar's.
    quantiles : (bars, assets) each asset's quantile from 0, or -1.
    """

    coefficients: np.ndarray
    quantile_returns: np.ndarray
    quantiles: np.ndarray


def forward_returns(closes: np.ndarray, horizons: Sequence[int]) -> np.ndarray:
    """Return the (horizons, bars, assets) returns from each close to the one so many bars later.

    An asset that stops trading stays at its last price, so that it isn't dropped with hindsight.

    >>> forward_returns(np.array([[1.0], [2], [np.nan], [3]]), [2])[0, :, 0]
    array([1. , 0.5, nan, nan])
    """
    marks = forward_filled(closes) if np.isnan(closes).any() else closes
    returns = np.full((len(horizons), *closes.shape), np.nan)
    for own, bars in zip(returns, horizons, strict=True):
        np.divide(marks[bars:], marks[:-bars], out=own[:-bars])
    returns -= 1
    return returns


def information(values: np.ndarray, returns: np.ndarray, quantiles: int = 5) -> SignalInformation:
    """Measure a signal against `forward_returns`, where it and every horizon's return are known.

    Examples
    --------
    >>> returns = np.array([[[0.01, 0.03, 0.02, 0.06]]])
    >>> found = information(np.array([[1.0, 2, 3, 4]]), returns, quantiles=2)
    >>> found.coefficients.round(9), found.quantile_returns.round(9)
    (array([[0.8]]), array([[[-0.01,  0.01]]]))
    """
    blank = np.isnan(values) | np.isnan(returns).any(axis=0)
    ranked = ranks(np.where(blank, np.nan, values))
    groups = _quantiles(ranked, quantiles)
    return SignalInformation(
        np.array([correlations(ranked, ranks(np.where(blank, np.nan, each))) for each in returns]),
        np.array([_group_means(groups, each, quantiles) for each in returns]),
        groups,
    )


def mean_and_t(daily: np.ndarray, overlap: int = 1) -> tuple[float, float]:
    """Return the mean of a series with blanks, and its t-statistic.

    The error is Newey and West's, over twice the bars that neighbouring values `overlap` by.
    """
    values = daily[~np.isnan(daily)]
    if len(values) < 3:
        return (float(values.mean()) if len(values) else math.nan), math.nan
    lags = min(max(2 * (overlap - 1), int(len(values) ** (1 / 3))), len(values) - 1)
    sums = np.convolve(values - values.mean(), np.ones(lags + 1))  # Bartlett's weights, squared out
    error = math.sqrt(sums @ sums / (lags + 1)) / len(values)
    return float(values.mean()), float(values.mean() / max(error, 1e-12))


@kernel
def correlations(x: np.ndarray, y: np.ndarray) -> np.ndarray:
    """Return Pearson's correlation across each bar, over the assets that have both values."""
    found = np.full(len(x), np.nan)
    for bar in range(len(x)):
        n = sx = sy = xx = xy = yy = 0.0
        for asset in range(x.shape[1]):
            a, b = np.float64(x[bar, asset]), np.float64(y[bar, asset])
            if not np.isnan(a + b):
                n, sx, sy = n + 1, sx + a, sy + b
                xx, xy, yy = xx + a * a, xy + a * b, yy + b * b
        spread = (n * xx - sx * sx) * (n * yy - sy * sy)
        if n >= _FEWEST_ASSETS and spread > 0:
            found[bar] = (n * xy - sx * sy) / np.sqrt(spread)
    return found


@kernel
def _quantiles(ranked: np.ndarray, count: int) -> np.ndarray:
    """A value on the edge between two quantiles is in the lower, as for ``pandas.qcut``."""
    groups = np.full(ranked.shape, -1, np.int8)
    for bar in range(len(ranked)):
        last = np.count_nonzero(~np.isnan(ranked[bar])) - 1
        for asset in range(ranked.shape[1]):
            if last > 0 and not np.isnan(ranked[bar, asset]):
                groups[bar, asset] = (
                    max(math.ceil(np.float64(ranked[bar, asset]) * count / last), 1) - 1
                )
    return groups


@kernel
def _group_means(groups: np.ndarray, returns: np.ndarray, count: int) -> np.ndarray:
    means = np.empty((len(groups), count))
    for bar in range(len(groups)):
        sums, sizes = np.zeros(count), np.zeros(count)
        for asset in range(groups.shape[1]):
            group = groups[bar, asset]
            if group >= 0:
                sums[group] += returns[bar, asset]
                sizes[group] += 1
        means[bar] = sums / sizes - sums.sum() / sizes.sum()
    return means
