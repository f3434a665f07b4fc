"""Forecasts of a spread's change: its features and labels, AR(1), and Ridge."""

from dataclasses import dataclass
from typing import Protocol

import numpy as np

from relval.data import is_known
from relval.kernels import kernel
from relval.pairs.models.hedges import MEMORY, SpreadSeries, spread_move
from relval.store import storable

FEATURES = ("z", "change_1", "change_5", "volatility", "b_return_5")
PENALTIES = (0.0, 0.1, 1.0, 10.0, 100.0, 1000.0)


class Forecaster(Protocol):
    """Anything that turns (days, features) into forecasts of the spread's change."""

    def predict(self, features: np.ndarray) -> np.ndarray:
        """One forecast for each row."""


@storable("pairs.linear")
@dataclass(frozen=True)
class LinearForecaster:
    """A linear forecast from the raw features."""

    intercept: float
    weights: np.ndarray

    def predict(self, features: np.ndarray) -> np.ndarray:
        """One forecast for each row."""
        return self.intercept + (features * self.weights).sum(axis=1)


def features(series: SpreadSeries) -> np.ndarray:
    """(days, 5): the z-score; 1- and 5-day changes; the SD of 20 daily changes; B's 5-day return.

    All of a day's changes are under that day's hedge. A day short of history has blanks.
    """
    return _features(series.closes, series.weights, series.z)


@kernel
def _features(closes: np.ndarray, weights: np.ndarray, z: np.ndarray) -> np.ndarray:
    found = np.empty((len(z), len(FEATURES)))
    for day in range(len(z)):
        today, squares, b_now, b_before = day + MEMORY, 0.0, 0.0, 0.0
        mean = spread_move(closes, weights, day, day, today) / MEMORY
        for row in range(day, today):
            squares += (spread_move(closes, weights, day, row, row + 1) - mean) ** 2
        for leg in range(1, closes.shape[1]):
            b_now += abs(weights[day, leg] * closes[today, leg])
            b_before += abs(weights[day, leg] * closes[today - 5, leg])
        found[day, 0] = z[day]
        found[day, 1] = spread_move(closes, weights, day, today - 1, today)
        found[day, 2] = spread_move(closes, weights, day, today - 5, today)
        found[day, 3] = np.sqrt(squares / (MEMORY - 1))
        found[day, 4] = b_now / b_before - 1 if b_before != 0 else 0.0  # 0 after a total loss
    return found


def labels(series: SpreadSeries, horizon: int, delay: int = 0) -> np.ndarray:
    """The spread's change over `horizon` days from `delay` days on; blank where not yet known."""
    closes, span = series.closes[MEMORY:], delay + horizon
    moves = np.full(closes.shape, np.nan)
    moves[:-span] = closes[span:] - closes[delay:-horizon]
    return (series.weights * moves).sum(axis=1)


def origins(start: int, stop: int, span: int) -> np.ndarray:
    """The days in ``start:stop`` that have features, and whose labels are known before `stop`."""
    days = np.arange(max(start, MEMORY), stop)
    return days[is_known(days + span, cutoff=stop - 1)]


def fit_ar1(
    series: SpreadSeries, stop: int, horizon: int, delay: int = 0
) -> tuple[LinearForecaster, float]:
    """Fit an AR(1) to the spread before day `stop`; return its forecast, and its coefficient."""
    z = series.z[:stop]
    phi, constant = np.polyfit(z[:-1], z[1:], 1)
    steps = phi ** np.arange(delay, delay + horizon)  # each day's change is phi times the last's
    scale = steps.sum() * series.sd[stop - 1]
    weights = np.zeros(len(FEATURES))
    weights[0] = scale * (phi - 1)
    return LinearForecaster(float(scale * constant), weights), float(phi)


def fit_ridge(x: np.ndarray, y: np.ndarray, penalties: tuple[float, ...]) -> list[LinearForecaster]:
    """Ridge on standardised features with a free intercept, for each penalty, from one SVD."""
    mean, sd = x.mean(axis=0), x.std(axis=0)
    sd = np.where(sd > 0, sd, 1)
    u, singular, v = np.linalg.svd((x - mean) / sd, full_matrices=False)
    used = singular > 1e-10 * singular[0]
    singular, v, along = singular[used], v[used], u[:, used].T @ (y - y.mean())
    weights = [(singular * along / (singular**2 + penalty)) @ v / sd for penalty in penalties]
    return [LinearForecaster(float(y.mean() - mean @ each), each) for each in weights]


def validated_ridge(
    x: np.ndarray, y: np.ndarray, train: np.ndarray, validation: np.ndarray
) -> tuple[LinearForecaster, float, list[float]]:
    """Fit on the `train` rows; return the best on `validation`, its penalty, and every MSE."""
    fits = fit_ridge(x[train], y[train], PENALTIES)
    mse = [float(np.mean((fit.predict(x[validation]) - y[validation]) ** 2)) for fit in fits]
    best = int(np.argmin(mse))
    return fits[best], PENALTIES[best], mse
