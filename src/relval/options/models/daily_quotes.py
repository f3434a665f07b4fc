"""Each day's quotes with their surface. Windows overlap, so a day is fitted once and remembered."""

import functools
from dataclasses import dataclass, field

import numpy as np

from relval.data import fingerprint
from relval.options.chain import Chain, matched
from relval.options.models.surface import Surface, fit_surface

REMEMBERED = 300
"""How many days are kept. A longer window gives the same result, more slowly."""


@dataclass(frozen=True)
class DailyQuotes:
    """One day's quotes. Two are equal when their values are, so no cache can mix runs or days."""

    key: str
    day: Chain = field(compare=False)

    @functools.cached_property
    def surface(self) -> Surface:
        """The surface fitted to this day alone."""
        return fit_surface(self.day)

    @functools.cached_property
    def residual(self) -> np.ndarray:
        """Each price less the surface's, as a share of the spot. A wild one is held to six SDs."""
        error = (self.day.price - self.surface.value(self.day).price) / self.day.spot
        limit = 6 * self.surface.noise
        return limit * np.tanh(error / limit)


def daily_quotes(day: Chain) -> DailyQuotes:
    """The remembered close with these very quotes, or a new one."""
    arrays = [value for value in vars(day).values() if isinstance(value, np.ndarray)]
    copy = day[np.arange(len(day))]  # a view would keep its whole window in memory
    return _first(DailyQuotes(fingerprint(*arrays, *day.terms), copy))


def spot_move(spot: float, contract: np.ndarray, strike: np.ndarray, later: Chain) -> float:
    """The log return from an earlier day's spot, net of any dividend that adjusted its strikes."""
    place, known = matched(contract, later.contract)
    changes = np.log(later.terms.strike / strike[place])[known]
    return float(np.log(later.spot[0] / spot) - (np.median(changes) if known.any() else 0))


@functools.lru_cache(REMEMBERED)
def _first(one: DailyQuotes) -> DailyQuotes:
    return one
