"""Measures of a series of returns by day, or by a longer bar.

A measure that the data can't define is NaN.
"""

import math
from collections.abc import Sequence
from statistics import NormalDist

import numpy as np

from relval.evaluation.bootstrap import resampled_means
from relval.kernels import kernel

FEWEST_DAYS = 20
"""With fewer days than this, no interval is given and no edge is claimed."""
_DRAWS = 4000


def sharpe(returns: np.ndarray, *, per_year: float, rate: float = 0.0) -> float:
    """The annual Sharpe ratio of so many returns `per_year`, over an annual `rate` that compounds.

    >>> round(sharpe(np.array([0.01, -0.005, 0.002, 0.007, -0.003]), per_year=252), 6)
    5.474264
    """
    if len(returns) < 2 or np.ptp(returns) <= 1e-9 * np.abs(returns).max():
        return math.nan
    excess = returns.mean() - ((1 + rate) ** (1 / per_year) - 1)
    return float(excess / returns.std(ddof=1) * math.sqrt(per_year))


def sharpe_interval(returns: np.ndarray, *, per_year: float, seed: int = 0) -> tuple[float, float]:
    """A 95% interval for the annual Sharpe ratio, from blocks of ``days ** (1/3)``."""
    if len(returns) < FEWEST_DAYS or math.isnan(sharpe(returns, per_year=1)):
        return math.nan, math.nan
    low, high = np.quantile(_resampled_sharpe([returns], per_year, seed)[:, 0], [0.025, 0.975])
    return float(low), float(high)


def compare_sharpe(
    returns: np.ndarray, other: np.ndarray, *, per_year: float, seed: int = 0
) -> dict[str, float]:
    """The difference between two Sharpe ratios on the same days, with a 95% interval and a p.

    Both series are redrawn in the same blocks, which keeps their correlation. The two-sided p is
    under 0.05 just where the interval leaves out zero. A series that took no risk counts as 0.
    """
    own, others = (np.nan_to_num(sharpe(each, per_year=per_year)) for each in (returns, other))
    difference = float(own - others)
    low = high = p_value = math.nan
    if len(returns) >= FEWEST_DAYS and not np.array_equal(returns, other):
        draws = np.subtract(*_resampled_sharpe([returns, other], per_year, seed).T)
        low, high = np.quantile(draws, [0.025, 0.975])
        p_value = min(2 * min(np.mean(draws <= 0), np.mean(draws >= 0)) + 1 / _DRAWS, 1.0)
    return {
        "sharpe_difference": difference,
        "difference_low": float(low),
        "difference_high": float(high),
        "p_value": float(p_value),
    }


def _resampled_sharpe(series: Sequence[np.ndarray], per_year: float, seed: int) -> np.ndarray:
    """(draws, series) annual Sharpe ratios."""
    moments = np.column_stack([*series, *(each**2 for each in series)])
    block = math.ceil(len(moments) ** (1 / 3))
    mean, square = np.hsplit(resampled_means(moments, block, draws=_DRAWS, seed=seed), 2)
    risk = np.sqrt(np.maximum(square - mean**2, 0))
    return np.divide(mean, risk, out=np.zeros(mean.shape), where=risk > 0) * math.sqrt(per_year)


def deflated_sharpe(returns: np.ndarray, trials: int) -> float:
    """The probability that the true Sharpe ratio beats the best of `trials` worthless ones.

    Bailey and Lopez de Prado (2014). The expected best of N standard normals is
    ``(1 - g) Q(1 - 1/N) + g Q(1 - 1/(N e))``, with Euler's g; worthless trials scatter with
    variance ``1 / (days - 1)``; the ratio's own error allows for skew and kurtosis.
    """
    ratio = sharpe(returns, per_year=1)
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
