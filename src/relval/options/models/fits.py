"""What every model's fit has in common: how it prices a day, and what it does when it can't."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple, Protocol, Self

import numpy as np

from relval.data import Rows
from relval.options.chain import YEAR, Chain, matched
from relval.options.pricing.black import black
from relval.options.pricing.implied import implied
from relval.options.surfaces.carry import Carry
from relval.store import storable


@storable("options.forecast")
class PriceForecast(NamedTuple):
    """A model's prices for one day, and the forwards behind them. Each is (options,)."""

    price: np.ndarray
    forward: np.ndarray


@storable("options.output")
class PricingOutput(NamedTuple):
    """A step's forecast, and how many of its prices were negative or had to be the baseline's.

    `price` includes the `premium` for early exercise. Format 1 has neither that nor the `discount`.
    """

    price: np.ndarray
    forward: np.ndarray
    floored: int
    replaced: int
    discount: np.ndarray | None = None
    premium: np.ndarray | None = None


class Pricer(Protocol):
    """A fitted model."""

    def forecast(self, chain: Chain) -> PriceForecast:
        """Price one later day's options, whose forwards are the baseline's estimates."""


@storable("options.last_iv")
@dataclass(frozen=True)
class LastImpliedVols:
    """The baseline: each contract's last implied volatility, else that of the last smile.

    Attributes
    ----------
    spot : the last one, which stands in for a spot that is known only from the quotes.
    contract, expiry, strike, vol : of the last day's quotes that have a volatility.
    excess : for each, the annual rate at which its forward outgrew the spot and its carry.
    rate, surcharge : for each, its rate, and how far parity's exceeded that.
    date, carry : the day, and its dividends and style of exercise. Format 1 lacks these four.
    rateless : whether rates are known only from the quotes, so that this day's stand in.
    """

    spot: float
    contract: np.ndarray
    expiry: np.ndarray
    strike: np.ndarray
    vol: np.ndarray
    excess: np.ndarray
    rate: np.ndarray | None = None
    surcharge: np.ndarray | None = None
    date: np.datetime64 | None = None
    carry: Carry | None = None
    rateless: bool = False

    @classmethod
    def of(cls, day: Chain, carry: Carry, rateless: bool = False) -> Self:
        """Remember one day. If no quote has a volatility, options are worth their lower bound."""
        day = carry.net_of_dividends(day[day.iv > 0] if (day.iv > 0).any() else day)
        terms = day.terms
        return cls(
            spot=float(day.spot[0]),
            contract=day.contract,
            expiry=day.expiry,
            strike=terms.strike,
            vol=np.nan_to_num(day.iv),
            excess=np.log(terms.forward / day.carried) / terms.maturity,
            rate=day.rate,
            surcharge=np.round(-np.log(terms.discount) / terms.maturity - day.rate, 10),
            date=day.date[0],
            carry=carry,
            rateless=rateless,
        )

    def chain(self, now: Rows) -> Chain:
        """A later day's options, on the forwards and discounts that this day's rates imply."""
        return self.carried_to(Chain.of(now, self.spot, self._at(now["expiry"], self.rate)))

    def carried_to(self, chain: Chain) -> Chain:
        """As `chain`, for options that are already arrays."""
        maturity, own = chain.terms.maturity, self._at(chain.expiry, self.rate)
        rate = np.where(self.rateless, own, chain.rate)
        carried = chain.spot * np.exp((rate - chain.dividend) * maturity)
        chain = self.carry_on(chain).net_of_dividends(replace(chain, rate=rate, carried=carried))
        forward = chain.carried * np.exp(self._at(chain.expiry, self.excess) * maturity)
        discount = np.exp(-(chain.rate + self._at(chain.expiry, self.surcharge)) * maturity)
        return replace(chain, terms=chain.terms._replace(forward=forward, discount=discount))

    def carry_on(self, chain: Chain) -> Carry:
        """The dividends that are still to come on a later day, and the style of exercise."""
        if self.carry is None or self.date is None:
            return Carry(self.spot, *np.empty((3, 0)))
        years = (chain.date[0] - self.date).astype(float) / YEAR
        return self.carry.later(years, float(chain.spot[0]))

    def _at(self, expiry: np.ndarray, values: np.ndarray | None) -> np.ndarray | float:
        if values is None:
            return 0.0
        return np.interp(expiry.astype(float), self.expiry.astype(float), values)

    def forecast(self, chain: Chain) -> PriceForecast:
        """Black's prices. A new expiry takes the smile of the nearest old one."""
        place, known = matched(self.contract, chain.contract)
        vol = self.vol[place]
        for expiry in np.unique(chain.expiry[~known]):
            wanted = ~known & (chain.expiry == expiry)
            smile = self.expiry == self.expiry[np.argmin(np.abs(self.expiry - expiry))]
            strikes, group = np.unique(self.strike[smile], return_inverse=True)
            vols = np.bincount(group, self.vol[smile]) / np.bincount(group)
            vol[wanted] = np.interp(chain.terms.strike[wanted], strikes, vols)
        return PriceForecast(black(chain.terms, vol).price, chain.terms.forward)


@storable("options.fit")
@dataclass(frozen=True)
class PricingFit:
    """One model's fit to one window.

    Attributes
    ----------
    pricer : None if the fit failed. The baseline's prices then stand in, so that every model is
        scored on every day.
    details : ``status``, which is ``ok``, ``not converged`` or why it failed, and whatever else
        the model reports, such as its parameters and its errors in sample.
    """

    baseline: LastImpliedVols
    pricer: Any
    details: Mapping[str, Any] = field(default_factory=dict)

    def step(self, state: Any, now: Rows) -> tuple[PricingOutput, Any]:
        """Price one day's options. None is given a negative price, or none at all."""
        chain = self.baseline.chain(now)
        if self.pricer is None:
            price, forward = np.full(len(chain), np.nan), chain.terms.forward
        else:
            price, forward = self.pricer.forecast(chain)
        if (missing := ~np.isfinite(price)).any():
            price = np.where(missing, self.baseline.forecast(chain).price, price)
        chain = chain.on_forward(forward)
        carry, premium = self.baseline.carry_on(chain), None
        if carry.is_american:
            premium = carry.premium(chain.terms, np.nan_to_num(implied(chain.terms, price)))
        return checked(price, chain, premium, int(missing.sum())), state


def checked(
    price: np.ndarray, chain: Chain, premium: np.ndarray | None = None, replaced: int = 0
) -> PricingOutput:
    """Raise negative prices to zero and count them, and add any premium for early exercise."""
    premium = premium if premium is not None and premium.any() else None
    value, terms = np.maximum(price, 0) + (0 if premium is None else premium), chain.terms
    floored = int(np.sum(price < 0))
    return PricingOutput(value, terms.forward, floored, replaced, terms.discount, premium)
