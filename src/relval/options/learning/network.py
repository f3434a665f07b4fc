"""A network with one hidden layer, and four ways to train it."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice
from typing import Literal

import numpy as np

from relval.options.learning.levenberg_marquardt import LevenbergMarquardt, Residuals
from relval.options.learning.units import UNITS, Units
from relval.store import storable

Method = Literal["gradient", "plain", "regularised"]
_Rounds = Iterator[tuple[np.ndarray, float]]
"""The weights and E_D after each round."""

_TIGHTEST = 50.0
"""The fusion's greatest precision: an SD of 0.1. Its two networks start out equal, and without a
limit the evidence can take that for agreement, and lock them together before either has learnt."""


@storable("options.scale")
@dataclass(frozen=True)
class MinMaxScaler:
    """The map that takes each column of the training data to [-1, 1], and a constant one to 0."""

    middle: np.ndarray
    reach: np.ndarray

    @classmethod
    def of(cls, values: np.ndarray) -> MinMaxScaler:
        """Measure the columns of `values`."""
        low, high = values.min(axis=0), values.max(axis=0)
        varies = high - low > 1e-12 * np.abs(high)
        return cls(np.asarray((low + high) / 2), np.where(varies, (high - low) / 2, 0))

    def apply(self, values: np.ndarray) -> np.ndarray:
        """From the data's units."""
        return (values - self.middle) / np.where(self.reach > 0, self.reach, np.inf)

    def undo(self, values: np.ndarray) -> np.ndarray:
        """To the data's units."""
        return self.middle + self.reach * values


@storable("options.network")
@dataclass(frozen=True)
class Network:
    """A trained network.

    Attributes
    ----------
    weights : each hidden unit's own, then the output's weights and bias.
    losses : (rounds,) the training MSE after each round, in the targets' units.
    weight_range, weight_variance : across the weights, averaged over the rounds.
    """

    inputs: MinMaxScaler
    target: MinMaxScaler
    weights: np.ndarray
    losses: np.ndarray
    weight_range: float
    weight_variance: float
    units: Units = "tanh"

    def predict(self, features: np.ndarray) -> np.ndarray:
        """The output for (rows, features)."""
        columns = _columns(self.inputs, features)
        return self.target.undo(_forward(self.weights, columns, self.units)[0])


def train(
    features: np.ndarray,
    targets: np.ndarray,
    method: Method | np.ndarray,
    *,
    hidden: int = 8,
    rounds: int = 100,
    seed: int | None = 0,
    units: Units = "tanh",
) -> Network:
    """Train from starting weights that depend only on the seed and the network's shape.

    Parameters
    ----------
    method : ``"gradient"`` for Adam on the whole batch, ``"plain"`` for Levenberg-Marquardt,
        ``"regularised"`` for that with the evidence updates toward zero; or a prior model's
        values for the same rows, for the fusion.
    """
    inputs, target = MinMaxScaler.of(features), MinMaxScaler.of(targets)
    columns = _columns(inputs, features)
    start = np.random.default_rng(seed).uniform(-0.5, 0.5, hidden * (len(columns) + 1) + 1)
    errors = NetworkResiduals(columns, target.apply(targets), units)
    if isinstance(method, np.ndarray):
        progress = _fused(errors, NetworkResiduals(columns, target.apply(method), units), start)
    elif method == "gradient":
        progress = _first_order(errors, start)
    else:
        progress = _second_order(errors, start, regularised=method == "regularised")
    path, squares = map(np.array, zip(*islice(progress, rounds), strict=True))
    losses = squares / len(targets) * target.reach**2
    spread = float(np.ptp(path, axis=1).mean()), float(path.var(axis=1).mean())
    return Network(inputs, target, path[-1].copy(), losses, *spread, units)


class NetworkResiduals:
    """A network's misfit to `targets`, as a function of its weights."""

    def __init__(self, columns: np.ndarray, targets: np.ndarray, kind: Units = "tanh") -> None:
        self.columns, self.targets, self.kind = columns, targets, kind

    def __call__(self, weights: np.ndarray) -> Residuals:
        output, units = _forward(weights, self.columns, self.kind)
        return Residuals.of(output - self.targets, lambda: self.jacobian(weights, units))

    def jacobian(self, weights: np.ndarray, units: np.ndarray) -> np.ndarray:
        """(weights, rows) derivatives of the output."""
        slopes = np.empty((len(weights), units.shape[1]))
        first = slopes[: -len(units) - 1].reshape(len(units), *self.columns.shape)
        hidden, outgoing = _layers(weights, self.columns)
        UNITS[self.kind].slopes(hidden, self.columns, units, outgoing[:, None], first)
        slopes[-len(units) - 1 : -1], slopes[-1] = units, 1
        return slopes

    def gradient(self, weights: np.ndarray) -> tuple[np.ndarray, float]:
        """``J'e`` and E_D."""
        output, units = _forward(weights, self.columns, self.kind)
        errors = output - self.targets
        return self.jacobian(weights, units) @ errors, errors @ errors


def _columns(scale: MinMaxScaler, features: np.ndarray) -> np.ndarray:
    """(features + 1, rows): the scaled inputs, and ones for the bias."""
    return np.ascontiguousarray(np.vstack([scale.apply(features).T, np.ones(len(features))]))


def _layers(weights: np.ndarray, columns: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The (hidden, features + 1) weights of the hidden units, and the output's weight on each."""
    hidden = len(weights) // (len(columns) + 1)
    return weights[: -hidden - 1].reshape(hidden, -1), weights[-hidden - 1 : -1]


def _forward(
    weights: np.ndarray, columns: np.ndarray, kind: Units
) -> tuple[np.ndarray, np.ndarray]:
    """The output, and the (hidden, rows) activations."""
    hidden, outgoing = _layers(weights, columns)
    units = UNITS[kind].activations(hidden, columns)
    return outgoing @ units + weights[-1], units


def _first_order(errors: NetworkResiduals, weights: np.ndarray, rate: float = 0.1) -> _Rounds:
    """Train by Adam (Kingma and Ba, 2015).

    A fit takes milliseconds, and importing optax would cost each worker process 0.7 s.
    """
    mean, square, count = np.zeros(len(weights)), np.zeros(len(weights)), 0
    gradient, _ = errors.gradient(weights)
    while True:
        count += 1
        mean, square = 0.9 * mean + 0.1 * gradient, 0.999 * square + 0.001 * gradient**2
        size = np.sqrt(square / (1 - 0.999**count)) + 1e-8
        weights = weights - rate * mean / (1 - 0.9**count) / size
        gradient, error = errors.gradient(weights)
        yield weights, error


def _second_order(errors: NetworkResiduals, start: np.ndarray, *, regularised: bool) -> _Rounds:
    descent = LevenbergMarquardt(errors, start, len(errors.targets))
    while True:
        descent.step()
        if regularised:
            descent.weigh_evidence()
        yield descent.weights, descent.at.error


def _fused(errors: NetworkResiduals, prior_errors: NetworkResiduals, start: np.ndarray) -> _Rounds:
    """Zhou's fusion: one network learns the prior model, one the data; each centres the other."""
    market, prior = (
        LevenbergMarquardt(each, start, len(errors.targets)) for each in (errors, prior_errors)
    )
    while True:
        prior.step()
        market.centre = prior.weights
        market.step()
        market.weigh_evidence()
        prior.centre = market.weights
        prior.weigh_evidence()
        prior.beta = market.beta  # the formula's prices are no better a guide than the market's
        prior.alpha, market.alpha = min(prior.alpha, _TIGHTEST), min(market.alpha, _TIGHTEST)
        yield market.weights, market.at.error
