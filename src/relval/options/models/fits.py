"""What every model's fit has in common: how it prices a day, and what it does when it can't."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple, Protocol, Self

import numpy as np

from relval.data import Rows
from relval.options.pricing.black import black
from relval.options.quotes import Chain, matched
from relval.store import storable


@storable("options.forecast")
class PriceForecast(NamedTuple):
    """A model's prices for one day, and the forwards behind them. Each is (options,)."""

    price: np.ndarray
    forward: np.ndarray


@storable("options.output")
class PricingOutput(NamedTuple):
    """A step's forecast, and how many of its prices were negative or had to be the baseline's."""

    price: np.ndarray
    forward: np.ndarray
    floored: int
    replaced: int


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
    """

    spot: float
    contract: np.ndarray
    expiry: np.ndarray
    strike: np.ndarray
    vol: np.ndarray
    excess: np.ndarray

    @classmethod
    def of(cls, day: Chain) -> Self:
        """Remember one day. If no quote has a volatility, options are worth their lower bound."""
        day = day[day.iv > 0] if (day.iv > 0).any() else day
        excess = np.log(day.terms.forward / day.carried) / day.terms.maturity
        vol = np.nan_to_num(day.iv)
        return cls(float(day.spot[0]), day.contract, day.expiry, day.terms.strike, vol, excess)

    def chain(self, now: Rows) -> Chain:
        """A later day's options, each on the forward that this day's excess rate implies."""
        chain = Chain.of(now, self.spot)
        excess = np.interp(chain.expiry.astype(float), self.expiry.astype(float), self.excess)
        return chain.on_forward(chain.carried * np.exp(excess * chain.terms.maturity))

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
        return checked(price, forward, replaced=int(missing.sum())), state


def checked(price: np.ndarray, forward: np.ndarray, replaced: int = 0) -> PricingOutput:
    """Raise negative prices to zero, and count them."""
    return PricingOutput(np.maximum(price, 0), forward, int(np.sum(price < 0)), replaced)
