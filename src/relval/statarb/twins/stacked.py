"""The paper's twin: one stacked autoencoder for each target (Ye, Cai, Li and Cai, 2017)."""

import functools
import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from relval.settings import WorkerSettings
from relval.store import storable
from relval.walkforward import parallel_map
lazy from relval.training import descend, padded, random_layer, shuffled_batches

PAPER_INPUTS = 1355
PAPER_WIDTHS = (400, 120, 35, 10)
_NARROWEST = (16, 8, 6, 4)
_BATCH, _RATE, _FASTEST = 100, 2e-4, 2e-2

Layer = tuple[np.ndarray, np.ndarray]


def widths(inputs: int) -> tuple[int, ...]:
    """The hidden layers: the paper's within a fifth of its inputs, else in proportion.

    >>> widths(1283), widths(500)
    ((400, 120, 35, 10), (148, 44, 13, 4))
    """
    pairs = zip(PAPER_WIDTHS, _NARROWEST, strict=True)
    return tuple(max(round(width * _scale(inputs)), least) for width, least in pairs)


def _scale(inputs: int) -> float:
    scale = inputs / PAPER_INPUTS
    return 1.0 if 0.8 <= scale <= 1.2 else scale


@storable("statarb.network")
@dataclass(frozen=True)
class StackedNetwork:
    """The tanh layers that estimate column `target` from all the other columns."""

    target: int
    layers: list[Layer]

    def estimate(self, scaled: np.ndarray) -> np.ndarray:
        """(days,) the target's scaled value."""
        return _forward(np, self.layers, _inputs(scaled, self.target))[:, 0]


@storable("statarb.stacked")
@dataclass(frozen=True)
class Stacked:
    """A network for each target."""

    networks: list[StackedNetwork]

    def estimate(self, scaled: np.ndarray) -> np.ndarray:
        """(days, stocks) scaled values; blank for a stock that has no network."""
        estimates = np.full(scaled.shape, np.nan)
        for network in self.networks:
            estimates[:, network.target] = network.estimate(scaled)
        return estimates


def fit_stacked(
    scaled: np.ndarray, targets: np.ndarray, seed: int, epochs: int, workers: WorkerSettings
) -> Stacked:
    """Train a network for each of the columns in `targets`, in parallel."""
    train = functools.partial(fit_network, seed=seed, epochs=epochs)
    columns, doing = targets.tolist(), "Training networks"
    return Stacked(
        parallel_map(train, scaled, columns, workers, description=doing, backend="processes")
    )


def fit_network(scaled: np.ndarray, target: int, seed: int, epochs: int) -> StackedNetwork:
    """Pre-train each layer to rebuild its own input, add one tanh output, and fine-tune the whole.

    Parameters
    ----------
    scaled : (days, stocks) standardised prices; blank where unknown.
    """
    rng = np.random.default_rng([seed, target])
    rows = np.flatnonzero(np.isfinite(scaled).any(axis=1))
    inputs = padded(_inputs(scaled, target).astype(np.float32), 0, 1)
    steps = epochs * math.ceil(len(inputs) / _BATCH)
    rate = min(_RATE / _scale(inputs.shape[1]), _FASTEST)  # a step moves a sum by its length

    layers, features = [], inputs
    for width in widths(inputs.shape[1]):
        below = features.shape[1]
        start = [random_layer(rng, below, width), random_layer(rng, width, below)]
        batches = shuffled_batches(rng, rows, steps, _BATCH)
        encoder, _ = descend(_rebuilding_loss, start, (features,), batches, rate=rate)
        layers.append(encoder)
        features = _forward(np, [encoder], features)

    labels = scaled[:, [target]]
    data = inputs, padded(np.nan_to_num(labels), 0), padded(np.isfinite(labels), 0)
    start = [*layers, random_layer(rng, features.shape[1], 1)]
    batches = shuffled_batches(rng, rows, 2 * steps, _BATCH)
    (first, bias), *rest = descend(_target_loss, start, data, batches, rate=rate)
    return StackedNetwork(int(target), [(first[: scaled.shape[1] - 1], bias), *rest])


def _inputs(scaled: np.ndarray, target: int) -> np.ndarray:
    others = np.delete(scaled, target, axis=1)
    return np.where(np.isnan(others), 0.0, others)


def _forward(xp: Any, layers: Sequence[Layer], values: Any) -> Any:
    for weights, bias in layers:
        values = xp.tanh(values @ weights + bias)
    return values


def _rebuilding_loss(xp: Any, layers: Any, batch: Any, _: Any) -> Any:
    [values] = batch
    return xp.mean((_forward(xp, layers, values) - values) ** 2)


def _target_loss(xp: Any, layers: Any, batch: Any, _: Any) -> Any:
    inputs, labels, known = batch
    return xp.mean(known * (_forward(xp, layers, inputs) - labels) ** 2)
