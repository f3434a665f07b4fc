"""Value at risk by filtered historical simulation, from the surface's own daily moves.

Each past day gives a move of the forward, and a change in log volatility at fixed strikes. The
strikes are laid out by maturity and by SDs from the forward, so a change can be carried to today's
options. The forward's move is scaled by today's implied volatility over that day's.
"""

import math
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
lazy from scipy.interpolate import RegularGridInterpolator
lazy from scipy.stats import binomtest

from relval import progress
from relval.errors import DataError
from relval.options.chain import YEAR
from relval.options.desk.book import Book
from relval.options.desk.history import spot_adjustments
from relval.options.quotes import Quotes
from relval.options.surfaces.prices import PriceSurface
from relval.options.surfaces.surface import surface_of

_MATURITIES = np.array([10, 30, 60, 120, 240, 500]) / YEAR
_MONTH = 1  # its place among them
_DEVIATIONS = np.linspace(-2.5, 2.5, 9)


@dataclass(frozen=True, eq=False)
class SurfaceMoves:
    """The moves from each day to the next.

    Attributes
    ----------
    dates, years : (moves,) the day on which each ended, and its length.
    forward : (moves,) the one-month forward's log return, over the volatility before it.
    log_vol : (maturities, deviations, moves)
    """

    dates: np.ndarray
    years: np.ndarray
    forward: np.ndarray
    log_vol: np.ndarray

    @classmethod
    def of(cls, history: Quotes) -> Self:
        """Fit each day's surface. A day with too few quotes gives no move."""
        moves, before, ratios = [], None, spot_adjustments(history)
        days = len(history.times)
        for day in progress.track(range(days), "Fitting surfaces", days):
            try:
                surface = surface_of(history.past(day, day + 1)).prices
            except DataError:
                surface = None
            if before is not None and surface is not None:
                years = (history.times[day] - history.times[day - 1]).astype(float) / YEAR
                moves.append(
                    (history.times[day], years, *_move(before, surface, years, ratios[day]))
                )
            before = surface
        dates, lengths, forward, log_vol = (np.array([each[i] for each in moves]) for i in range(4))
        grid = log_vol.reshape(len(moves), len(_MATURITIES), len(_DEVIATIONS))
        return cls(dates, lengths, forward, np.moveaxis(grid, 0, -1))

    def profits(self, book: Book, today: PriceSurface) -> np.ndarray:
        """Return (moves,) what today's `book` would make under each."""
        if not len(self.dates):
            return np.empty(0)
        terms, axes = book.terms, (np.sqrt(_MATURITIES), _DEVIATIONS)
        deviation = _at_the_money(today, terms.maturity) * np.sqrt(terms.maturity)
        places = np.sqrt(terms.maturity), np.log(terms.strike / terms.forward) / deviation
        inside = [place.clip(axis[0], axis[-1]) for place, axis in zip(places, axes, strict=True)]
        changes = RegularGridInterpolator(axes, self.log_vol)(np.column_stack(inside))
        vols = np.exp(changes.T, order="C") * book.options["iv"].to_numpy()
        growth = np.exp(self.forward * _at_the_money(today, _MATURITIES)[_MONTH])
        return book.profits(growth, vols, self.years)


class Coverage(NamedTuple):
    """How often a day's loss exceeded the value at risk that the days before it gave."""

    tested_days: int
    exceedances: int
    coverage_p: float


def fewest_moves(level: float) -> int:
    """Return how many moves it takes to estimate a value at risk: 99, at a `level` of 0.99."""
    return math.ceil(round(level / (1 - level), 6))


def value_at_risk(profits: np.ndarray, level: float) -> float:
    """Return the loss that a new day exceeds with probability ``1 - level``; NaN on too few days.

    Of n days, the k-th worst is exceeded with probability ``k / (n + 1)``.

    >>> value_at_risk(-np.arange(199.0), 0.99).round(6)
    np.float64(197.0)
    """
    if len(profits) < fewest_moves(level):
        return math.nan
    return np.quantile(-profits, level, method="weibull")


def expected_shortfall(profits: np.ndarray, level: float) -> float:
    """Return the mean of the losses at or beyond the value at risk."""
    beyond = -profits[-profits >= value_at_risk(profits, level) * (1 - 1e-12)]
    return float(beyond.mean()) if len(beyond) else math.nan


def coverage(profits: np.ndarray, level: float) -> Coverage:
    """Walk through the days, and test the count of exceedances against the binomial."""
    days = range(fewest_moves(level), len(profits))
    count = sum(bool(-profits[day] > value_at_risk(profits[:day], level)) for day in days)
    p_value = binomtest(count, len(days), 1 - level).pvalue if days else math.nan
    return Coverage(len(days), count, float(p_value))


def _at_the_money(surface: PriceSurface, maturity: np.ndarray) -> np.ndarray:
    forward = surface.carry.forward_at(maturity)
    return surface.vol(surface.carry.terms(forward, maturity, np.ones(len(maturity), bool)))


def _move(
    before: PriceSurface, after: PriceSurface, years: float, adjustment: float
) -> tuple[float, np.ndarray]:
    """One day's move. `adjustment` is by how much a dividend has lowered the strikes."""
    level, forward = _at_the_money(before, _MATURITIES), before.carry.forward_at(_MATURITIES)
    strike = forward[:, None] * np.exp(np.outer(level * np.sqrt(_MATURITIES), _DEVIATIONS))
    maturity, call = np.repeat(_MATURITIES, len(_DEVIATIONS)), np.ones(strike.size, bool)
    was = before.carry.terms(strike.ravel(), maturity, call)
    now = after.carry.terms(was.strike / adjustment, np.maximum(maturity - years, 1 / YEAR), call)
    growth = (now.forward * adjustment / was.forward).reshape(strike.shape)[_MONTH, 0]
    with np.errstate(all="ignore"):
        change = np.log(after.vol(now) / before.vol(was))
    return math.log(growth) / level[_MONTH], np.where(np.isfinite(change), change, 0.0)
