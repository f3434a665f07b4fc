"""The ways in which option prices may be expected to change by a later day, given that day's spot.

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

from relval.data import Calendar
from relval.options.chain import YEAR, Chain, matched
from relval.options.models.daily_quotes import REMEMBERED, DailyQuotes, places_in, unchanged
from relval.options.models.fits import LastImpliedVols
from relval.options.models.surface import CarriedSurface, Valuation
from relval.options.surfaces.noise import error_scales, is_quoted
from relval.store import storable

MEMORY = 6
"""The days that the effects look back on."""


class Prior(NamedTuple):
    """A weight before any evidence: what is usual, its SD about that, and what ``last_iv`` has."""

    usual: float
    sd: float
    baseline: float = 0.0


EFFECTS = {
    "leverage": Prior(0, 0.5),
    "short_leverage": Prior(-0.9, 0.5),
    "skew_leverage": Prior(1.2, 0.5),
    "large_move": Prior(0.3, 0.5),
    "short_large_move": Prior(1.5, 0.5),
    "jump": Prior(4.0, 0.5),
    "trend": Prior(2.0, 0.5),
    "realised": Prior(1.0, 0.5),
    "sticky_moneyness": Prior(0.5, 0.5),
    "skew": Prior(-2.5, 0.5),
    "weekend": Prior(2.3, 0.5),
    "last_move": Prior(0.6, 0.5),
    "forward_lag": Prior(-0.1, 0.3),
    "close_lag": Prior(-1.2, 0.5),
    "basis_reversion": Prior(-1.3, 0.5),
    "stale_spot": Prior(-0.6, 0.5),
    "wrong_spot": Prior(2.2, 0.5),
    "last_residual": Prior(0.1, 0.5, 1 / 0.3),
    "residual": Prior(0.8, 0.5),
    "stale_price": Prior(0, 2),
}
"""The effects on volatility, then those on the forward, then those on the price. They were tuned on
SSE 50ETF options, SPX of spring 2019, and AAPL of January 2016."""

_JUMP = 2.0  # SDs
HABITS = ("large_move", "short_large_move", "jump", "trend", "realised", "weekend", "last_move")
"""The effects that come from how traders set volatility, and that a market may lack altogether."""

_RESIDUAL_DAYS = 3
_WILD = 6.0  # SDs, at which a residual levels off
_SPOT_SD, _YIELD_SD, _SLICE_SD = 0.003, 0.03, 0.0003


class Effects(NamedTuple):
    """(options, effects) arrays, which side by side are in the order of `EFFECTS`."""

    log_vol: np.ndarray
    log_forward: np.ndarray
    price: np.ndarray


@storable("options.recent_days")
@dataclass(frozen=True)
class RecentDays:
    """What the effects need to know of the last few days.

    Attributes
    ----------
    surface, baseline, contract, strike, price : those of the last day.
    has_vol, is_stale : whether each contract then had a volatility, and an unchanged price.
    last_residual, residual : its price less the surface's over the spot: then, and of late.
    moves : the spot's log returns up to that day.
    basis_drift : each slice's excess rate less its recent mean, apart from errors in the spot.
    spot_error : the log of the spot that its bids and asks imply, over the file's, less the usual.
    is_quoted : whether it has bids and asks, and not just closes.
    week : the days on which the market trades.
    """

    surface: CarriedSurface
    baseline: LastImpliedVols
    contract: np.ndarray
    strike: np.ndarray
    price: np.ndarray
    has_vol: np.ndarray
    is_stale: np.ndarray
    last_residual: np.ndarray
    residual: np.ndarray
    moves: np.ndarray
    basis_drift: np.ndarray
    spot_error: float
    is_quoted: bool
    week: str

    @classmethod
    def of(cls, days: Sequence[DailyQuotes], calendar: Calendar) -> Self:
        """Summarise up to `MEMORY` days, the newest last."""
        last, day, surface = days[-1], days[-1].day, days[-1].surface
        limit = _WILD * surface.prices.smiles.noise * error_scales(day, 0.5) / day.spot
        residual = np.zeros(len(day))
        for earlier in days[-_RESIDUAL_DAYS:]:
            place, known = places_in(earlier, last)
            residual += known * limit * np.tanh(earlier.residual[place] / limit) / _RESIDUAL_DAYS
        excess = [
            each.surface.at(surface.expiry, _clean_excess(each)) for each in days[:-1] or days
        ]
        errors = [_zero_basis(each) for each in days]
        return cls(
            surface=surface,
            baseline=last.baseline,
            contract=day.contract,
            strike=day.terms.strike,
            price=day.price,
            has_vol=day.iv > 0,
            is_stale=unchanged(days[-2], last) if len(days) > 1 else np.zeros(len(day), bool),
            last_residual=last.residual,
            residual=residual,
            moves=np.array([_move(*pair) for pair in itertools.pairwise(days)]),
            basis_drift=_clean_excess(last) - np.mean(excess, axis=0),
            spot_error=errors[-1] - float(np.median(errors)),
            is_quoted=is_quoted(day),
            week=calendar.week,
        )

    def elapsed(self, chain: Chain, horizon: int) -> float:
        """The trading days until a chain. One that is skipped may be a holiday, and counts half."""
        return (horizon + max(self._working_days(chain), horizon)) / 2

    def effects(self, chain: Chain, horizon: int) -> tuple[Valuation, Effects]:
        """Value a chain `horizon` days later at each strike's volatility, and give the effects."""
        surface, (place, known) = self.surface, matched(self.contract, chain.contract)
        adjustment = strike_adjustment(self.strike[place][known], chain.terms.strike[known])
        move = math.log(chain.spot[0] / self.baseline.spot) - adjustment - self.spot_error
        chance, variance = surface.event(move, self.moves)
        value, daily = surface.value(chain, math.exp(adjustment)), surface.daily
        z = move / (daily * math.sqrt(horizon))
        tame = 4 * math.tanh(z / 4)
        tame_move = tame * daily * math.sqrt(horizon)
        trend = math.tanh(self.moves.sum() / (daily * math.sqrt(MEMORY - 1)))
        typical = np.abs(self.moves).mean() / (0.8 * daily) if len(self.moves) else 0.8
        maturity, short, one = chain.terms.maturity, shortness(chain), np.ones(len(chain))
        days, week = (chain.date[0] - surface.date).astype(int), self.week.count("1")
        idle = min(days - 7 / week * min(self._working_days(chain), horizon + 1), 3.6)
        # Volatility responds to a move's size, and an SD over more days is a larger move.
        level, front = math.sqrt(horizon) * one, math.sqrt(horizon) * short
        log_vol = [
            0.015 * tame * level,
            0.015 * tame * front,
            0.3 * tame_move * surface.at(chain.expiry, surface.skew),
            0.01 * (math.hypot(z, 0.5) - 0.98) * level,
            0.0075 * (tame**2 - 1) * front,
            0.01 * min(max(abs(z) - _JUMP, 0), 6) * level,
            0.01 * trend * tame * front,
            0.01 * math.log(typical + 0.2) * short,
            -0.5 * tame_move * value.slope,
            0.005 * tame * value.moneyness * front,
            0.25 * idle / (maturity * YEAR + 5),
            0.01 * math.tanh(self.moves[-1:].sum() / (2 * daily)) * short,
        ]
        log_forward = [
            0.1 * move * np.sqrt(maturity),
            0.1 * move * np.sqrt(maturity) * (not self.is_quoted),
            0.15 * surface.at(chain.expiry, self.basis_drift) * maturity,
            0.15 * surface.basis[0] * one * (not self.is_quoted),
            -0.3 * self.spot_error * one,
        ]
        last_iv = self.baseline.forecast(chain).price - value.price
        own = np.where(self.has_vol[place], last_iv, self.last_residual[place] * chain.spot)
        stale = self.is_stale[place] * (self.price[place] - value.price - own)
        price = [0.3 * known * each for each in (own, self.residual[place] * chain.spot, stale)]
        if chance:
            value = surface.after_event(chain, value, chance * variance)
        return value, Effects(
            (1 - chance) * np.column_stack(log_vol), *map(np.column_stack, (log_forward, price))
        )

    def _working_days(self, chain: Chain) -> int:
        return Calendar(week=self.week).bars_between(self.surface.date, chain.date[0])


def shortness(chain: Chain) -> np.ndarray:
    """How much more a shock moves each option's volatility than a one-month option's."""
    return np.sqrt(0.1 / (chain.terms.maturity + 0.02))


def strike_adjustment(before: np.ndarray, after: np.ndarray) -> float:
    """The log of the factor by which a dividend has changed the same contracts' strikes."""
    return float(np.median(np.log(after / before))) if len(before) else 0.0


@functools.lru_cache(REMEMBERED)
def _move(earlier: DailyQuotes, later: DailyQuotes) -> float:
    """The spot's log return, net of any error in either spot and of any such adjustment."""
    place, known = places_in(earlier, later)
    strikes = earlier.day.terms.strike[place][known], later.day.terms.strike[known]
    move = math.log(later.day.spot[0] / earlier.day.spot[0]) - strike_adjustment(*strikes)
    return move + _zero_basis(later) - _zero_basis(earlier)


def _clean_excess(quotes: DailyQuotes) -> np.ndarray:
    surface = quotes.surface
    return (surface.basis - _zero_basis(quotes)) / surface.prices.carry.maturity


@functools.lru_cache(REMEMBERED)
def _zero_basis(quotes: DailyQuotes) -> float:
    """The basis at a maturity of zero, where quotes are of one moment and the spot may not be."""
    carry = quotes.surface.prices.carry
    if carry.on_future or not is_quoted(quotes.day):
        return 0.0
    years, roots = carry.maturity, np.sqrt(carry.maturity)
    yields = _YIELD_SD**2 * np.outer(years, years) * np.exp(-np.abs(roots[:, None] - roots))
    covariance = _SPOT_SD**2 + yields + _SLICE_SD**2 * np.eye(len(years))
    return float(_SPOT_SD**2 * np.linalg.solve(covariance, quotes.surface.basis).sum())
