"""Closes that were carried over a day without trades. A stale price looks like a bargain."""

from dataclasses import replace

import numpy as np

from relval.data.history import Prices
from relval.kernels import kernel, read_only

MEMORY = 40
"""The rows before a close that bear on whether it was carried."""
_IDLE_SHARE = 0.25  # liquid stocks close unchanged on a few days in a hundred
_SAME = 1e-9


def without_carried(prices: Prices) -> Prices:
    """Mark the closes that may be carried, and blank those that surely are.

    A close that repeats the one before is ``stale`` unless volume shows a trade, and no order
    fills at it. It is blanked too if the day before was also idle, or a quarter of the last 40
    days were. Each day is judged from itself and earlier days alone.

    Examples
    --------
    >>> closes = np.array([*range(1, 50), 49, 49, 50.0])[:, None]
    >>> found = without_carried(Prices(np.arange(52), ("A",), closes))
    >>> found.closes[-4:, 0], found.stale[-4:, 0]
    (array([49., 49., nan, 50.]), array([False,  True,  True, False]))
    """
    none = np.empty((0, 0))
    volume = none if prices.volume is None else prices.volume
    stale, carried = _repeats(*(read_only(each) for each in (prices.closes, prices.quoted, volume)))
    closes = np.where(carried, np.nan, prices.closes) if carried.any() else prices.closes
    return replace(prices, closes=closes, stale=stale)


@kernel
def _repeats(
    closes: np.ndarray, quoted: np.ndarray, volume: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """A day is idle if it is blank or stale. Those before the first row count as idle."""
    days, assets = closes.shape
    stale, carried = np.zeros(closes.shape, np.bool_), np.zeros(closes.shape, np.bool_)
    idle, count = np.ones((MEMORY, assets), np.bool_), np.full(assets, MEMORY)
    last, last_quoted, last_volume = np.full((3, assets), np.nan)
    for day in range(days):
        oldest, newest = day % MEMORY, (day - 1) % MEMORY
        for i in range(assets):
            close = closes[day, i]
            if not np.isnan(close):
                repeats = abs(close - last[i]) <= _SAME * close or quoted[day, i] == last_quoted[i]
                if len(volume):  # a whole row that was filled forward repeats its volume too
                    repeats &= not volume[day, i] > 0 or volume[day, i] == last_volume[i]
                    last_volume[i] = volume[day, i]
                stale[day, i] = repeats
                carried[day, i] = repeats and (idle[newest, i] or count[i] >= _IDLE_SHARE * MEMORY)
                last[i], last_quoted[i] = close, quoted[day, i]
            count[i] -= idle[oldest, i]
            idle[oldest, i] = stale[day, i] or np.isnan(close)
            count[i] += idle[oldest, i]
    return stale, carried
