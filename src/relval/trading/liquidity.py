"""What the last 60 bars say of each asset: its volatility, its value traded, and any long halt."""

from dataclasses import replace

import numpy as np

from relval.data import Prices
from relval.kernels import inline_kernel, kernel, read_only
from relval.trading.execution.price_limits import has_chinese_codes

WINDOW = 60
DORMANT_AFTER = 20
"""The bars without a price after which a holding pays no borrow and needs no financing."""
_NARROW, _NEAR = 0.05, 0.003  # the limit under special treatment, and how near a move at it comes
_FEWEST_AT_LIMIT = 3
_LANES = 32


def with_liquidity(prices: Prices) -> Prices:
    """Add ``volatility``, ``value_traded``, ``dormant`` and ``narrow_limit``, each as of its bar.

    The volatility is the sample SD of the last 60 returns that are known. The value traded is the
    median of the last 60 bars, with 0 for one without trades. Both need volume to be of use.

    Examples
    --------
    >>> closes, volume = np.array([[10.0], [11], [np.nan], [12]]), np.full((4, 1), 100.0)
    >>> with_liquidity(Prices(np.arange(4), ("A",), closes, volume)).value_traded.ravel()
    array([1000., 1050., 1000., 1050.])
    """
    closes = read_only(prices.closes)
    found = {"dormant": _dormant(closes)}
    if prices.volume is not None:
        value = np.where(np.isnan(prices.traded), 0.0, prices.volume * prices.quoted)
        found["value_traded"] = _rolling_median(read_only(value))
        found["volatility"] = _rolling_volatility(closes)
    if has_chinese_codes(prices.assets):
        found["narrow_limit"] = _has_narrow_limit(closes)
    return replace(prices, **found)  # type: ignore[arg-type]


@kernel
def _dormant(closes: np.ndarray) -> np.ndarray:
    dormant, idle = np.zeros(closes.shape, np.bool_), np.zeros(closes.shape[1], np.int64)
    for bar in range(len(closes)):
        for asset in range(closes.shape[1]):
            idle[asset] = idle[asset] + 1 if np.isnan(closes[bar, asset]) else 0
            dormant[bar, asset] = idle[asset] > DORMANT_AFTER
    return dormant


@inline_kernel
def _return(closes: np.ndarray, bar: int, asset: int) -> float:
    return closes[bar, asset] / closes[bar - 1, asset] - 1 if bar > 0 else np.nan


@kernel
def _rolling_volatility(closes: np.ndarray) -> np.ndarray:
    """The sums are taken afresh once in each window, so that a wild tick leaves no rounding."""
    volatility = np.zeros(closes.shape)
    count, total, squares = np.zeros((3, closes.shape[1]))
    for bar in range(len(closes)):
        first = bar
        if bar % WINDOW == 0:
            count[:], total[:], squares[:], first = 0, 0, 0, max(bar - WINDOW, 0)
        for row in range(first, bar + 1):
            for asset in range(closes.shape[1]):
                new = _return(closes, row, asset)
                if not np.isnan(new):
                    count[asset] += 1
                    total[asset] += new
                    squares[asset] += new * new
        for asset in range(closes.shape[1]):
            old = _return(closes, bar - WINDOW, asset)
            if not np.isnan(old):
                count[asset] -= 1
                total[asset] -= old
                squares[asset] -= old * old
            if count[asset] > 1:
                spread = max(squares[asset] - total[asset] ** 2 / count[asset], 0.0)
                volatility[bar, asset] = np.sqrt(spread / (count[asset] - 1))
    return volatility


@kernel
def _rolling_median(values: np.ndarray) -> np.ndarray:
    """Down (bars, assets) values, skipping blanks, which sort last as infinities.

    Each window is kept sorted. One pass with no branch takes the oldest value out and puts the
    newest in, so it runs on several assets at once.
    """
    medians = np.empty(values.shape)
    for first in range(0, values.shape[1], _LANES):
        lanes = min(_LANES, values.shape[1] - first)
        window, counts = np.full((WINDOW + 1, _LANES), np.inf), np.zeros(_LANES, np.int64)
        old, new, below = np.full(_LANES, np.inf), np.full(_LANES, np.inf), np.empty(_LANES)
        for bar in range(len(values)):
            for i in range(lanes):
                newest = values[bar, first + i]
                oldest = values[bar - WINDOW, first + i] if bar >= WINDOW else np.nan
                new[i] = np.inf if np.isnan(newest) else newest
                old[i] = np.inf if np.isnan(oldest) else oldest
                counts[i] += int(np.isnan(oldest)) - int(np.isnan(newest))
                below[i] = -np.inf
            for rank in range(WINDOW):
                for i in range(_LANES):
                    here, above = window[rank, i], window[rank + 1, i]
                    kept = here if here < old[i] else above
                    lower = kept if kept < new[i] else new[i]
                    window[rank, i] = lower if lower > below[i] else below[i]
                    below[i] = kept
            for i in range(lanes):
                middle = (window[counts[i] // 2, i] + window[(counts[i] - 1) // 2, i]) / 2
                medians[bar, first + i] = middle if counts[i] else np.nan
    return medians


@kernel
def _has_narrow_limit(closes: np.ndarray) -> np.ndarray:
    """Whether several moves in the window are of 5%, and none since the first of them is larger."""
    narrow = np.zeros(closes.shape, np.bool_)
    at_limit = np.full((closes.shape[1], _FEWEST_AT_LIMIT), -WINDOW)  # the bars of the latest ones
    for bar in range(1, len(closes)):
        for asset in range(closes.shape[1]):
            move, latest = abs(_return(closes, bar, asset)), at_limit[asset]
            if move > _NARROW + 2 * _NEAR:
                latest[:] = -WINDOW
            elif abs(move - _NARROW) <= _NEAR:
                latest[latest.argmin()] = bar
            narrow[bar, asset] = latest.min() > bar - WINDOW
    return narrow
