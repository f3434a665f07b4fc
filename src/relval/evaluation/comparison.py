"""Tests of whether one model's losses are smaller than another's, allowing for overlap.

statsmodels has Diebold-Mariano with Bartlett's weights only, and nobody has Wilcoxon for
overlapping labels, so both are here, on one estimate of the long-run variance.
"""

import math
from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
import polars as pl
lazy from scipy.special import stdtr

from relval.evaluation.bootstrap import resampled_means

_MANY_HORIZONS = 45
"""With so many horizons in the sample, Harvey's ``days - 1`` degrees of freedom reject at most 6%
of true nulls. With fewer they reject up to 20%, since the long-run variance is itself uncertain."""


class Difference(NamedTuple):
    """A test of equal loss. The statistic is negative where the first model's loss is smaller.

    The statistic and the two-sided p-value are NaN where the losses are equal or too few.
    """

    mean: float
    standard_error: float = math.nan
    statistic: float = math.nan
    p_value: float = math.nan


def long_run_variance(values: np.ndarray, horizon: int) -> float:
    """The variance of a sum of overlapping values, per value.

    Equal weights on ``horizon - 1`` autocovariances are exact for labels that overlap by so much.
    They can give a negative sum, and Bartlett's weights then take their place.
    """
    centred, lags = values - values.mean(), np.arange(1, horizon)
    variance = centred @ centred / len(values)
    covariances = np.array([centred[lag:] @ centred[:-lag] for lag in lags]) / len(values)
    equal = variance + 2 * covariances.sum()
    return float(equal if equal > 0 else variance + 2 * (1 - lags / horizon) @ covariances)


def diebold_mariano(loss: np.ndarray, other: np.ndarray, *, horizon: int = 1) -> Difference:
    """Diebold and Mariano's (1995) test, with Harvey, Leybourne and Newbold's (1997) correction.

    In a sample of under 45 horizons, the p-value takes the degrees of freedom of a variance from
    ``2 * horizon - 1`` equally weighted autocovariances: ``days / (2 * horizon - 1) - 1``. With
    under one, it is NaN.

    Parameters
    ----------
    loss, other : (days,) the two models' losses.
    horizon : the days that each label spans.

    Examples
    --------
    >>> loss = np.array([2, 0, 2, 0, 2, 0, 2, 1.0]) ** 2
    >>> round(diebold_mariano(loss, np.ones(8), horizon=2).statistic, 6)
    4.311631
    """
    return _mean_test(_differences(loss, other), horizon)


def wilcoxon(loss: np.ndarray, other: np.ndarray, *, horizon: int = 1) -> Difference:
    """Wilcoxon's signed-rank test, in its normal form, with equal losses left out of the ranking.

    Where labels overlap, the signed ranks are dependent, and their mean is tested like
    Diebold and Mariano's. The result's mean is that of the signed ranks.
    """
    differences = _differences(loss, other)
    ranks = np.zeros(len(differences))
    moved = differences != 0
    ranks[moved] = pl.Series(np.abs(differences[moved])).rank().to_numpy()
    ranks *= np.sign(differences)
    if horizon > 1 or not moved.any():
        return _mean_test(ranks, horizon)
    z = float(ranks.sum() / np.sqrt(ranks @ ranks))
    error = float(np.sqrt(ranks @ ranks)) / len(ranks)
    return Difference(float(ranks.mean()), error, z, math.erfc(abs(z) / math.sqrt(2)))


def confidence_set(losses: Mapping[str, np.ndarray], *, size: float, seed: int) -> list[str]:
    """Hansen, Lunde and Nason's (2011) model confidence set: those not told apart from the best.

    While the largest t-ratio between two models is too large for its bootstrap distribution, the
    worse of the two is dropped. This is arch's ``MCS`` with its range statistic; importing that
    would take longer than most commands do.
    """
    table = np.column_stack(list(losses.values()))
    mean = table.mean(axis=0)
    noise = resampled_means(table, math.isqrt(len(table)), draws=4000, seed=seed) - mean
    gaps, chance = mean[:, None] - mean, noise[:, :, None] - noise[:, None]
    error = np.maximum(np.sqrt((chance**2).mean(axis=0)), 1e-12 * np.abs(mean).max() or 1)
    gaps, chance, kept = gaps / error, chance / error, np.ones(len(mean), bool)
    while (worst := gaps[np.ix_(kept, kept)].max(axis=1)).max() > 1e-2:
        if (chance[:, kept][:, :, kept].max(axis=(1, 2)) >= worst.max()).mean() >= size:
            break
        kept[np.flatnonzero(kept)[worst.argmax()]] = False
    return [name for name, stays in zip(losses, kept, strict=True) if stays]


def _differences(loss: np.ndarray, other: np.ndarray) -> np.ndarray:
    """Loss less other, with differences that are only rounding set to zero."""
    return np.where(np.isclose(loss, other, rtol=1e-12, atol=0), 0.0, loss - other)


def _mean_test(values: np.ndarray, horizon: int) -> Difference:
    days, mean = len(values), float(values.mean()) if len(values) else math.nan
    if days <= max(horizon, 2) or np.ptp(values) <= 1e-12 * abs(mean):
        return Difference(mean)
    correction = (days + 1 - 2 * horizon + horizon * (horizon - 1) / days) / days
    error = math.sqrt(long_run_variance(values, horizon) / days / correction)
    freedom = days - 1 if days >= _MANY_HORIZONS * horizon else days / (2 * horizon - 1) - 1
    p_value = 2 * stdtr(freedom, -abs(mean / error)) if freedom >= 1 else math.nan
    return Difference(mean, error, mean / error, float(p_value))
