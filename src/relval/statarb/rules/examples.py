"""The past, replayed as examples: each day's features, and the residuals after the fill."""

import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from relval.data import Prices
from relval.durations import TRADING_DAYS
from relval.kernels import kernel
from relval.statarb.rules.features import FRESH, FilterState, compute_features, residual_moves
from relval.statarb.settings import TwinSettings
from relval.statarb.twins import linear
from relval.statarb.twins.fitting import linear_twin
from relval.statarb.twins.scaling import past_moves
from relval.statarb.twins.twin import twin_returns
from relval.statarb.universe import FEWEST_STOCKS, could_fill, eligible, members_on
from relval.statarb.user_signals.panel import PricesWithSignals, is_scored
from relval.trading import PriceLimit
from relval.walkforward import once_per_fold

DELAY = 2
"""An order fills at the next close, and earns from the day after."""
_BLOCK = 32
_OLD = 3  # the age past which a value is not the latest bar's, even after a weekend


class TrainingSpec(NamedTuple):
    """What a forecaster is taught: the twin and its window, the days of history, the half-lives of
    the returns to forecast, and the price limit."""

    twin: str
    settings: TwinSettings
    window: int
    memory: int
    horizons: tuple[float, ...]
    limit: PriceLimit


class TrainingBatch(NamedTuple):
    """Some days of the past.

    Attributes
    ----------
    left : (days,) how many days of each label are known.
    values : (days, features, assets), and 0 where the (days, assets) `usable` is false.
    labels : (days, 1 + horizons, assets) the first day's residual, and then each `fading_labels`.
    memory : the features' state after these days.
    """

    names: tuple[str, ...]
    left: np.ndarray
    values: np.ndarray
    usable: np.ndarray
    labels: np.ndarray
    memory: FilterState


def forward_labels(values: np.ndarray, horizon: float) -> np.ndarray:
    """A weighted mean of (days, assets) `values`, from the day after the fill on.

    It is blank until the last of its days is known.
    """
    weights = _label_weights(horizon)
    labels, later = np.full(values.shape, np.nan), np.nan_to_num(values[DELAY:])
    if len(later) >= len(weights):
        windows = np.lib.stride_tricks.sliding_window_view(later, len(weights), axis=0)
        labels[: len(windows)] = np.einsum("ijk,k->ij", windows, weights)
    return labels


def _label_weights(horizon: float) -> np.ndarray:
    """They halve every `horizon` days, seven times."""
    weights = 0.5 ** (np.arange(math.ceil(7 * horizon)) / horizon)
    return weights / weights.sum()


@kernel
def fading_labels(values: np.ndarray, keeps: np.ndarray) -> np.ndarray:
    """(days, horizons, assets) means of finite `values` from the day after the fill on.

    Each day weighs `keeps` times the one before. Days past the last count as 0, so a label holds
    only what is known, and nothing needs purging.
    """
    labels = np.zeros((len(values), len(keeps), values.shape[1]), np.float32)
    means = np.zeros(labels.shape[1:])
    for day in range(len(values) - DELAY - 1, -1, -1):
        for row, keep in enumerate(keeps):
            for asset in range(values.shape[1]):
                means[row, asset] += (1 - keep) * (values[day + DELAY, asset] - means[row, asset])
                labels[day, row, asset] = means[row, asset]
    return labels


@once_per_fold
def out_of_sample_twin_returns(
    past: Prices, name: str, settings: TwinSettings, window: int, days: int
) -> np.ndarray:
    """Linear twins' returns over the last `days`, each from a fit that didn't see its day.

    A twin fits its own days too well, and their residuals would teach the wrong thing. So each
    year has twins from the `window` days before it, topped up with later ones where there are few.
    """
    moves, length = past_moves(past), len(past.times)
    returns, block = np.full(moves.returns.shape, np.nan), min(TRADING_DAYS, length // 4)
    for stop in range(length, max(length - days, 0), -block):
        start = max(stop - block, 0)
        rows = np.r_[max(start - window, 0) : start, stop:length][:window]
        universe = eligible(moves.returns[rows], members_on(past, start))
        if len(universe) >= FEWEST_STOCKS:
            twin = linear_twin(name, linear.spectrum(moves.scaled[rows][:, universe]), settings)
            returns[start:stop] = twin_returns(twin, universe, moves.rows(start, stop))
    return returns[-days:]


def training_batches(
    past: Prices, spec: TrainingSpec, names: Sequence[str] | None = None
) -> Iterator[TrainingBatch]:
    """Replay the past in order. An example counts only if its order could have filled."""
    name = spec.twin if spec.twin == "pca" else "ridge"  # networks learn from their linear path
    twins = out_of_sample_twin_returns(past, name, spec.settings, spec.window, spec.memory)
    moves, bars = past_moves(past).rows(-len(twins)), past.rows(slice(-len(twins), None))
    scaled = residual_moves(moves.returns - twins, None)[0].scaled
    left = np.maximum(np.arange(len(twins))[::-1] + 1 - DELAY, 0)
    usable = np.isfinite(scaled) & could_fill(bars, spec.limit) & (left > 0)[:, None]
    labels = fading_labels(
        np.nan_to_num(scaled), np.append(0, 0.5 ** (1 / np.array(spec.horizons)))
    )
    if names is None and (slow := _slow_signals(bars)):
        first = compute_features({}, bars.rows(slice(1)), moves.rows(0, 1), twins[:1])[0]
        names = (*first.names, *(name + FRESH for name in slow))
    memory: FilterState = {}
    for start in range(0, len(twins), _BLOCK):
        rows = slice(start, start + _BLOCK)
        seen, memory = compute_features(
            memory, bars.rows(rows), moves.rows(start, rows.stop), twins[rows], names
        )
        values = np.multiply(seen.values, usable[rows, None], out=seen.values)
        yield TrainingBatch(seen.names, left[rows], values, usable[rows], labels[rows], memory)


def _slow_signals(bars: Prices) -> list[str]:
    """The signals whose values are mostly old. News in one may count for more while it is fresh."""
    if not isinstance(bars, PricesWithSignals):
        return []
    recent = bars.rows(slice(-TRADING_DAYS, None))
    held = (recent.signal_scores != 0) & is_scored(recent)[..., None]
    old = (held & (recent.signal_ages > _OLD)).sum(axis=(0, 1))
    is_slow = 4 * old > held.sum(axis=(0, 1))
    return [name for name, slow in zip(bars.signal_names, is_slow, strict=True) if slow]


def sample(
    past: Prices, spec: TrainingSpec, names: Sequence[str], most: int, seed: int
) -> tuple[np.ndarray, np.ndarray]:
    """Up to about `most` examples in time order: rows of features, and their labels."""
    rng, rows, labels = np.random.default_rng(seed), [], []
    share = most / max(np.isfinite(past.closes[-spec.memory :]).sum(), 1)
    for batch in training_batches(past, spec, names):
        is_whole = batch.left >= len(_label_weights(spec.horizons[0]))
        day, asset = np.nonzero(batch.usable & is_whole[:, None])
        kept = rng.random(len(day)) < share
        rows.append(batch.values[day[kept], :, asset[kept]])
        labels.append(batch.labels[day[kept], 1, asset[kept]].astype(float))
    return np.concatenate(rows), np.concatenate(labels)
