"""The ways in which a surface may be expected to change by a later day, given that day's spot.

Each effect moves the log volatility, the log forward or the price, by an amount of a plausible
size. How much of each there really is, if any, is left to `correction`.
"""

import functools
import itertools
import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from relval.options.chain import YEAR, Chain, matched
from relval.options.models.daily_quotes import REMEMBERED, DailyQuotes, spot_move
from relval.options.models.surface import Surface, Valuation
from relval.store import storable

MEMORY = 6
"""The closes that the effects look back on."""

EFFECTS = {
    "leverage": 0.0,
    "short_leverage": -0.7,
    "large_move": 1.0,
    "short_large_move": 1.7,
    "trend": 2.0,
    "realised": 1.0,
    "sticky_strike": 1.0,
    "skew": -2.0,
    "weekend": 0.7,
    "forward_lag": -1.0,
    "basis_reversion": -1.0,
    "stale_spot": -0.6,
    "residual": 1.5,
}
"""Each effect, and its part in the pattern that they tend to make together."""

_RESIDUAL_DAYS = 3


class Effects(NamedTuple):
    """(options, effects) arrays, which side by side are in the order of `EFFECTS`."""

    log_vol: np.ndarray
    log_forward: np.ndarray
    price: np.ndarray


@storable("options.recent")
@dataclass(frozen=True)
class RecentSurfaces:
    """What the effects need to know of the last few closes.

    Attributes
    ----------
    date, spot, surface, contract, strike : those of the last close.
    residual : each contract's mean residual of late, as a share of the spot.
    moves : the spot's log returns up to that close.
    drift : for each of the surface's expiries, its excess rate less the mean of the days before.
    """

    date: np.datetime64
    spot: float
    surface: Surface
    contract: np.ndarray
    strike: np.ndarray
    residual: np.ndarray
    moves: np.ndarray
    drift: np.ndarray

    @classmethod
    def of(cls, closes: Sequence[DailyQuotes]) -> Self:
        """Summarise up to `MEMORY` closes, the newest last."""
        day, surface = closes[-1].day, closes[-1].surface
        residual = np.zeros(len(day))
        for earlier in closes[-_RESIDUAL_DAYS:]:
            place, known = matched(earlier.day.contract, day.contract)
            residual += np.where(known, earlier.residual[place] / _RESIDUAL_DAYS, 0.0)
        before = [each.surface.excess_at(surface.expiry) for each in closes[:-1] or closes]
        return cls(
            date=day.date[0],
            spot=float(day.spot[0]),
            surface=surface,
            contract=day.contract,
            strike=day.terms.strike,
            residual=residual,
            moves=np.array([_move(*pair) for pair in itertools.pairwise(closes)]),
            drift=surface.excess - np.mean(before, axis=0),
        )

    def effects(self, chain: Chain, value: Valuation, horizon: int) -> Effects:
        """The effects on a chain `horizon` trading days later, which the surface has valued."""
        move, daily = spot_move(self.spot, self.contract, self.strike, chain), self.surface.daily
        z = move / (daily * math.sqrt(horizon))
        tame = 4 * math.tanh(z / 4)
        trend = math.tanh(self.moves.sum() / (daily * math.sqrt(MEMORY - 1)))
        typical = np.abs(self.moves).mean() / (0.8 * daily) if len(self.moves) else 0.8
        maturity, short, one = chain.terms.maturity, shortness(chain), np.ones(len(chain))
        idle = min((chain.date[0] - self.date).astype(int) - 1.4 * horizon, 3.6)
        log_vol = [
            0.015 * tame * one,
            0.015 * tame * short,
            0.01 * (math.hypot(z, 0.5) - 0.98) * one,
            0.0075 * (tame**2 - 1) * short,
            0.01 * trend * tame * short,
            0.01 * math.log(typical + 0.2) * short,
            0.5 * move * value.slope,
            0.005 * tame * value.moneyness * short,
            0.25 * idle / (maturity * YEAR + 5),
        ]
        drift = np.interp(chain.expiry.astype(float), self.surface.expiry.astype(float), self.drift)
        log_forward = [
            0.1 * move * np.sqrt(maturity),
            0.15 * drift * maturity,
            0.15 * math.log(value.terms.forward[0] / chain.carried[0]) * one,
        ]
        place, known = matched(self.contract, chain.contract)
        price = [np.where(known, 0.3 * self.residual[place] * chain.spot, 0.0)]
        return Effects(*map(np.column_stack, (log_vol, log_forward, price)))


def shortness(chain: Chain) -> np.ndarray:
    """How much more a shock moves each option's volatility than a one-month option's."""
    return np.sqrt(0.1 / (chain.terms.maturity + 0.02))


@functools.lru_cache(REMEMBERED)
def _move(earlier: DailyQuotes, later: DailyQuotes) -> float:
    day = earlier.day
    return spot_move(day.spot[0], day.contract, day.terms.strike, later.day)
