"""One regression, pooled over stocks and days, from features to the residual after the fill.

Stocks are not independent evidence: on most days a feature pays or loses in all of them together.
So the regression also measures how much each feature's payoff varies by day. That sets how far its
coefficient is shrunk, and it becomes a risk factor in the portfolio.
"""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from relval.data import Prices
from relval.durations import TRADING_DAYS
from relval.statarb.rules.features import FilterState, compute_features, residual_moves
from relval.statarb.settings import TwinSettings
from relval.statarb.twins import linear
from relval.statarb.twins.fitting import linear_twin
from relval.statarb.twins.scaling import past_moves
from relval.statarb.twins.twin import twin_returns
from relval.statarb.universe import FEWEST_STOCKS, eligible, members_on
from relval.trading import PriceLimit, TradingTerms, market_of
from relval.trading.execution.market import CAN_BUY, CAN_SELL, MEMBER
from relval.walkforward import once_per_fold

_DELAY = 2  # an order fills at the next close, and earns from the day after
_HALF_LIFE = 750.0  # of the weight on old days
_PRIOR_SD = 0.01  # of a coefficient, in daily SDs
_BLOCK = 63


class TrainingSpec(NamedTuple):
    """What a forecaster is taught: the twin and its window, the days of history, the half-life of
    the returns to forecast, and the price limit."""

    twin: str
    settings: TwinSettings
    window: int
    memory: int
    horizon: float
    limit: PriceLimit


class TrainingBatch(NamedTuple):
    """A block of the past. Where `usable` is false, the (days, features, assets) values are 0."""

    names: tuple[str, ...]
    values: np.ndarray
    usable: np.ndarray
    labels: np.ndarray
    first_day: np.ndarray
    memory: FilterState


class PooledRegression(NamedTuple):
    """The fit.

    Attributes
    ----------
    risks : (features, features) ``G``, where ``G G'`` is the covariance of the daily payoffs.
    inverse : the inverse of the features' second moments.
    memory : the features' state at the cutoff.
    """

    names: tuple[str, ...]
    coefficients: np.ndarray
    risks: np.ndarray
    inverse: np.ndarray
    memory: FilterState

    def daily_sharpe(self, stocks: int) -> float:
        """What the best portfolio of so many stocks expects, before costs and limits."""
        covariance = self.risks @ self.risks.T + self.inverse / max(stocks, 1)
        return math.sqrt(self.coefficients @ np.linalg.solve(covariance, self.coefficients))


def forward_labels(values: np.ndarray, horizon: float) -> np.ndarray:
    """The label: a weighted mean of (days, assets) `values`, from the day after the fill on.

    It is blank until the last of its days is known, so nothing needs purging.
    """
    weights = _label_weights(horizon)
    labels, later = np.full(values.shape, np.nan), np.nan_to_num(values[_DELAY:])
    if len(later) >= len(weights):
        windows = np.lib.stride_tricks.sliding_window_view(later, len(weights), axis=0)
        labels[: len(windows)] = np.einsum("ijk,k->ij", windows, weights)
    return labels


def _label_weights(horizon: float) -> np.ndarray:
    """They halve every `horizon` days, seven times."""
    weights = 0.5 ** (np.arange(math.ceil(7 * horizon)) / horizon)
    return weights / weights.sum()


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


def training_batches(past: Prices, spec: TrainingSpec) -> Iterator[TrainingBatch]:
    """Replay the past in order. An example counts only if its order could have filled."""
    name = spec.twin if spec.twin == "pca" else "ridge"  # networks learn from their linear path
    twins = out_of_sample_twin_returns(past, name, spec.settings, spec.window, spec.memory)
    moves, bars = past_moves(past).rows(-len(twins)), past.rows(slice(-len(twins), None))
    scaled = residual_moves(moves.returns - twins, None)[0].scaled
    needed = CAN_BUY | CAN_SELL | MEMBER
    free = market_of(bars, TradingTerms(), limits=spec.limit).status[1:] & needed == needed
    possible = np.isfinite(scaled) & np.roll(free, -1, axis=0)
    reach = _BLOCK + _DELAY + len(_label_weights(spec.horizon))
    memory: FilterState = {}
    for start in range(0, len(twins), _BLOCK):
        rows, update = slice(start, start + _BLOCK), np.nan_to_num(scaled[start : start + reach])
        seen, memory = compute_features(
            memory, bars.rows(rows), moves.rows(start, rows.stop), twins[rows]
        )
        labels, first_day = (
            forward_labels(update, spec.horizon)[:_BLOCK],
            np.roll(update, -_DELAY, axis=0),
        )
        usable = possible[rows] & np.isfinite(labels)
        values = np.multiply(seen.values, usable[:, None], out=seen.values)
        yield TrainingBatch(
            seen.names, values, usable, np.nan_to_num(labels), first_day[:_BLOCK], memory
        )


@once_per_fold
def regress(past: Prices, spec: TrainingSpec) -> PooledRegression:
    """Fit the regression on a fold's past."""
    daily = []
    for training_batch in training_batches(past, spec):
        x, outcomes = (
            training_batch.values,
            np.stack([training_batch.labels, training_batch.first_day], axis=2),
        )
        daily.append((training_batch.usable.sum(axis=1), x @ x.transpose(0, 2, 1), x @ outcomes))
    counts, squares, products = map(np.concatenate, zip(*daily, strict=True))
    fit = pooled_regression(counts, squares, products[..., 0], products[..., 1])
    return PooledRegression(training_batch.names, *fit, training_batch.memory)


def pooled_regression(
    counts: np.ndarray, squares: np.ndarray, products: np.ndarray, payoffs: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """A `PooledRegression`'s coefficients, risks and inverse, from sums over each day's stocks.

    Parameters
    ----------
    counts : (days,) how many stocks.
    squares : (days, features, features) ``X'X``.
    products, payoffs : (days, features) ``X'y`` for the label, and for its first day alone.

    Notes
    -----
    With whitened features, a day's payoff over ``n`` stocks has covariance ``n I + n^2 W``: the
    stocks' own noise, and ``W``, the part that they share. The least-squares coefficients then have
    covariance ``(W + I / n) / days``, which is weighed against a normal prior about zero.
    """
    weights = 0.5 ** (np.arange(len(counts))[::-1] / _HALF_LIFE) * (counts > 0)
    identity, examples = np.eye(products.shape[1]), weights @ counts
    if examples == 0:
        return np.zeros(len(identity)), np.zeros_like(identity), identity
    moments = np.tensordot(weights, squares, 1) / examples + 1e-3 * identity
    whiten, inverse = np.linalg.inv(np.linalg.cholesky(moments)), np.linalg.inv(moments)
    surprises = (payoffs - np.outer(counts, weights @ payoffs / examples)) @ whiten.T
    shared = (surprises.T * weights @ surprises - examples * identity) / (weights @ counts**2)
    values, vectors = np.linalg.eigh(shared)
    risks = whiten.T @ vectors * np.sqrt(np.maximum(values, 0))
    days = weights.sum() ** 2 / (weights @ weights)
    error = (risks @ risks.T + inverse * weights.sum() / examples) / days
    least_squares = inverse @ (weights @ products) / examples
    return np.linalg.solve(identity + error / _PRIOR_SD**2, least_squares), risks, inverse


def sample(past: Prices, spec: TrainingSpec, most: int, seed: int) -> tuple[np.ndarray, np.ndarray]:
    """Up to about `most` examples in time order, as rows of features and their labels."""
    rng, rows, labels = np.random.default_rng(seed), [], []
    share = most / max(np.isfinite(past.closes[-spec.memory :]).sum(), 1)
    for training_batch in training_batches(past, spec):
        day, asset = np.nonzero(training_batch.usable)
        kept = rng.random(len(day)) < share
        rows.append(training_batch.values[day[kept], :, asset[kept]])
        labels.append(training_batch.labels[day[kept], asset[kept]])
    return np.concatenate(rows), np.concatenate(labels)
