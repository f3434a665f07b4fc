"""The paper's nine models: two formulas, five networks, and a fusion with each formula."""

from dataclasses import dataclass, replace
from typing import Any, NamedTuple, Self

import numpy as np

from relval.evaluation import errors
from relval.options.chain import Chain
from relval.options.learning.network import Method, train
from relval.options.models.fits import PriceForecast, Pricer
from relval.options.pricing.black import black
from relval.options.pricing.fitting import fit_black, fit_heston
from relval.options.pricing.heston import HestonGrid, HestonParameters
from relval.options.settings import NetworkSettings
from relval.store import storable

FORMULAS = ("bs", "hs")
NETWORKS = ("nn", "lm", "br", "bsy", "hsy", "bs_br", "hs_br")

FORMULA_OF = {"bs": "bs", "bsy": "bs", "bs_br": "bs", "hs": "hs", "hsy": "hs", "hs_br": "hs"}
"""The formula that each model is, learns, or takes as its prior."""
_IMITATORS, _FUSIONS = ("bsy", "hsy"), ("bs_br", "hs_br")
_METHODS: dict[str, Method] = {"nn": "gradient", "lm": "plain"}


@storable("options.formula")
@dataclass(frozen=True)
class Formula:
    """Black-Scholes, whose one parameter is ``vol``, or Heston."""

    parameters: dict[str, float]

    def forecast(self, chain: Chain) -> PriceForecast:
        """The formula's prices, for options of any dates."""
        if "vol" in self.parameters:
            price = black(chain.terms, self.parameters["vol"]).price
        else:
            price = HestonGrid(chain.terms).price(HestonParameters(**self.parameters))
        return PriceForecast(price, chain.terms.forward)


@storable("options.regression")
@dataclass(frozen=True)
class RegressionPricer:
    """Anything with ``predict``, that has learnt the price of a call from the four `inputs`.

    The rate is held within `rates`, the range that it was fitted on. In a window the rate barely
    moves prices, and yet is scaled like the other inputs, so a network uses it as a clock. A few
    basis points beyond that range can then throw every price.
    """

    regressor: Any
    rates: tuple[float, float]

    @classmethod
    def of(cls, regressor: Any, quotes: Chain) -> Self:
        """Take a regressor that was fitted to these quotes."""
        return cls(regressor, (float(quotes.rate.min()), float(quotes.rate.max())))

    def forecast(self, chain: Chain) -> PriceForecast:
        """Its prices, with puts by parity."""
        calls = self.regressor.predict(inputs(replace(chain, rate=chain.rate.clip(*self.rates))))
        return PriceForecast(calls - chain.terms.call_premium, chain.terms.forward)


class Calibrated(NamedTuple):
    """A formula, its prices for the quotes that it was fitted to, and whether the fit converged."""

    formula: Formula
    prices: np.ndarray
    converged: bool


def inputs(chain: Chain) -> np.ndarray:
    """(options, 4): the spot net of dividends, the strike, the maturity and the rate."""
    terms = chain.terms
    spot = terms.forward * terms.discount
    return np.column_stack([spot, terms.strike, terms.maturity, chain.rate])


def calibrated(quotes: Chain, name: str) -> Calibrated:
    """Fit ``bs`` or ``hs`` to the prices by least squares."""
    if name == "bs":
        vol, converged = fit_black(quotes.terms, quotes.price)
        formula = Formula({"vol": vol})
    else:
        parameters, converged = fit_heston(quotes.terms, quotes.price)
        formula = Formula(parameters._asdict())
    return Calibrated(formula, formula.forecast(quotes).price, converged)


def trained(
    quotes: Chain, name: str, prior: np.ndarray | None, settings: NetworkSettings, seed: int
) -> tuple[RegressionPricer, dict[str, Any]]:
    """Train one of the `NETWORKS`, and describe its training. `prior` is its formula's prices."""
    premium = quotes.terms.call_premium
    targets, method = quotes.price + premium, _METHODS.get(name, "regularised")
    if prior is not None and name in _IMITATORS:
        targets = prior + premium
    how = prior + premium if prior is not None and name in _FUSIONS else method
    network = train(
        inputs(quotes), targets, how, hidden=settings.hidden, rounds=settings.rounds, seed=seed
    )
    return RegressionPricer.of(network, quotes), {
        "losses": network.losses,
        "weight_range": network.weight_range,
        "weight_variance": network.weight_variance,
    }


def in_sample(pricer: Pricer, quotes: Chain) -> dict[str, float]:
    """The error measures over the quotes that a model was fitted to."""
    return errors(np.maximum(pricer.forecast(quotes).price, 0), quotes.price)
