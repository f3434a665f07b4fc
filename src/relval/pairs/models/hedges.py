"""The spread ``A - constant - hedge * B``, with a frozen, rolling or Kalman hedge.

In a basket, B stands for all the legs but the first, and the hedge is a vector.
Each day's constant, hedge and SD come from earlier days or from the fit, so the day's own move
shows in full in its z-score.
"""

from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np

from relval.kernels import inline_kernel, kernel
from relval.pairs.settings import HedgeSettings
from relval.store import storable

MEMORY = 20
"""The days before today that a forecast's features need."""


class SpreadSeries(NamedTuple):
    """A pair over some days.

    Attributes
    ----------
    closes : (MEMORY + days, legs)
    weights : (days, legs) the shares that go with one of A.
    spread, sd : (days,) in money, for each share of A.
    """

    closes: np.ndarray
    weights: np.ndarray
    spread: np.ndarray
    sd: np.ndarray

    @property
    def hedge(self) -> np.ndarray:
        """(days, legs - 1) the shares of the other legs that are set against one of A."""
        return -self.weights[:, 1:]

    @property
    def values(self) -> np.ndarray:
        """(days, legs) what the `weights` are worth."""
        return self.weights * self.closes[MEMORY:]

    @property
    def z(self) -> np.ndarray:
        """The spread in SDs."""
        return self.spread / self.sd


@storable("pairs.hedge")
@dataclass(frozen=True, kw_only=True)
class Hedge:
    """A hedge and all that it needs to go on.

    Attributes
    ----------
    line : the constant, the hedge and the spread's SD: as fitted, or as last filtered.
    recent : (days, legs) the latest closes.
    covariance, drift, noise : the Kalman filter's, for the constant and the hedge.
    """

    kind: str
    window: int
    line: np.ndarray
    recent: np.ndarray
    covariance: np.ndarray
    drift: np.ndarray
    noise: float

    @classmethod
    def start(cls, closes: np.ndarray, settings: HedgeSettings) -> Self:
        """Regress A on a constant and B. The hedge stands before the first of these closes.

        The Kalman state is a random walk. In a day the line moves, at B's mean price, with a
        variance of `state_noise` times the spread's: in equal parts by each coefficient.
        """
        line, legs = least_squares(np.array(closes, order="C")), closes.shape[1]
        variance, covariance, drift = line[-1] ** 2, np.empty((0, 0)), np.empty(0)
        if settings.hedge == "kalman":
            design = np.column_stack([np.ones(len(closes)), closes[:, 1:]])
            covariance = variance * np.linalg.inv(design.T @ design)
            drift = settings.state_noise * variance / legs / design.mean(axis=0) ** 2
        return cls(
            kind=settings.hedge,
            window=min(settings.hedge_window, len(closes)),
            line=line,
            recent=np.full((MEMORY, legs), np.nan),
            covariance=covariance,
            drift=drift,
            noise=settings.observation_noise * variance,
        )

    def follow(
        self, closes: np.ndarray, traded: np.ndarray | None = None
    ) -> tuple[SpreadSeries, Self]:
        """Go through (days, legs) closes; `traded` marks the days when all had a price."""
        known, after = np.ascontiguousarray(np.concatenate([self.recent, closes])), self
        lines = self.line[None].repeat(len(closes), axis=0)
        if self.kind == "rolling":
            _roll(known, self.window, lines)
        elif self.kind == "kalman":
            traded = np.ones(len(closes), bool) if traded is None else traded
            after = replace(self, line=self.line.copy(), covariance=self.covariance.copy())
            _filter(
                np.array(closes, order="C"),
                traded,
                after.line,
                after.covariance,
                self.drift.copy(),
                self.noise,
                lines,
            )
        keep = max(MEMORY, self.window if self.kind == "rolling" else 0)
        shown = known[-len(closes) - MEMORY :]
        series = SpreadSeries(shown, *_weights_and_spread(shown[MEMORY:], lines), lines[:, -1])
        return series, replace(after, recent=known[-keep:].copy())


@kernel
def _weights_and_spread(closes: np.ndarray, lines: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Apply each day's line to its closes."""
    weights, spread = np.ones(closes.shape), np.empty(len(closes))
    for day in range(len(closes)):
        hedged = 0.0
        for leg in range(1, closes.shape[1]):
            weights[day, leg] = -lines[day, leg]
            hedged += lines[day, leg] * closes[day, leg]
        spread[day] = closes[day, 0] - lines[day, 0] - hedged
    return weights, spread


@inline_kernel
def spread_move(closes: np.ndarray, weights: np.ndarray, day: int, start: int, stop: int) -> float:
    """The gain on a `day`'s weights between two rows of `closes`."""
    gain = 0.0
    for leg in range(closes.shape[1]):
        gain += weights[day, leg] * (closes[stop, leg] - closes[start, leg])
    return gain


@kernel
def least_squares(closes: np.ndarray) -> np.ndarray:
    """Regress column 0 on the others; return the constant, slopes and residual SD (ddof 1).

    They are not finite where the other columns are constant or collinear.
    """
    days, legs = closes.shape
    means, products, line = np.zeros(legs), np.empty((legs, legs)), np.empty(legs + 1)
    for i in range(legs):
        means[i] = closes[:, i].sum() / days
        for j in range(i + 1):
            total = 0.0
            for day in range(days):
                total += (closes[day, i] - means[i]) * (closes[day, j] - means[j])
            products[i, j] = products[j, i] = total
    for pivot in range(1, legs):  # Gauss and Jordan's elimination, on the normal equations
        for i in range(1, legs):
            if i != pivot:
                ratio = products[i, pivot] / products[pivot, pivot]
                for j in range(legs):
                    products[i, j] -= ratio * products[pivot, j]
    line[0], error = means[0], 0.0
    for i in range(1, legs):
        line[i] = products[i, 0] / products[i, i]
        line[0] -= line[i] * means[i]
    for day in range(days):
        residual = closes[day, 0] - means[0]
        for i in range(1, legs):
            residual -= line[i] * (closes[day, i] - means[i])
        error += residual**2
    line[legs] = np.sqrt(error / (days - 1))
    return line


@kernel
def _roll(known: np.ndarray, window: int, lines: np.ndarray) -> None:
    """Give each of the last days the regression on the `window` days before it, if it has one."""
    for day in range(len(lines)):
        row = len(known) - len(lines) + day
        if row >= window:
            line = least_squares(known[row - window : row])
            if 1e-8 * known[row, 0] < line[-1] < np.inf:
                for i in range(len(line)):
                    lines[day, i] = line[i]


@kernel
def _filter(
    closes: np.ndarray,
    traded: np.ndarray,
    line: np.ndarray,
    p: np.ndarray,
    drift: np.ndarray,
    noise: float,
    lines: np.ndarray,
) -> None:
    """Kalman's filter for ``A = constant + hedge * B + noise``; `line` and `p` move with it."""
    legs = closes.shape[1]
    design, with_line = np.ones(legs), np.empty(legs)
    for day in range(len(closes)):
        error, variance = closes[day, 0], noise
        for i in range(legs):
            p[i, i] += drift[i]
            design[i], lines[day, i] = closes[day, i] if i else 1.0, line[i]
        for i in range(legs):
            with_line[i] = 0.0
            for j in range(legs):
                with_line[i] += p[i, j] * design[j]
            variance += with_line[i] * design[i]
            error -= line[i] * design[i]
        lines[day, legs] = np.sqrt(variance)
        if traded[day]:
            for i in range(legs):
                line[i] += with_line[i] * error / variance
                for j in range(legs):
                    p[i, j] -= with_line[i] * with_line[j] / variance
