"""Every model of a run, as the walk-forward loop calls it."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from relval.data import Rows
from relval.engine import UserFit, UserModel
from relval.errors import DataError
from relval.options.chain import Chain
from relval.options.models import paper
from relval.options.models.correction import fit_correction
from relval.options.models.daily_quotes import DailyQuotes, daily_quotes
from relval.options.models.fits import LastImpliedVols, Pricer, PricingFit, PricingOutput, checked
from relval.options.quotes import Quotes
from relval.options.settings import NetworkSettings
from relval.options.surfaces.carry import Carry
from relval.store import storable
from relval.walkforward import once_per_fold

HEADLINE, BASELINE = "surface_br", "last_iv"
PAPER = (*paper.FORMULAS, *paper.NETWORKS)
MODELS = (HEADLINE, "surface", BASELINE, *PAPER)
_MOST_QUOTES = 12_000  # of a window, for the paper's models, which have at most 49 parameters
OK, UNSETTLED = "ok", "not converged"


@dataclass(frozen=True)
class PricingModel:
    """One of the `MODELS`."""

    name: str
    settings: NetworkSettings
    horizon: int = 1

    def fit(self, past: Quotes, seed: int) -> PricingFit:
        """Fit a window. One that can't be fitted gives a `PricingFit` that says why."""
        try:
            with np.errstate(all="ignore"):
                pricer, details = self._fit(past, seed)
        except (DataError, np.linalg.LinAlgError) as error:
            return PricingFit(_baseline(past), None, {"status": f"failed: {error}"})
        return PricingFit(_baseline(past), pricer, {"status": OK} | details)

    def _fit(self, past: Quotes, seed: int) -> tuple[Pricer, dict[str, Any]]:
        if self.name == BASELINE:
            return _baseline(past), {}
        if self.name == "surface":
            return _days(past)[-1].surface, {}
        if self.name == HEADLINE:
            spotless = "spot" in past.labels
            corrected = fit_correction(_days(past), self.horizon, past.calendar, spotless=spotless)
            return corrected, {"weights": corrected.weights, "repairs": corrected.repairs}
        quotes, pricer, prior = _sample(past), None, None
        details: dict[str, Any] = {}
        if formula := paper.FORMULA_OF.get(self.name):
            pricer, prior, converged = _calibrated(past, formula)
            details = {"status": OK if converged else UNSETTLED, "parameters": pricer.parameters}
        if pricer is not None and self.name in paper.FORMULAS:
            return pricer, details | {"errors": paper.in_sample(pricer, quotes)}
        network, training = paper.trained(quotes, self.name, prior, self.settings, seed)
        return network, details | training | {"errors": paper.in_sample(network, quotes)}


@dataclass(frozen=True)
class UserPricingModel:
    """A user's model. A regressor learns what the paper's networks learn, from the same inputs."""

    user_model: UserModel

    def fit(self, past: Quotes, seed: int) -> PricingFit | UserPricingFit:
        """Fit a window."""
        if not self.user_model.is_regressor:
            return UserPricingFit(_baseline(past), self.user_model.fit(past, seed))
        try:
            quotes = _sound(past)
        except DataError as error:
            return PricingFit(_baseline(past), None, {"status": f"failed: {error}"})
        calls = quotes.price + quotes.terms.call_premium
        regressor = self.user_model.regress(paper.inputs(quotes), calls, seed)
        return PricingFit(
            _baseline(past), paper.RegressionPricer.of(regressor, quotes), {"status": OK}
        )


@storable("options.own")
@dataclass(frozen=True)
class UserPricingFit:
    """A user's fit, whose step gives a price for each of a day's rows."""

    baseline: LastImpliedVols
    fitted: UserFit

    def step(self, state: Any, now: Rows) -> tuple[PricingOutput, Any]:
        """The user's step, with its output checked."""
        output, state = self.fitted.step(state, now)
        prices = self.fitted.numbers(output, len(now), "quote")
        return checked(prices, self.baseline.chain(now)), state


def _carry(past: Quotes, date: np.datetime64) -> Carry:
    return past.carries[np.searchsorted(past.times, date)]


@once_per_fold
def _chain(past: Quotes) -> Chain:
    return Chain.of(past)


@once_per_fold
def _days(past: Quotes) -> list[DailyQuotes]:
    rateless = "rate" in past.labels
    return [daily_quotes(day, _carry(past, day.date[0]), rateless) for day in _chain(past).days()]


@once_per_fold
def _sound(past: Quotes) -> Chain:
    return _chain(past).sound()


@once_per_fold
def _sample(past: Quotes) -> Chain:
    quotes = _sound(past)
    if len(quotes) <= _MOST_QUOTES:
        return quotes
    return quotes[
        np.sort(np.random.default_rng(0).choice(len(quotes), _MOST_QUOTES, replace=False))
    ]


@once_per_fold
def _baseline(past: Quotes) -> LastImpliedVols:
    chain = _chain(past)
    dates = chain.date[chain.iv > 0] if (chain.iv > 0).any() else chain.date
    return LastImpliedVols.of(
        chain[chain.date == dates[-1]], _carry(past, dates[-1]), "rate" in past.labels
    )


@once_per_fold
def _calibrated(past: Quotes, name: str) -> paper.Calibrated:
    return paper.calibrated(_sample(past), name)
