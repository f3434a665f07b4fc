"""The spread ``A - constant - hedge * B``, with a frozen, rolling or Kalman hedge.

In a basket, B stands for all the legs but the first, and the hedge is a vector.
Each day's constant, hedge and SD come from earlier days or from the fit, so the day's own move
shows in full in its z-score.
"""

from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np

from relval.kernels import kernel
from relval.pairs.settings import HedgeSettings
from relval.store import storable

MEMORY = 20
"""The days before today that a forecast's features need."""


class SpreadSeries(NamedTuple):
    """A pair over some days.

    Attributes
    ----------
    closes : (MEMORY + days, legs)
    constant, sd : (days,)
    hedge : (days, legs - 1)
    """

    closes: np.ndarray
    constant: np.ndarray
    hedge: np.ndarray
    sd: np.ndarray

    @property
    def weights(self) -> np.ndarray:
        """(days, legs) the shares that go with one of A."""
        return np.concatenate([np.ones((len(self.hedge), 1)), -self.hedge], axis=1)

    @property
    def values(self) -> np.ndarray:
        """(days, legs) what those shares are worth."""
        return self.weights * self.closes[MEMORY:]

    @property
    def spread(self) -> np.ndarray:
        """In money, for each share of A."""
        closes = self.closes[MEMORY:]
        return closes[:, 0] - self.constant - (self.hedge * closes[:, 1:]).sum(axis=1)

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
        design, sd = np.column_stack([np.ones(len(closes)), closes[:, 1:]]), line[-1]
        return cls(
            kind=settings.hedge,
            window=min(settings.hedge_window, len(closes)),
            line=line,
            recent=np.full((MEMORY, legs), np.nan),
            covariance=sd**2 * np.linalg.inv(design.T @ design),
            drift=settings.state_noise * sd**2 / legs / design.mean(axis=0) ** 2,
            noise=settings.observation_noise * sd**2,
        )

    def follow(
        self, closes: np.ndarray, traded: np.ndarray | None = None
    ) -> tuple[SpreadSeries, Self]:
        """Go through (days, legs) closes; `traded` marks the days when all had a price."""
        known, after = np.ascontiguousarray(np.vstack([self.recent, closes])), self
        lines = np.tile(self.line, (len(closes), 1))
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
        series = SpreadSeries(
            known[-len(closes) - MEMORY :], lines[:, 0], lines[:, 1:-1], lines[:, -1]
        )
        return series, replace(after, recent=known[-keep:].copy())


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
