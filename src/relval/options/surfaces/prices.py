"""From a day's smiles to prices that are free of arbitrage, at listed maturities and all others."""

import functools
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
lazy from scipy.interpolate import PchipInterpolator

from relval.options.chain import YEAR, Chain
from relval.options.pricing.black import OptionTerms
from relval.options.pricing.implied import implied
from relval.options.surfaces.carry import Carry
from relval.options.surfaces.price_grid import Knots, convex, rising
from relval.options.surfaces.smiles import Smiles, fit_smiles
from relval.store import storable

_RUNG = 1.08  # between two maturities this far apart, a mixture is as good as a smile
_PREMIUM_NODES = 1.5 * np.sinh([-4, -3.2, *np.linspace(-2.6, 2.6, 53), 3.2, 4])  # in SDs
_SHORTEST, _LONGEST = 0.05 / YEAR, 50.0


@storable("options.price_surface")
@dataclass(frozen=True, eq=False)
class PriceSurface:
    """European prices by strike and maturity in years. `Surface` is its face, with dates."""

    carry: Carry
    smiles: Smiles

    @classmethod
    def fit(cls, day: Chain, carry: Carry) -> Self:
        """Fit one day's quotes, which `carry` has been applied to."""
        smiles, forward = fit_smiles(day, on_future=carry.on_future)
        firsts = day.grouped()[0]
        maturity = day.terms.maturity[firsts]
        rate = carry.rate_at(maturity)
        return cls(replace(carry, maturity=maturity, forward=forward, rate=rate), smiles)

    def time_value(self, terms: OptionTerms) -> np.ndarray:
        """The undiscounted price of the option that is out of the money at each strike."""
        listed, maturity = self.carry.maturity, terms.maturity
        strike = terms.strike / terms.forward
        group = np.minimum(np.searchsorted(listed, maturity - 1e-12), len(listed) - 1)
        if (np.abs(listed[group] - maturity) <= 1e-12).all():
            return terms.forward * self._knots.time_value(self._listed, group, strike)
        values, (below, share) = self._ladder[1], self._rung(maturity)
        low, high = (self._knots.time_value(values, below + i, strike) for i in (0, 1))
        return terms.forward * (low + share * (high - low))

    def price(self, terms: OptionTerms) -> np.ndarray:
        """European prices, on the forwards and discounts in `terms`."""
        return terms.floor + terms.discount * self.time_value(terms)

    def value(self, terms: OptionTerms) -> np.ndarray:
        """Prices of the chain's own style, with any premium for early exercise."""
        if not (self.carry.is_american and len(terms.strike)):
            return self.price(terms)
        kinds, group = np.unique(np.where(terms.call, 1, -1) * terms.maturity, return_inverse=True)
        premiums = np.array([self._premiums(abs(each), each > 0) for each in kinds])
        premium = self._knots.spline(premiums, group, terms.strike / terms.forward)
        return self.price(terms) + premium * terms.forward * terms.discount

    def density(self, terms: OptionTerms) -> np.ndarray:
        """The undiscounted price's second derivative by the strike, from a narrow butterfly."""
        step = 1e-4 * terms.strike
        side, total = terms._replace(call=terms.strike >= terms.forward), np.zeros(len(step))
        for place, weight in ((-1, 1), (0, -2), (1, 1)):
            total += weight * self.price(side._replace(strike=terms.strike + place * step))
        return np.maximum(total / (terms.discount * step**2), 0)

    def vol(self, terms: OptionTerms) -> np.ndarray:
        """The volatilities at which Black's formula gives `price`."""
        outside = terms._replace(call=terms.strike >= terms.forward)
        return implied(outside, terms.discount * self.time_value(terms))

    @functools.cached_property
    def _knots(self) -> Knots:
        a_day = self.smiles.width / np.sqrt(np.maximum(self.carry.maturity * YEAR, 1))
        return Knots.of(float(a_day.min()))

    def _rung(self, maturity: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The rung of the ladder under each maturity, and how far it is from there to the next."""
        rungs = self._ladder[0]
        place = np.interp(np.sqrt(maturity), np.sqrt(rungs), np.arange(len(rungs)))
        below = np.minimum(place.astype(int), len(rungs) - 2)
        return below, place - below

    def _premiums(self, maturity: float, call: bool) -> np.ndarray:
        """The coefficients of one maturity's premiums, such that American prices are convex too."""
        strikes, years = self._knots.strikes, np.array([maturity])
        unit = self.carry.terms(years, years, np.array([call]))
        width = self.vol(unit._replace(strike=unit.forward))[0] * maturity**0.5
        nodes = np.searchsorted(strikes, np.exp(np.clip(width * _PREMIUM_NODES, -50, 50)))
        nodes = np.unique(np.clip([1, *nodes, len(strikes)], 1, len(strikes) - 2))
        terms = OptionTerms(*(each.repeat(len(nodes)) for each in unit))
        terms = terms._replace(strike=strikes[nodes] * unit.forward)
        premium = self.carry.premium(terms, self.vol(terms)) / (unit.forward * unit.discount)
        [below], [share] = self._rung(years)
        european = np.array([1 - share, share]) @ self._ladder[1][below : below + 2]
        sign, spot = (
            1 if call else -1,
            1 if self.carry.on_future else self.carry.spot / unit.forward,
        )
        now = sign * (spot - strikes) / unit.discount - np.maximum(sign * (1 - strikes), 0)
        added = np.maximum(PchipInterpolator(strikes[nodes], premium)(strikes), 0)
        return convex(np.maximum(european + added, now)[None], strikes)[0] - european

    def _smile_deviations(self, group: np.ndarray, maturity: np.ndarray) -> np.ndarray:
        """At each inner strike, the SD from a slice's smile, stretched to another maturity."""
        stretch = np.sqrt(self.carry.maturity[group] / maturity)[:, None]
        log_strike = np.clip(np.log(self._knots.strikes[1:-1]) * stretch, -500, 500)
        strike = self.carry.forward[group, None] * np.exp(log_strike)
        groups = np.broadcast_to(group[:, None], strike.shape)
        log_vol = self.smiles.at(groups, self.smiles.moneyness(groups, strike))
        return np.exp(log_vol) * np.sqrt(maturity)[:, None]

    @functools.cached_property
    def _deviations(self) -> np.ndarray:
        """The listed slices' SDs. Where two would cross, the one with fewer quotes there yields."""
        group = np.arange(len(self.carry.maturity))
        deviations = self._smile_deviations(group, self.carry.maturity)
        if self.carry.on_future:
            return deviations
        strike = np.outer(self.carry.forward, self._knots.strikes[1:-1])
        groups = np.broadcast_to(group[:, None], strike.shape)
        support = self.smiles.at(groups, self.smiles.moneyness(groups, strike), self.smiles.support)
        return np.exp(rising(np.log(deviations), np.maximum(support, 0) + 1))

    @functools.cached_property
    def _listed(self) -> np.ndarray:
        return self._repaired(self._knots.coefficients(self._deviations))

    @functools.cached_property
    def _ladder(self) -> tuple[np.ndarray, np.ndarray]:
        """The listed slices among others that are close together, from a maturity of zero on.

        Between listed ones the total variance is linear, and beyond them the smile keeps its shape.
        """
        listed, values, last = self.carry.maturity, self._listed, len(self.carry.maturity) - 1
        rungs = _SHORTEST * _RUNG ** np.arange(np.log(_LONGEST / _SHORTEST) // np.log(_RUNG) + 2)
        rungs = rungs[np.abs(np.log(rungs[:, None] / listed)).min(axis=1) > np.log(_RUNG) / 3]
        after = np.searchsorted(listed, rungs)
        low, high = np.maximum(after - 1, 0), np.minimum(after, last)
        deviations, inner = self._smile_deviations(low, rungs), low < high
        share = (np.interp(rungs, listed, np.arange(last + 1)) - low)[inner, None]
        ends = self._deviations[low[inner]] ** 2, self._deviations[high[inner]] ** 2
        deviations[inner] = np.sqrt(ends[0] + share * (ends[1] - ends[0]))
        added = self._knots.coefficients(deviations)
        if not self.carry.on_future:
            added[after <= last] = np.minimum(added, values[high])[after <= last]
        maturity = np.concatenate([[0], rungs, listed])
        order = np.argsort(maturity)
        return maturity[order], self._repaired(np.vstack([0 * values[0], added, values])[order])

    def _repaired(self, values: np.ndarray) -> np.ndarray:
        ordered = values if self.carry.on_future else np.maximum.accumulate(values)
        return convex(ordered, self._knots.strikes)
