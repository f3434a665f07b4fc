"""A day's forwards, discounts and right of early exercise, at any maturity."""

from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np

from relval.options.chain import Chain
from relval.options.pricing import american
from relval.options.pricing.american import CashDividends
from relval.options.pricing.black import Greeks, OptionTerms, black, sensitivities
from relval.options.pricing.implied import implied
from relval.store import storable

ROUGH_STEPS = 24
"""Enough for a premium, since the lattice's error is much the same with and without exercise."""
_GREEK_STEPS = 64
_REMOTE = 4.5  # SDs out of the money, beyond which early exercise adds nothing


@storable("options.carry")
@dataclass(frozen=True)
class Carry:
    """How the underlying is carried to each expiry, and when an option may be exercised.

    Attributes
    ----------
    spot : for American options, the one at which they were quoted, which may not be the file's.
    maturity, forward, rate : (slices,) in years, ascending; and the rate to each.
    dividends : the cash dividends that are known or implied.
    on_future : whether each expiry has an underlying of its own, as for futures and VIX.
    """

    spot: float
    maturity: np.ndarray
    forward: np.ndarray
    rate: np.ndarray
    is_american: bool = False
    dividends: CashDividends = field(default_factory=lambda: CashDividends.of(None))
    on_future: bool = False

    def rate_at(self, maturity: np.ndarray) -> np.ndarray:
        """The rate to any maturities. Between slices, the forward rate is constant."""
        within = np.clip(maturity, self.maturity[0], self.maturity[-1])
        return np.interp(within, self.maturity, self.rate * self.maturity) / within

    def yield_at(self, maturity: np.ndarray) -> np.ndarray:
        """The yield that, with the cash dividends, takes the spot to the forward."""
        prepaid = self.forward * np.exp(-self.rate * self.maturity)
        lost = np.zeros(len(prepaid))
        for _ in range(4 if len(self.dividends.times) else 1):
            cash = self._cash(self.maturity, self.rate - lost / self.maturity)
            lost = np.log(np.maximum(self.spot - cash, 0.01 * self.spot) / prepaid)
        within = np.clip(maturity, self.maturity[0], self.maturity[-1])
        return np.interp(within, self.maturity, lost) / within

    def forward_at(self, maturity: np.ndarray) -> np.ndarray:
        """The forward for any maturities."""
        if self.on_future:
            return np.interp(maturity, self.maturity, self.forward)
        distinct, place = np.unique(maturity, return_inverse=True)
        growth = self.rate_at(distinct) - self.yield_at(distinct)
        net = np.maximum(self.spot - self._cash(distinct, growth), 0.01 * self.spot)
        return (net * np.exp(growth * distinct))[place]

    def terms(self, strike: np.ndarray, maturity: np.ndarray, call: np.ndarray) -> OptionTerms:
        """Options as Black's formula sees them."""
        discount = np.exp(-self.rate_at(maturity) * maturity)
        return OptionTerms(self.forward_at(maturity), strike, maturity, discount, call)

    def later(self, years: float, spot: float) -> Self:
        """For `premium` and `greeks` so much later, at another spot. Its slices are out of date."""
        times, amounts = self.dividends
        due = times > years + 1e-9
        return replace(self, spot=spot, dividends=CashDividends(times[due] - years, amounts[due]))

    def net_of_dividends(self, day: Chain) -> Chain:
        """The same options, with the cash dividends taken out of the spot that is carried."""
        if not len(self.dividends.times):
            return day
        share = self._cash(day.terms.maturity, day.rate) / day.spot
        return replace(day, carried=day.carried * np.maximum(1 - share, 0.01))

    def premium(self, terms: OptionTerms, vol: np.ndarray) -> np.ndarray:
        """What early exercise adds to Black's price at `vol`."""
        premium = np.zeros(len(vol))
        if not self.is_american:
            return premium
        outside = np.log(terms.strike / terms.forward) * np.where(terms.call, 1, -1)
        rows = outside <= _REMOTE * vol * np.sqrt(terms.maturity)
        terms = OptionTerms(*(each[rows] for each in terms))
        contracts, held = self._american(terms, vol[rows])
        exercised = american.prices(contracts, self.dividends, steps=ROUGH_STEPS)
        spot = contracts[0]
        now = np.where(terms.call, spot - terms.strike, terms.strike - spot)
        premium[rows] = np.maximum(exercised - held, now - black(terms, vol[rows]).price)
        return np.maximum(premium, 0)

    def greeks(self, terms: OptionTerms, vol: np.ndarray, spot: np.ndarray) -> Greeks:
        """The Greeks at a fixed `vol`. Those of an option on a future are by that future."""
        if self.is_american:
            contracts = self._american(terms, vol)[0]
            return american.bumped(contracts, self.dividends, steps=_GREEK_STEPS)
        if self.on_future:
            return sensitivities(terms, vol, terms.forward)
        # Cash dividends don't move with the spot, but their value does with time and the rate.
        rate = -np.log(terms.discount) / terms.maturity
        cash, by_rate = (self._cash(terms.maturity, rate, power) for power in (0, 1))
        net = sensitivities(terms, vol, np.maximum(spot - cash, 0.01 * spot))
        return net._replace(
            theta=net.theta - net.delta * rate * cash, rho=net.rho + net.delta * by_rate
        )

    def applied(self, day: Chain, vol: np.ndarray | None = None) -> Chain:
        """One day's quotes on these forwards and discounts, less their premium at `vol`."""
        terms = self.terms(day.terms.strike, day.terms.maturity, day.terms.call)
        premium = np.zeros(len(day)) if vol is None else self.premium(terms, vol)
        price = day.price + day.premium - premium
        return replace(day, terms=terms, price=price, premium=premium, iv=implied(terms, price))

    def _cash(self, maturity: np.ndarray, growth: np.ndarray, power: int = 0) -> np.ndarray:
        """The dividends up to each maturity, discounted at `growth`, times their time's `power`."""
        times, amounts = self.dividends
        paid = times <= maturity[:, None] * (1 + 1e-12)
        return (paid * np.exp(-np.outer(growth, times))) @ (amounts * times**power)

    def _american(self, terms: OptionTerms, vol: np.ndarray) -> tuple[list[np.ndarray], np.ndarray]:
        """The American pricer's arguments that match Black's `terms` and `vol` without exercise.

        Where the spot drops by cash, it needs a little less volatility than the forward. The
        second result is the rough lattice's price without exercise.
        """
        forward, strike, maturity, discount, call = terms
        rate = -np.log(discount) / maturity
        spot = forward if self.on_future else np.full(len(vol), self.spot)
        growth = np.log(forward / spot) / maturity
        target = black(terms, vol)
        if not (maturity >= self.dividends.times.min(initial=np.inf)).any():
            return [spot, strike, maturity, rate, rate - growth, call, vol], target.price
        for _ in range(4):
            net = np.maximum(spot - self._cash(maturity, growth), 0.01 * spot)
            growth = np.log(forward / net) / maturity
        contracts = [spot, strike, maturity, rate, rate - growth, call]
        vol = vol / (1 + self._cash(maturity, growth, 1) / (maturity * net))
        held = american.prices([*contracts, vol], self.dividends, steps=ROUGH_STEPS, early=False)
        change = np.clip((target.price - held) / (target.by_vol + 1e-9 * spot), -0.03, 0.03)
        return [*contracts, vol * (1 + change)], held + change * target.by_vol
