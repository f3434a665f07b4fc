"""Ensembles: a weighted average of forecasts, with the weights chosen inside each fold.

Each member is first fitted without the fold's last days, and forecasts them. Those forecasts choose
the weights. The members that got any are then fitted again on the whole past.
"""

import copy
import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal, Self

import numpy as np

from relval.data import History
from relval.engine.models.tuning import VALIDATION_SHARE, part_of
from relval.engine.models.user_model import UserFit, UserModel
from relval.errors import ModelError
from relval.store import storable
from relval.walkforward import Fitted, Fold, Model, Schedule, advance

type Loss = Literal["mae", "mse"]

_SEATS = 12
_EMBARGO_SHARE = 0.02  # of a regressor's rows, left out between the parts, whose labels overlap


def ensemble_weights(
    forecasts: Mapping[str, np.ndarray], actual: np.ndarray, loss: Loss
) -> dict[str, float]:
    """Choose positive weights that sum to 1, for the members that lower the loss. Heaviest first.

    This is forward selection with replacement (Caruana, Niculescu-Mizil, Crew and Ksikes, 2004).
    Each of twelve seats goes to the member that most improves the average so far, and the best of
    those twelve averages is kept. With nothing to judge by, the weights are equal.

    >>> actual = np.array([1.0, 2, 3])
    >>> ensemble_weights({"low": actual - 1, "high": actual + 3, "bad": -actual}, actual, "mse")
    {'low': 0.75, 'high': 0.25}
    """
    names = list(forecasts)
    errors = np.array([forecasts[name] - actual for name in names])
    errors = errors[:, np.isfinite(errors).all(axis=0)]
    if not errors.size:
        return dict.fromkeys(names, 1 / len(names))
    size = np.abs if loss == "mae" else np.square
    total, seated, losses = np.zeros(errors.shape[1]), [], []
    for seats in range(1, _SEATS + 1):
        tried = [size((total + each) / seats).mean() for each in errors]
        seated.append(int(np.argmin(tried)))
        losses.append(min(tried))
        total += errors[seated[-1]]
    kept = 1 + int(np.argmax(np.array(losses) <= min(losses) * (1 + 1e-12)))  # past rounding
    counts = np.bincount(seated[:kept]).tolist()
    order = sorted(set(seated[:kept]), key=lambda member: (-counts[member], member))
    return {names[member]: counts[member] / kept for member in order}


@dataclass(frozen=True)
class WeightedMembers:
    """The fits that earned a place, and their weights, both by name with the heaviest first."""

    members: dict[str, Any]
    weights: dict[str, float]

    @property
    def lead(self) -> Any:
        """The heaviest member's fit."""
        return next(iter(self.members.values()))

    def average(self, forecasts: Mapping[str, np.ndarray]) -> np.ndarray:
        """Weigh each member's forecasts."""
        first, *rest = (weight * forecasts[name] for name, weight in self.weights.items())
        return sum(rest, first)


@storable("ensemble.regressors")
class WeightedRegressors(WeightedMembers):
    """An ensemble of regressors, which stands wherever one regressor would."""

    @classmethod
    def fit(
        cls, members: Mapping[str, UserModel], features: np.ndarray, labels: np.ndarray, seed: int
    ) -> Self:
        """Fit on rows in time order. The last quarter chooses the weights, by squared error."""
        first = len(labels) - math.ceil(VALIDATION_SHARE * len(labels))
        stop = first - math.ceil(_EMBARGO_SHARE * len(labels))
        if stop < 2:
            raise ModelError(
                f"An ensemble has only {len(labels)} rows to learn from. Raise --window."
            )
        forecasts = {
            name: member.regress(features[:stop], labels[:stop], seed).predict(features[first:])
            for name, member in members.items()
        }
        weights = ensemble_weights(forecasts, labels[first:], "mse")
        return cls(
            {name: members[name].regress(features, labels, seed) for name in weights}, weights
        )

    def predict(self, features: np.ndarray) -> np.ndarray:
        """One forecast for each row."""
        return self.average({name: fit.predict(features) for name, fit in self.members.items()})


@storable("ensemble.fit")
@dataclass(frozen=True)
class EnsembleFit(WeightedMembers):
    """An ensemble of whole models. Its output is the lead's, with the average as its `field`.

    Its state is each member's by name. A member that rejoins after a fold away starts afresh.
    """

    field: str

    @property
    def details(self) -> dict[str, Any]:
        """The members' details, the heaviest prevailing, and their weights as ``members``."""
        merged: dict[str, Any] = {}
        for fit in reversed(self.members.values()):
            merged |= getattr(fit, "details", None) or {}
        return merged | {"members": self.weights}

    def step(self, state: Any, now: Any) -> tuple[Any, dict[str, Any]]:
        """Step every member."""
        outputs, state = self.step_members(state, lambda fit, own: fit.step(own, now))
        average = self.average({name: getattr(each, self.field) for name, each in outputs.items()})
        return copy.replace(next(iter(outputs.values())), **{self.field: average}), state

    def step_members(
        self, state: Any, step: Callable[[Any, Any], tuple[Any, Any]]
    ) -> tuple[dict[str, Any], dict[str, Any]]:
        """Call ``step(fit, its state)`` for each member; return the outputs and the states."""
        outputs, states = {}, {}
        for name, fit in self.members.items():
            outputs[name], states[name] = step(fit, (state or {}).get(name))
        return outputs, states


@dataclass(frozen=True, kw_only=True)
class ForecastLayout:
    """What a study whose outputs are forecasts says of them, so that any models can be averaged.

    Attributes
    ----------
    field : the attribute of a step's output that holds the forecasts.
    actual : the labels of a fold's times, flat, in the order of those forecasts.
    share : of a fold's days, the last of which choose the weights.
    """

    field: str
    actual: Callable[[Any, Fold], np.ndarray]
    loss: Loss
    share: float = VALIDATION_SHARE

    def flat(self, outputs: Sequence[Any]) -> np.ndarray:
        """The forecasts of some steps, end to end."""
        return np.concatenate([getattr(output, self.field).ravel() for output in outputs])


@dataclass(frozen=True)
class EnsembleModel:
    """The recipe for an `EnsembleFit`.

    A member that holds out the last days anyway may offer ``trial(past, seed)``, its fit without
    them, which saves a fit.
    """

    members: Mapping[str, Model]
    layout: ForecastLayout
    schedule: Schedule

    def fit(self, past: History, seed: int) -> EnsembleFit:
        """Weigh the members, and fit those that earn a place."""
        days = len(past.times)
        first = days - math.ceil(self.layout.share * days)
        forecasts, actual = dict.fromkeys(self.members, np.empty(0)), np.empty(0)
        if first > self.schedule.gap:
            fold = self.schedule.fold(past.times, first, days)
            actual = self.layout.actual(past, fold)
            for name, member in self.members.items():
                outputs, _ = advance(_trial(member, past, fold, seed), None, past, first, days)
                forecasts[name] = self.layout.flat(outputs)
        weights = ensemble_weights(forecasts, actual, self.layout.loss)
        fits = {name: self.members[name].fit(past, seed) for name in weights}
        return EnsembleFit(fits, weights, self.layout.field)


def _trial(member: Any, past: History, fold: Fold, seed: int) -> Fitted:
    own = member.trial(past, seed) if hasattr(member, "trial") else None
    return own or member.fit(part_of(past, fold.start, fold.cut), seed)


@storable("ensemble.recipe")
class UserEnsemble(UserModel):
    """A user's ensemble. Its `model` is the members by name: built-in names, or `UserModel`s."""

    @property
    def parts(self) -> list[str | UserModel]:
        """The members."""
        return list(self.model.values())

    @property
    def is_regressor(self) -> bool:
        """Whether every member is one."""
        return all(isinstance(each, UserModel) and each.is_regressor for each in self.parts)

    def regress(self, features: np.ndarray, labels: np.ndarray, seed: int) -> UserFit:
        """Fit as one regressor."""
        return UserFit(self.name, WeightedRegressors.fit(self.model, features, labels, seed))
