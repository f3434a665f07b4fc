"""What traders read from a surface: volatility at the money, skew, and the move for an event."""

import math

import numpy as np
import polars as pl

from relval.data import Calendar
from relval.data.quotes.settlement import SESSION_HOURS
from relval.errors import DataError
from relval.options.chain import YEAR
from relval.options.pricing.black import OptionTerms
from relval.options.surfaces.prices import PriceSurface

SESSION = SESSION_HOURS / 24
"""The days by which a settlement at the open comes before the close."""

_QUARTER_DELTA = 0.6744897501960817  # the normal's upper quartile
_NEIGHBOURS = 4


def at_the_money(prices: PriceSurface) -> OptionTerms:
    """A call struck at each slice's forward."""
    maturity = prices.carry.maturity
    return prices.carry.terms(prices.carry.forward_at(maturity), maturity, maturity > 0)


def by_slice(prices: PriceSurface) -> pl.DataFrame:
    """The measures of `Surface.term_structure`. Deltas are on the forward, and undiscounted."""
    terms = at_the_money(prices)
    level, wings = prices.vol(terms), []
    for side in (1, -1):
        vol = level
        for _ in range(30):
            deviation = np.minimum(vol * np.sqrt(terms.maturity), 3)
            strike = terms.forward * np.exp(deviation * (side * _QUARTER_DELTA + deviation / 2))
            vol = (vol + 2 * prices.vol(terms._replace(strike=strike))) / 3
        wings.append(vol)
    return pl.DataFrame(
        {
            "days": terms.maturity * YEAR,
            "forward": terms.forward,
            "discount": terms.discount,
            "rate": prices.carry.rate,
            "atm_vol": level,
            "risk_reversal": wings[0] - wings[1],
            "butterfly": (wings[0] + wings[1]) / 2 - level,
            "move": 2 * prices.time_value(terms) / terms.forward,
        }
    )


def stretches(prices: PriceSurface, date: np.datetime64, expiries: np.ndarray) -> pl.DataFrame:
    """For each stretch between expiries: its trading days, its variance, and what exceeds normal.

    A normal day's variance is the median of the nearest other stretches'.
    """
    terms = at_the_money(prices)
    total = prices.vol(terms) ** 2 * terms.maturity
    last = np.append(expiries[1:] != expiries[:-1], True)
    ends, variance = expiries[last], np.diff(total[last], prepend=0)
    starts = np.append(date, ends[:-1])
    week = "1111111" if np.is_busday(ends, "Sun").any() else Calendar().week
    one = np.timedelta64(1, "D")
    days = np.maximum(np.busday_count(starts + one, ends + one, week), 1)
    normal = np.full(len(ends), np.nan)
    for i in range(len(ends) if len(ends) > 1 else 0):
        others = np.argsort(np.abs(np.arange(len(ends)) - i), kind="stable")[1 : _NEIGHBOURS + 1]
        normal[i] = np.median((variance / days)[others])
    excess = variance - normal * days
    table = {"start": starts, "end": ends, "days": days, "normal": normal, "excess": excess}
    return pl.DataFrame(table)


def event_move(
    prices: PriceSurface, date: np.datetime64, expiries: np.ndarray, event: np.datetime64
) -> float:
    """The SD of the jump that is priced for the day of an `event`, beyond a normal day's move."""
    table = stretches(prices, date, expiries)
    if table.height < 2 or prices.carry.on_future:
        raise DataError("The move for an event needs two expiries or more on one underlying.")
    return math.sqrt(max(table.filter(pl.col("end") >= event.item())["excess"][0], 0))
