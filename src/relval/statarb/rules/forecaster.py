"""One regression for each horizon, pooled over stocks and days, from features to later residuals.

Stocks are not independent evidence: on most days a feature pays or loses in all of them together.
So the regression also measures how much each feature's payoff varies by day. That sets how far its
coefficient is shrunk, and it becomes a risk factor in the portfolio.
"""

import itertools
import math
from collections.abc import Collection, Iterable
from typing import NamedTuple, Self

import numpy as np

from relval.data import Prices
from relval.statarb.rules.examples import TrainingBatch, TrainingSpec, training_batches
from relval.statarb.rules.features import FRESH, FilterState, is_from_closes
from relval.statarb.user_signals.panel import signal_names
from relval.walkforward import once_per_fold

# These were tuned on US and Chinese stocks before 2012.
_HALF_LIFE = 500.0  # of the weight on old days
_PRIOR_SDS = 0.00125 * 2 ** np.arange(0, 5.5, 0.5)  # that a coefficient may have, in daily SDs
_LENIENCE = 2.0  # widens the prior that the evidence gives, as costs shrink a forecast again
_LEAST_T = 2.0  # for a user's signal to count at all
_RIDGE = 1e-3


class Moments(NamedTuple):
    """Weighted means over the examples, which are all that a regression needs of them.

    Attributes
    ----------
    squares : (features, features) of ``x x'``.
    products : (features, 1 + horizons) of ``x y``, for the first day and then for each horizon.
    shared : (features, features) the covariance by day of ``x y`` that all stocks have in common.
    stocks, days : how many there are in effect.
    """

    names: tuple[str, ...]
    squares: np.ndarray
    products: np.ndarray
    shared: np.ndarray
    stocks: float
    days: float

    @classmethod
    def of(
        cls, batches: Iterable[TrainingBatch], horizons: Collection[float]
    ) -> tuple[Self, FilterState]:
        """Sum the batches, with old days fading. Also return the features' state after the last.

        A day's sum of ``x y`` over ``n`` stocks has covariance ``n E[x x'] + n^2 W``: the stocks'
        own noise, and ``W``, the part that they share.
        """
        daily, sums = [], 0.0
        for batch in batches:
            x, counts = batch.values, batch.usable.sum(axis=1)
            weights = 0.5 ** (batch.left / _HALF_LIFE) * (counts > 0)
            sums += sum(weight * (day @ day.T) for weight, day in zip(weights, x, strict=True))
            daily.append((counts, weights, batch.left, x @ batch.labels.astype(float).mT))
        counts, weights, left, products = map(np.concatenate, zip(*daily, strict=True))
        ridge = _RIDGE * np.eye(len(batch.names))
        if (examples := weights @ counts) == 0:
            nothing = np.zeros(products.shape[1:])
            return cls(batch.names, ridge, nothing, 0 * ridge, 1.0, 1.0), batch.memory
        squares, means = sums / examples + ridge, np.tensordot(weights, products, 1) / examples
        surprises = products[..., 0] - np.outer(counts, means[:, 0])
        shared = (surprises.T * weights @ surprises - examples * squares) / (weights @ counts**2)
        known = 1 - 0.5 ** np.divide.outer(left, list(horizons))  # of each label's weight
        means[:, 1:] /= (weights * counts) @ known / examples
        days = weights.sum() ** 2 / (weights @ weights)
        return cls(
            batch.names, squares, means, shared, examples / weights.sum(), days
        ), batch.memory

    def only(self, places: Iterable[int]) -> Self:
        """Return the moments of some of the features."""
        kept = list(places)
        both = np.ix_(kept, kept)
        return self._replace(
            names=tuple(self.names[place] for place in kept),
            squares=self.squares[both],
            products=self.products[kept],
            shared=self.shared[both],
        )


class PooledRegression(NamedTuple):
    """A fit.

    Attributes
    ----------
    coefficients : (features, 1 + horizons), for the first day and then for each horizon.
    risks : (features, factors) ``G``, where ``G G'`` is the covariance of the daily payoffs.
    inverse : the inverse of the features' second moments.
    errors : (features, features) the covariance of the least-squares coefficients.
    """

    names: tuple[str, ...]
    coefficients: np.ndarray
    risks: np.ndarray
    inverse: np.ndarray
    errors: np.ndarray

    def daily_sharpe(self, stocks: int) -> float:
        """What the best portfolio of so many stocks expects on its first day, before costs."""
        covariance = self.risks @ self.risks.T + self.inverse / max(stocks, 1)
        first = self.coefficients[:, 0]
        return math.sqrt(first @ np.linalg.solve(covariance, first))

    def excess_variances(self) -> np.ndarray:
        """(features,) how far a squared coefficient exceeds what chance gives, at any horizon."""
        largest = np.square(self.coefficients).max(axis=1)
        return np.maximum(largest - _LEAST_T**2 * np.diag(self.errors), 0)


def regress(
    past: Prices, spec: TrainingSpec, without: Collection[str] = ()
) -> tuple[PooledRegression, Moments, FilterState]:
    """Fit on a fold's past, `without` some signals. Also return all moments, and the state."""
    moments, memory = _moments(past, spec)
    stems = [name.removesuffix(FRESH) for name in moments.names]
    moments = moments.only(place for place, stem in enumerate(stems) if stem not in without)
    return shrunk(moments, signal_names(past)), moments, memory


@once_per_fold
def _moments(past: Prices, spec: TrainingSpec) -> tuple[Moments, FilterState]:
    return Moments.of(training_batches(past, spec), spec.horizons)


def least_squares(moments: Moments) -> PooledRegression:
    """Fit with no prior. The coefficients have covariance ``(G G' + inverse / stocks) / days``."""
    whiten = np.linalg.inv(np.linalg.cholesky(moments.squares))
    values, vectors = np.linalg.eigh(whiten @ moments.shared @ whiten.T)
    risks, inverse = (
        whiten.T @ vectors[:, values > 0] * np.sqrt(values[values > 0]),
        whiten.T @ whiten,
    )
    errors = (risks @ risks.T + inverse / moments.stocks) / moments.days
    return PooledRegression(moments.names, inverse @ moments.products, risks, inverse, errors)


def shrunk(moments: Moments, signals: Collection[str] = ()) -> PooledRegression:
    """Fit under normal priors about zero, whose widths come from the evidence.

    The features made from closes share one width, and those from the rest of the bar another. Each
    of a user's `signals` has its own, and is left out unless it stands clear of chance.
    """
    is_signal = np.array([name.removesuffix(FRESH) in signals for name in moments.names])
    built_in = np.flatnonzero(~is_signal)
    priors = least_squares(moments).excess_variances()
    for place in np.flatnonzero(is_signal):  # alone too, since two copies hide each other
        alone = least_squares(moments.only(np.append(built_in, place))).excess_variances()[-1]
        priors[place] = max(priors[place], alone)
    kept = np.flatnonzero(~is_signal | (priors > 0))
    fit, priors, is_signal = least_squares(moments.only(kept)), priors[kept], is_signal[kept]
    priors[~is_signal] = _LENIENCE**2 * _shared_priors(fit, np.flatnonzero(~is_signal))
    shrink = np.eye(len(priors)) + fit.errors / priors
    return fit._replace(coefficients=np.linalg.solve(shrink, fit.coefficients))


def _shared_priors(fit: PooledRegression, places: np.ndarray) -> np.ndarray:
    """The prior variances of some features: each pair of widths, weighted by its likelihood."""
    from_closes = [is_from_closes(fit.names[place]) for place in places]
    choices = (
        np.array([np.where(from_closes, *sds) for sds in itertools.product(_PRIOR_SDS, repeat=2)])
        ** 2
    )
    first = fit.coefficients[places, 0]
    covariances = fit.errors[np.ix_(places, places)] + choices[:, None] * np.eye(len(places))
    misfit = np.linalg.slogdet(covariances)[1] + np.linalg.solve(covariances, first) @ first
    return np.average(choices, axis=0, weights=np.exp((misfit.min() - misfit) / 2))
