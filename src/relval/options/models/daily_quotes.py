"""Each day's quotes with their surface. Windows overlap, so a day is fitted once and remembered."""

import functools
from dataclasses import dataclass, field

import numpy as np

from relval.data import fingerprint
from relval.options.chain import Chain, matched
from relval.options.models.fits import LastImpliedVols
from relval.options.models.surface import CarriedSurface
from relval.options.surfaces.carry import Carry

REMEMBERED = 300
"""How many days are kept. A longer window gives the same result, more slowly."""

_REPEATED = 0.95  # of the prices


@dataclass(frozen=True)
class DailyQuotes:
    """One day's quotes. Two are equal when their values are, so no cache can mix runs or days."""

    key: str
    day: Chain = field(compare=False)
    carry: Carry = field(compare=False)
    rateless: bool = False

    @functools.cached_property
    def surface(self) -> CarriedSurface:
        """The surface fitted to this day alone."""
        return CarriedSurface.fit(self.day, self.carry)

    @functools.cached_property
    def baseline(self) -> LastImpliedVols:
        """What ``last_iv`` keeps of this day."""
        return LastImpliedVols.of(self.day, self.carry, self.rateless)

    @functools.cached_property
    def residual(self) -> np.ndarray:
        """Each price less the surface's, as a share of the spot."""
        prices, terms = self.surface.prices, self.day.terms
        fair = prices.price(prices.carry.terms(terms.strike, terms.maturity, terms.call))
        return (self.day.price - fair) / self.day.spot


def daily_quotes(day: Chain, carry: Carry, rateless: bool = False) -> DailyQuotes:
    """The remembered day with these very quotes, or a new one."""
    arrays = [value for value in vars(day).values() if isinstance(value, np.ndarray)]
    style = f"{carry.is_american} {carry.on_future} {carry.spot!r}"
    key = fingerprint(*arrays, *day.terms, *carry.dividends, style)
    copy = day[np.arange(len(day))]  # a view would keep its whole window in memory
    return _first(DailyQuotes(key, copy, carry, rateless))


@functools.lru_cache(REMEMBERED * 4)
def places_in(earlier: DailyQuotes, later: DailyQuotes) -> tuple[np.ndarray, np.ndarray]:
    """Where each of the later day's contracts is in the earlier day, and whether it is there."""
    return matched(earlier.day.contract, later.day.contract)


def unchanged(earlier: DailyQuotes, later: DailyQuotes) -> np.ndarray:
    """Mark the later day's contracts whose price is the earlier day's."""
    place, known = places_in(earlier, later)
    before, after = (each.day.price + each.day.premium for each in (earlier, later))
    return known & np.isclose(before[place], after, rtol=1e-12, atol=0)


def repeats(earlier: DailyQuotes, later: DailyQuotes) -> bool:
    """Whether the later day is a copy of the earlier, as some vendors give for a holiday."""
    if earlier.day.spot[0] != later.day.spot[0]:
        return False
    return bool(unchanged(earlier, later).sum() > _REPEATED * places_in(earlier, later)[1].sum())


@functools.lru_cache(REMEMBERED)
def _first(one: DailyQuotes) -> DailyQuotes:
    return one
