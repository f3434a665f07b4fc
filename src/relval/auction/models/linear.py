"""Two small regressions: the target on a few terms, and its size on a few others."""

import math
import warnings
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import pairwise
from typing import Self

import numpy as np

from relval.auction.day import TICKS, ByStock
from relval.store import storable

_TAIL = 0.01
_QUANTILE_ROWS = 100_000
_ROUNDS = 8
_SMOOTHING = 0.1
_WIDEST = math.log(6)


@storable("auction.Scaler")
@dataclass(frozen=True, eq=False)
class Scaler:
    """Tames columns: a wild price is clipped, so that it can't steer a fit, and a blank becomes 0.

    Attributes
    ----------
    low, high : (columns, 1) the 1st and 99th percentiles.
    centre, unit : (columns, 1) what is then subtracted, and divided by.
    """

    low: np.ndarray
    high: np.ndarray
    centre: np.ndarray
    unit: np.ndarray

    @classmethod
    def of(cls, features: np.ndarray, *, centred: bool) -> Self:
        """Fit on (columns, rows), to a root mean square of 1. A blank column is held at zero."""
        sample = features[:, :: math.ceil(features.shape[1] / _QUANTILE_ROWS)].astype(float)
        with warnings.catch_warnings(action="ignore", category=RuntimeWarning):
            low, high = np.nanquantile(sample, [_TAIL, 1 - _TAIL], axis=1, keepdims=True)
            sample = sample.clip(low, high)
            centre = np.nanmean(sample, axis=1, keepdims=True) * centred
            unit = np.sqrt(np.nanmean((sample - centre) ** 2, axis=1, keepdims=True))
        varies = unit > 1e-9 * np.abs(centre)
        return cls(low, high, centre, np.where(varies, unit, np.inf))

    def apply(self, features: np.ndarray) -> np.ndarray:
        """The tamed columns, in float64."""
        tamed = (np.minimum(np.maximum(features, self.low), self.high) - self.centre) / self.unit
        tamed[np.isnan(tamed)] = 0
        return tamed


@storable("auction.Line")
@dataclass(frozen=True, eq=False)
class MedianRegression:
    """Slopes on a few terms, for the least absolute error. There is no intercept.

    Attributes
    ----------
    slopes : (terms,) those of a typical stock, and of any that the fit didn't see.
    own : (terms, stocks) how each stock's differ from them.
    """

    scaler: Scaler
    slopes: np.ndarray
    own: ByStock

    @classmethod
    def fit(
        cls, terms: np.ndarray, stocks: np.ndarray, targets: np.ndarray, *, pooling: float = 0
    ) -> Self:
        """Fit on (terms, rows) by iteratively reweighted least squares.

        The first round is least squares. Each later one weights a row by one over its last absolute
        error. Errors under a tenth of the mean absolute target count as that much, which makes the
        loss Huber's near zero.

        With `pooling`, each stock has slopes of its own, drawn towards the typical ones by a
        prior P that is worth so many average rows. With a stock's normal equations G b = m, they
        are (G + P)⁻¹(m + P μ), and μ solves Σ (G + P)⁻¹(m - G μ) = 0.
        """
        scaler = Scaler.of(terms, centred=False)
        pools = stocks if pooling else np.zeros_like(stocks)
        order = np.argsort(pools, kind="stable")
        x, y = scaler.apply(terms[:, order]), targets[order]
        ids, starts = np.unique(pools[order], return_index=True)
        parts = [slice(*ends) for ends in pairwise([*starts, len(y)])]
        floor = max(_SMOOTHING * np.abs(y).mean(), 1e-12)
        weighted = x
        for _ in range(_ROUNDS):
            grams = np.array([weighted[:, rows] @ x[:, rows].T for rows in parts])
            moments = np.array([weighted[:, rows] @ y[rows] for rows in parts])[..., None]
            prior = (pooling or 1) * grams.sum(axis=0) / len(y)
            inverses = np.linalg.pinv(grams + prior, hermitian=True)
            typical = np.linalg.lstsq((inverses @ grams).sum(0), (inverses @ moments).sum(0))[0]
            slopes = (inverses @ (moments + prior @ typical))[..., 0]
            fitted = np.concatenate([b @ x[:, rows] for b, rows in zip(slopes, parts, strict=True)])
            weighted = x / np.maximum(np.abs(y - fitted), floor)
        kept = slice(None if pooling else 0)
        return cls(scaler, typical[:, 0], ByStock(ids[kept], (slopes.T - typical)[:, kept]))

    def predict(self, terms: np.ndarray, stocks: np.ndarray) -> np.ndarray:
        """Forecasts for (terms, rows)."""
        slopes = self.slopes[:, None] + np.nan_to_num(self.own.of(stocks))
        return _total(slopes * self.scaler.apply(terms), len(stocks))


@storable("auction.Size")
@dataclass(frozen=True, eq=False)
class ScaleModel:
    """The expected absolute target over its mean: ``exp(pattern[tick] + slopes · terms)``.

    The first of the terms is the tick's number.
    """

    scaler: Scaler
    pattern: np.ndarray
    slopes: np.ndarray

    @classmethod
    def fit(cls, terms: np.ndarray, targets: np.ndarray) -> Self:
        """A gamma regression with a log link, by Fisher scoring, with a prior worth one row."""
        scaler = Scaler.of(terms[1:], centred=True)
        x = np.vstack([terms[0] == np.arange(TICKS)[:, None], scaler.apply(terms[1:])])
        sizes = np.abs(targets) / max(np.abs(targets).mean(), 1e-12)
        solver = np.linalg.inv(x @ x.T + np.eye(len(x)))
        log = np.zeros(len(sizes))
        for _ in range(_ROUNDS):
            fit = solver @ (x @ (log + sizes / np.exp(log) - 1))
            log = (fit @ x).clip(-_WIDEST, _WIDEST)
        return cls(scaler, fit[:TICKS], fit[TICKS:])

    def predict(self, terms: np.ndarray) -> np.ndarray:
        """Sizes for (terms, rows), between a sixth and six."""
        parts = self.slopes[:, None] * self.scaler.apply(terms[1:])
        log = self.pattern[terms[0].astype(int)] + _total(parts, terms.shape[1])
        return np.exp(log.clip(-_WIDEST, _WIDEST))


def _total(parts: Iterable[np.ndarray], rows: int) -> np.ndarray:
    """Add term by term. BLAS would round one tick's rows differently from a day's."""
    return sum(parts, np.zeros(rows))
