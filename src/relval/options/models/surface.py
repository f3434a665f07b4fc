"""``surface``: one day's surface, carried to a later day."""

import math
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from relval.durations import TRADING_DAYS
from relval.options.chain import YEAR, Chain
from relval.options.models.fits import PriceForecast
from relval.options.pricing.black import OptionTerms, black
from relval.options.surfaces.carry import Carry
from relval.options.surfaces.prices import PriceSurface
from relval.store import storable

_SAME_SLICE = 0.13 / YEAR  # two days' quotes may be taken at different hours
_NEAR = 16 / YEAR
_EVENT_DAYS, _LEAST_EVENT = 5.0, 0.03  # the least that an event holds: days of variance, and SD
_BUMP = 0.05  # in SDs


class Valuation(NamedTuple):
    """What a surface says of each option.

    `moneyness` is the log strike in SDs, levelling off at 4. `slope` is that of log volatility in
    log strike.
    """

    terms: OptionTerms
    price: np.ndarray
    by_forward: np.ndarray
    by_vol: np.ndarray
    vol: np.ndarray
    moneyness: np.ndarray
    slope: np.ndarray


@storable("options.carried_surface")
@dataclass(frozen=True)
class CarriedSurface:
    """One day's surface, for later days. Each slice keeps its smile as it ages.

    Attributes
    ----------
    expiry : (slices,) ascending.
    basis : (slices,) the log of the forward over the spot with its carry.
    level, skew : (slices,) the log of the volatility at the money, and its slope in log strike.
    """

    date: np.datetime64
    prices: PriceSurface
    expiry: np.ndarray
    basis: np.ndarray
    level: np.ndarray
    skew: np.ndarray

    @classmethod
    def fit(cls, day: Chain, carry: Carry) -> Self:
        """Fit one day's quotes."""
        prices, firsts = PriceSurface.fit(day, carry), day.grouped()[0]
        basis = np.log(prices.carry.forward / carry.net_of_dividends(day).carried[firsts])
        slices = np.arange(len(firsts))
        smiles, forward = prices.smiles, prices.carry.forward
        level, down, up = (
            smiles.at(slices, smiles.moneyness(slices, forward * np.exp(place * smiles.width)))
            for place in (0, -0.5, 0.5)
        )
        return cls(
            day.date[0], prices, day.expiry[firsts], basis, level, (up - down) / smiles.width
        )

    @property
    def excess(self) -> np.ndarray:
        """The annual rate at which each slice's forward outgrows the spot and its carry."""
        return self.basis / self.prices.carry.maturity

    @property
    def daily(self) -> float:
        """The SD of the spot's return on one trading day."""
        return float(np.exp(np.median(self.level))) / TRADING_DAYS**0.5

    def event(self, move: float, moves: np.ndarray) -> tuple[float, float]:
        """The chance that the spot's log `move` was an event that was priced, and its variance.

        Weekly expiries show an event before the first, such as earnings: their total variance
        grows at a steady rate, but not from zero. The event is as likely on any day up to then.
        A crisis looks the same, but for the size of the `moves` before it.
        """
        maturity = self.prices.carry.maturity
        near = maturity <= maturity[0] + _NEAR
        if maturity[0] > _NEAR or np.ptp(maturity[near]) < _NEAR / 3:
            return 0.0, 0.0
        rate, variance = np.polyfit(maturity[near], (np.exp(2 * self.level) * maturity)[near], 1)
        daily = max(rate / TRADING_DAYS, moves @ moves / max(len(moves), 1), 1e-8)
        if variance < max(_EVENT_DAYS * daily, _LEAST_EVENT**2):
            return 0.0, 0.0
        others = max(maturity[0] * TRADING_DAYS - 1, 1)
        event = math.exp(-(move**2) / (2 * (variance + daily))) / math.sqrt(variance + daily)
        ordinary = (1 + move**2 / (4 * daily)) ** -3.5 / math.sqrt(daily)  # Student's t, of 6
        return event / (event + others * ordinary), float(variance)

    def at(self, expiry: np.ndarray, values: np.ndarray) -> np.ndarray:
        """Interpolate one value for each slice to any expiries."""
        return np.interp(expiry.astype(float), self.expiry.astype(float), values)

    def forecast(self, chain: Chain) -> PriceForecast:
        """Prices where each smile moves with its forward. They allow no butterfly arbitrage."""
        terms, then = self._terms(chain)
        vol = self.prices.vol(then._replace(strike=terms.strike * then.forward / terms.forward))
        return PriceForecast(black(terms, vol).price, terms.forward)

    def value(self, chain: Chain, adjustment: float) -> Valuation:
        """Value a later day's options where each strike keeps its volatility.

        `adjustment` is the factor by which a dividend has changed the strikes since.
        """
        terms, then = self._terms(chain)
        width = np.exp(self.at(chain.expiry, self.level)) * np.sqrt(terms.maturity)
        strikes = (terms.strike / adjustment * np.exp(i * _BUMP * width) for i in (0, -1, 1))
        vol, down, up = (self.prices.vol(then._replace(strike=each)) for each in strikes)
        moneyness = 4 * np.tanh(np.log(terms.strike / terms.forward) / (4 * width))
        slope = np.log(up / down) / (2 * _BUMP * width)
        return Valuation(terms, *black(terms, vol), vol, moneyness, slope)

    def after_event(self, chain: Chain, value: Valuation, variance: float) -> Valuation:
        """The same valuation, less the `variance` of an event that has passed."""
        total = np.exp(2 * self.at(chain.expiry, self.level)) * chain.terms.maturity
        vol = value.vol * np.sqrt(np.maximum(1 - variance / total, 0.25))
        return value._replace(vol=vol, **black(value.terms, vol)._asdict())

    def _terms(self, chain: Chain) -> tuple[OptionTerms, OptionTerms]:
        """The options on this surface's basis, and as they stood on its own day."""
        terms, listed = chain.terms, self.prices.carry.maturity
        excess = self.at(chain.expiry, self.excess)
        then = terms.maturity + (chain.date[0] - self.date).astype(float) / YEAR
        nearest = listed[np.searchsorted((listed[1:] + listed[:-1]) / 2, then)]
        then = np.where(np.abs(nearest - then) < _SAME_SLICE, nearest, then)
        now = terms._replace(forward=chain.carried * np.exp(excess * terms.maturity))
        return now, self.prices.carry.terms(terms.strike, then, terms.call)
