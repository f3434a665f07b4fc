"""Measures of a daily return series. A measure that the data can't define is NaN."""

import math
from statistics import NormalDist

import numpy as np

from relval.evaluation.bootstrap import resampled_means
from relval.kernels import kernel

YEAR = 252
FEWEST_DAYS = 20
"""With fewer days than this, no interval is given and no edge is claimed."""


def sharpe(returns: np.ndarray, *, rate: float = 0.0) -> float:
    """The annual Sharpe ratio of daily returns over an annual `rate`, compounded daily.

    >>> round(sharpe(np.array([0.01, -0.005, 0.002, 0.007, -0.003])), 6)
    5.474264
    """
    if len(returns) < 2 or np.ptp(returns) <= 1e-9 * np.abs(returns).max():
        return math.nan
    excess = returns.mean() - ((1 + rate) ** (1 / YEAR) - 1)
    return float(excess / returns.std(ddof=1) * math.sqrt(YEAR))


def sharpe_interval(
    returns: np.ndarray, *, seed: int = 0, draws: int = 4000
) -> tuple[float, float]:
    """A 95% interval for the annual Sharpe ratio, from blocks of ``days ** (1/3)``."""
    days = len(returns)
    if days < FEWEST_DAYS or math.isnan(sharpe(returns)):
        return math.nan, math.nan
    moments = np.column_stack([returns, returns**2])
    mean, square = resampled_means(moments, math.ceil(days ** (1 / 3)), draws=draws, seed=seed).T
    risk = np.sqrt(np.maximum(square - mean**2, 0))
    ratios = np.divide(mean, risk, out=np.zeros(draws), where=risk > 0) * math.sqrt(YEAR)
    low, high = np.quantile(ratios, [0.025, 0.975])
    return float(low), float(high)


def deflated_sharpe(returns: np.ndarray, trials: int) -> float:
    """The probability that the true Sharpe ratio beats the best of `trials` worthless ones.

    Bailey and Lopez de Prado (2014). The expected best of N standard normals is
    ``(1 - g) Q(1 - 1/N) + g Q(1 - 1/(N e))``, with Euler's g; worthless trials scatter with
    variance ``1 / (days - 1)``; the ratio's own error allows for skew and kurtosis.
    """
    ratio = sharpe(returns) / math.sqrt(YEAR)
    if math.isnan(ratio):
        return math.nan
    normal, luck = NormalDist(), 0.0
    if trials > 1:
        lower, upper = normal.inv_cdf(1 - 1 / trials), normal.inv_cdf(1 - 1 / (trials * math.e))
        luck = (1 - np.euler_gamma) * lower + np.euler_gamma * upper
    z = (returns - returns.mean()) / returns.std()
    spread = 1 - np.mean(z**3) * ratio + (np.mean(z**4) - 1) / 4 * ratio**2
    return normal.cdf((ratio * math.sqrt(len(returns) - 1) - luck) / math.sqrt(max(spread, 1e-12)))


@kernel
def drawdowns(equity: np.ndarray, capital: float) -> np.ndarray:
    """Each day's fall from the peak so far, which starts at `capital`, as a share up to 1."""
    falls = np.empty(len(equity))
    peak = capital
    for day in range(len(equity)):
        peak = max(peak, equity[day])
        falls[day] = min(1 - equity[day] / peak, 1.0)
    return falls
