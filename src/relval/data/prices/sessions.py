"""Rows on which the market was shut, which are no gaps in its assets."""

from dataclasses import replace

import numpy as np

from relval.data.calendar import Calendar, is_intraday, is_weekend
from relval.data.history import Prices
from relval.data.prices.carried import without_carried

_RECENT_ROWS = 5
_WEEKEND_SHARE, _HOLIDAY_SHARE = (
    0.5,
    0.2,
)  # of the assets that traded lately, the most on a shut day


def trading_rows(prices: Prices) -> Prices:
    """Drop the rows on which the market was shut, and then apply `without_carried`.

    At a weekend the market is shut if at most half of the assets that traded in the last five rows
    do. On another day it is shut if at most a fifth have a price. So stocks keep their own week
    beside a coin, or in a file that has every date. The dropped times go to ``shut``.
    """
    judged = without_carried(prices)
    if prices.times.dtype.kind != "M":
        return judged
    weekend = is_weekend(prices.calendar.dates(prices.times))
    counted = np.where(
        weekend, np.isfinite(judged.traded).sum(axis=1), np.isfinite(prices.closes).sum(axis=1)
    )
    shut, recent = np.zeros(len(counted), bool), [0]
    for row, (count, share) in enumerate(
        zip(
            counted.tolist(),
            np.where(weekend, _WEEKEND_SHARE, _HOLIDAY_SHARE).tolist(),
            strict=True,
        )
    ):
        shut[row] = count <= share * max(recent)
        if not shut[row]:
            recent = [*recent[1 - _RECENT_ROWS :], count]
        elif (
            count and not weekend[row] and shut[max(row - _longest_closure(prices), 0) : row].all()
        ):
            recent = [count]  # no holiday lasts so long: the other assets have ended
    if not shut.any():
        return judged
    kept = prices.rows(~shut)
    calendar = Calendar.infer(kept.times, prices.calendar.zone, holidays=False)
    return without_carried(replace(kept, calendar=calendar, shut=prices.times[shut]))


def _longest_closure(prices: Prices) -> int:
    """The rows in ten days."""
    calendar = prices.calendar
    return 10 * (
        round(calendar.bars_per_year / calendar.days_per_year) if is_intraday(prices.times) else 1
    )
