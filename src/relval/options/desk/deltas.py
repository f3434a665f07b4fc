"""The deltas that ``options hedge`` compares. Each hedges from one close to the next."""

import contextlib
from dataclasses import dataclass
from typing import Any

import numpy as np

from relval.engine import UserFit, UserModel
from relval.errors import DataError
from relval.options.chain import Chain
from relval.options.desk.history import PRICING_WINDOW, ClosingQuotes
from relval.options.desk.smile_delta import smile_adjustment
from relval.options.models.model import HEADLINE, PricingModel, UserPricingModel
from relval.options.pricing.black import black
from relval.options.pricing.fitting import fit_heston
from relval.options.pricing.heston import HestonGrid, HestonParameters
from relval.options.settings import NetworkSettings
from relval.store import storable

BASELINE = "black"
PRICERS = (HEADLINE, "surface", "hs_br", "bs_br")
"""The pricing models whose delta is how their price moves with the spot."""
MODELS = (HEADLINE, BASELINE, "hull_white", "heston", *PRICERS[1:])
_MOST_CALIBRATED = 500  # quotes: five parameters need no more
_BUMP = 1e-4


@storable("options.hull_white")
@dataclass(frozen=True)
class HullWhiteDelta:
    """Black's delta plus ``vega / (S sqrt(T)) * (a + b delta + c delta^2)`` (Hull and White, 2017).

    `weights` has ``a, b, c`` for calls and then for puts. With zeros it is Black's delta.
    """

    weights: np.ndarray

    @classmethod
    def fit(cls, past: ClosingQuotes) -> HullWhiteDelta:
        """Regress the errors of Black's delta on those terms, times the underlying's move."""
        later, earlier = past.linked()
        move = past["underlying_change"][later]
        errors = past["price_change"][later] - past["delta"][earlier] * move
        known, terms = np.isfinite(errors), cls._terms(past)[earlier] * move[:, None]
        return cls(np.linalg.lstsq(terms[known], errors[known])[0])

    def step(self, state: Any, now: ClosingQuotes) -> tuple[np.ndarray, Any]:
        """Return each row's delta."""
        return now["delta"] + self._terms(now) @ self.weights, state

    @staticmethod
    def _terms(quotes: ClosingQuotes) -> np.ndarray:
        size = quotes["vega"] / (quotes["underlying"] * np.sqrt(quotes["maturity"]))
        powers = size[:, None] * np.vander(quotes["delta"], 3, increasing=True)
        is_call = (quotes["type"] == "call")[:, None]
        return np.hstack([np.where(is_call, powers, 0.0), np.where(is_call, 0.0, powers)])


@storable("options.heston_delta")
@dataclass(frozen=True)
class HestonDelta:
    """Heston's minimum-variance delta, ``dP/dS + rho sigma / S * dP/dv``, from one day's fit."""

    parameters: dict[str, float]

    @classmethod
    def fit(cls, past: ClosingQuotes) -> HestonDelta:
        """Calibrate to the last day, or to an even sample of a large one."""
        day = Chain.of(past.recent(1)).sound()
        day = day[:: -(-len(day) // _MOST_CALIBRATED)]
        return cls(fit_heston(day.terms, day.price)[0]._asdict())

    def step(self, state: Any, now: ClosingQuotes) -> tuple[np.ndarray, Any]:
        """Return each row's delta. An American one keeps what early exercise adds to Black's."""
        day, model = Chain.of(now), HestonParameters(**self.parameters)

        def price(move: float) -> np.ndarray:
            variance = max(model.v0 + model.rho * model.sigma * move, 0.0)
            terms = day.terms._replace(forward=day.terms.forward * (1 + move))
            return HestonGrid(terms).price(model._replace(v0=variance))

        early = now["delta"] - black(day.terms, day.iv).by_forward / now["underlying"]
        return (price(_BUMP) - price(-_BUMP)) / (2 * _BUMP * now["underlying"]) + early, state


@storable("options.pricer_delta")
@dataclass(frozen=True)
class PricerDelta:
    """Black's delta, plus the change in volatility that a pricing model expects with the spot."""

    fitted: Any

    def step(self, state: Any, now: ClosingQuotes) -> tuple[np.ndarray, Any]:
        """Return each row's delta."""
        return now["delta"] + smile_adjustment(self.fitted, now.recent(1)), state


@storable("options.user_delta")
@dataclass(frozen=True)
class UserDelta:
    """A user's fit, whose step gives a delta for each row that has an implied volatility."""

    fitted: UserFit

    def step(self, state: Any, now: ClosingQuotes) -> tuple[np.ndarray, Any]:
        """The user's step, with its output checked."""
        output, state = self.fitted.step(state, now)
        return self.fitted.numbers(output, len(now), "quote", np.isnan(now["delta"])), state


@dataclass(frozen=True)
class HedgeModel:
    """One of the `MODELS`, or a user's. A user's regressor learns prices, as in ``options run``."""

    model: str | UserModel
    settings: NetworkSettings

    def fit(self, past: ClosingQuotes, seed: int) -> Any:
        """Fit the days up to a close. Where a calibration fails, the delta is Black's."""
        model = self.model
        # How the smile moves with the spot takes far more days to learn than its level does.
        recent = past.recent(len(past.times) if model == HEADLINE else PRICING_WINDOW)
        if isinstance(model, UserModel):
            if model.is_regressor:
                return PricerDelta(UserPricingModel(model).fit(recent, seed))
            return UserDelta(model.fit(past, seed))
        if model in PRICERS:
            return PricerDelta(PricingModel(model, self.settings).fit(recent, seed))
        if model == "hull_white":
            return HullWhiteDelta.fit(past)
        if model == "heston":
            with contextlib.suppress(DataError, np.linalg.LinAlgError), np.errstate(all="ignore"):
                return HestonDelta.fit(past)
        return HullWhiteDelta(np.zeros(6))
