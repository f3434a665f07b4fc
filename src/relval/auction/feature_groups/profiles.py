"""Each stock's usual quotes: the write-up's statistics per stock, from earlier days only."""

from collections.abc import Sequence

import numpy as np

from relval.auction import kernels
from relval.auction.day import TICKS, ByStock, Day

STATISTICS = ("median_size", "std_size", "ptp_size", "median_price", "std_price", "ptp_price")

_QUOTES = ("bid_size", "ask_size", "bid_price", "ask_price")


def profile_after(days: Sequence[Day]) -> ByStock:
    """The `STATISTICS` of these days together."""
    stocks, table = _to_date(days)
    return ByStock(stocks, table[-1])


def profiles_before(days: Sequence[Day]) -> list[ByStock]:
    """For each day, the `STATISTICS` of the days before it. They are blank on the first."""
    stocks, table = _to_date(days)
    return [ByStock(stocks, values) for values in (np.full_like(table[0], np.nan), *table[:-1])]


def _to_date(days: Sequence[Day]) -> tuple[np.ndarray, np.ndarray]:
    """The stocks, and (days, statistics, stocks) up to and including each day.

    A median or an SD is the bid's plus the ask's, and a range spans both. The median is that of
    the daily medians, which can be carried forward without keeping every row.
    """
    stocks = np.unique(np.concatenate([day.stock_id for day in days]))
    daily = np.array([ByStock(day.stock_id, _summary(day)).of(stocks) for day in days])
    count, total, squares, low, median, high = daily.swapaxes(0, 1)  # each (days, quotes, stocks)
    count, total, squares = (np.nancumsum(sums, axis=0) for sums in (count, total, squares))
    with np.errstate(all="ignore"):
        sd = np.sqrt(np.maximum(squares - total**2 / count, 0) / (count - 1))
    median = kernels.expanding_median(median.reshape(len(days), -1).copy()).reshape(median.shape)
    low, high = np.fmin.accumulate(low), np.fmax.accumulate(high)
    statistics = [
        values
        for sides in (slice(0, 2), slice(2, 4))
        for values in (
            median[:, sides].sum(axis=1),
            sd[:, sides].sum(axis=1),
            high[:, sides].max(axis=1) - low[:, sides].min(axis=1),
        )
    ]
    return stocks, np.stack(statistics, axis=1)


def _summary(day: Day) -> np.ndarray:
    """Count, sum, sum of squares, minimum, median and maximum, as (6, quotes, stocks)."""
    ordered = np.array([day[name].T for name in _QUOTES])
    ordered.sort()  # blanks go last
    return kernels.sorted_summary(ordered.reshape(-1, TICKS)).reshape(6, len(_QUOTES), -1)
