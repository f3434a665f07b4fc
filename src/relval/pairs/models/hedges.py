"""The spread ``A - constant - hedge * B``, with a frozen, rolling or Kalman hedge.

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
    """A pair over some days. `closes` is (MEMORY + days, 2); the others are (days,)."""

    closes: np.ndarray
    constant: np.ndarray
    hedge: np.ndarray
    sd: np.ndarray

    @property
    def spread(self) -> np.ndarray:
        """In money, for each share of A."""
        return self.closes[MEMORY:, 0] - self.constant - self.hedge * self.closes[MEMORY:, 1]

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
    recent : (days, 2) the latest closes of A and B.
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
        variance of `state_noise` times the spread's: half by its constant and half by its hedge.
        """
        constant, hedge, sd = least_squares(closes)
        design = np.column_stack([np.ones(len(closes)), closes[:, 1]])
        return cls(
            kind=settings.hedge,
            window=min(settings.hedge_window, len(closes)),
            line=np.array([constant, hedge, sd]),
            recent=np.full((MEMORY, 2), np.nan),
            covariance=sd**2 * np.linalg.inv(design.T @ design),
            drift=settings.state_noise * sd**2 / 2 / design.mean(axis=0) ** 2,
            noise=settings.observation_noise * sd**2,
        )

    def follow(
        self, closes: np.ndarray, traded: np.ndarray | None = None
    ) -> tuple[SpreadSeries, Self]:
        """Go through (days, 2) closes; `traded` marks the days when both had a price."""
        known, after = np.vstack([self.recent, closes]), self
        lines = np.tile(self.line, (len(closes), 1))
        if self.kind == "rolling":
            _roll(known, self.window, lines)
        elif self.kind == "kalman":
            traded = np.ones(len(closes), bool) if traded is None else traded
            after = replace(self, line=self.line.copy(), covariance=self.covariance.copy())
            _filter(
                np.array(closes),
                traded,
                after.line,
                after.covariance,
                self.drift.copy(),
                self.noise,
                lines,
            )
        keep = max(MEMORY, self.window if self.kind == "rolling" else 0)
        series = SpreadSeries(known[-len(closes) - MEMORY :], *lines.T)
        return series, replace(after, recent=known[-keep:].copy())


@kernel
def least_squares(closes: np.ndarray) -> tuple[float, float, float]:
    """The constant, slope and residual SD (ddof 1) of column 0 on column 1."""
    days = len(closes)
    mean_a = mean_b = cross = square = error = 0.0
    for a, b in closes:
        mean_a += a / days
        mean_b += b / days
    for a, b in closes:
        cross += (a - mean_a) * (b - mean_b)
        square += (b - mean_b) ** 2
    slope = cross / square
    for a, b in closes:
        error += (a - mean_a - slope * (b - mean_b)) ** 2
    return mean_a - slope * mean_b, slope, np.sqrt(error / (days - 1))


@kernel
def _roll(known: np.ndarray, window: int, lines: np.ndarray) -> None:
    """Give each of the last days the regression on the `window` days before it, if it has one."""
    for day in range(len(lines)):
        row = len(known) - len(lines) + day
        if row >= window:
            constant, hedge, sd = least_squares(known[row - window : row])
            if sd > 1e-8 * known[row, 0]:
                lines[day, 0], lines[day, 1], lines[day, 2] = constant, hedge, sd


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
    for day in range(len(closes)):
        a, b = closes[day]
        p[0, 0] += drift[0]
        p[1, 1] += drift[1]
        with_constant, with_hedge = p[0, 0] + p[0, 1] * b, p[0, 1] + p[1, 1] * b
        variance = with_constant + with_hedge * b + noise
        lines[day, 0], lines[day, 1], lines[day, 2] = line[0], line[1], np.sqrt(variance)
        if traded[day]:
            surprise = (a - line[0] - line[1] * b) / variance
            line[0] += with_constant * surprise
            line[1] += with_hedge * surprise
            p[0, 0] -= with_constant**2 / variance
            p[1, 1] -= with_hedge**2 / variance
            p[0, 1] = p[1, 0] = p[0, 1] - with_constant * with_hedge / variance
