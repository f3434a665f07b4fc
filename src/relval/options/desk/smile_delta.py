"""What a pricing model adds to Black's delta, by moving the smile with the spot."""

from dataclasses import replace
from typing import Any

import numpy as np

from relval.options.chain import YEAR
from relval.options.models.fits import PricingFit
from relval.options.quotes import Quotes

_SHORTEST = 0.25 / YEAR  # an option that expires overnight is still valued with some time left


def smile_adjustment(fitted: Any, day: Quotes) -> np.ndarray:
    """Return, for each of a day's rows, the model's delta less that at a fixed volatility.

    Both are slopes of the next day's price, between a typical day's rise and fall in the spot. So a
    model that damps large moves, or doubts small ones, is taken at the moves that matter.
    """
    known = day["iv"][day["iv"] > 0]
    if not len(known):
        return np.zeros(len(day))
    move = np.median(known) / np.sqrt(day.calendar.days_per_year)
    tomorrow, spot = _a_day_later(day), day["spot"]

    def excess(moved: np.ndarray) -> np.ndarray:
        now = replace(tomorrow, columns={**tomorrow.columns, "spot": moved})
        fixed = PricingFit(fitted.baseline, fitted.baseline)
        return fitted.step(None, now)[0].price - fixed.step(None, now)[0].price

    underlying = day["forward"] if day.carries[0].on_future else spot
    return (excess(spot * (1 + move)) - excess(spot * (1 - move))) / (2 * move * underlying)


def _a_day_later(day: Quotes) -> Quotes:
    """The same options a calendar day on, without their prices."""
    now, step = day.now(0, 1), np.timedelta64(1, "D")
    maturity = np.maximum(now["maturity"] - 1 / YEAR, np.minimum(now["maturity"], _SHORTEST))
    columns = {**now.columns, "date": now["date"] + step, "maturity": maturity}
    return replace(now, times=now.times + step, columns=columns)
