"""Avellaneda and Lee's (2010) rule: trade the s-score of a summed residual, and hedge it."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from relval.durations import TRADING_DAYS
from relval.statarb.rules.sides import RuleInputs, RuleOutput, equal_weights, tradable
from relval.statarb.settings import RunSettings
from relval.statarb.twins import linear
from relval.statarb.twins.twin import TwinEstimate
from relval.store import storable

DAYS = 60
_FEWEST_DAYS = 50
_FACTORS = 15
_SLOWEST = 2 / DAYS  # the speed, in reversions a bar
_FACTOR_BARS = TRADING_DAYS
_EQUAL_SHARES = 2.0  # in each open position; under half of the stocks are open at a time


def eigenportfolios(returns: np.ndarray) -> np.ndarray:
    """(stocks, factors) amounts, from the correlations of the latest `returns`."""
    known = np.isfinite(returns[-_FACTOR_BARS:])
    days, values = np.maximum(known.sum(axis=0), 1), np.nan_to_num(returns[-_FACTOR_BARS:])
    centred = (values - values.sum(axis=0) / days) * known
    sds = np.sqrt((centred**2).sum(axis=0) / days)
    inverse = np.divide(1, sds, out=np.zeros(len(sds)), where=(sds > 0) & (days >= _FEWEST_DAYS))
    basis = linear.spectrum(centred * inverse)
    return (basis.vectors[: basis.room(_FACTORS)] * inverse).T


def s_scores(residuals: np.ndarray, usable: np.ndarray) -> np.ndarray:
    """Each stock's s-score from (days, stocks) residuals; blank if it reverts too slowly.

    The residuals, less their mean, sum to ``X``, which so ends at 0. With ``X' = a + b X + e``, the
    speed is ``-log b``, the mean ``m = a / (1 - b)`` and the SD ``sd(e) / sqrt(1 - b^2)``. The
    score is ``-m / SD``, once ``m`` is centred across the stocks.
    """
    path = np.cumsum(residuals - residuals.mean(axis=0), axis=0)
    early, late = path[:-1].mean(axis=0), path[1:].mean(axis=0)
    x, y = path[:-1] - early, path[1:] - late
    xx, xy, yy = (np.einsum("ij,ij->j", *pair) for pair in ((x, x), (x, y), (y, y)))
    b = xy / np.where(usable & (xx > 1e-20), xx, np.nan)
    b[~((b > 0) & (b < np.exp(-_SLOWEST)))] = np.nan
    mean, sd = (late - b * early) / (1 - b), np.sqrt((yy - b * xy) / (len(x) - 2) / (1 - b**2))
    return -(mean - np.nansum(mean) / max(np.isfinite(mean).sum(), 1)) / sd


@storable("statarb.ou_state")
@dataclass(frozen=True)
class OuState:
    """The last `DAYS` of what the rule watches, and the side that it is on in each asset."""

    recent: np.ndarray
    sides: np.ndarray


@storable("statarb.ou_rule")
@dataclass(frozen=True)
class OuRule:
    """The rule. With `factors` it is the classic one, which regresses the last 60 days on them.
    Without, it takes the twin's residuals, and hedges with the stocks that the twin is made of."""

    entry: float
    exit_long: float
    exit_short: float
    factors: np.ndarray | None

    @classmethod
    def of(cls, settings: RunSettings, factors: np.ndarray | None) -> Self:
        """The rule at the settings' thresholds."""
        return cls(settings.entry, settings.exit_long, settings.exit_short, factors)

    def start(self, warm: TwinEstimate) -> OuState:
        """No positions, after these days."""
        return OuState(self._watched(warm)[-DAYS:].copy(), np.zeros(warm.closes.shape[1]))

    def step(self, state: OuState, block: RuleInputs) -> tuple[RuleOutput, OuState]:
        """Score each day, move between sides, and hedge those that can be held."""
        twin, universe = block.twin, block.twin.universe
        series = np.vstack([state.recent, self._watched(block.estimate)])
        known, values = np.isfinite(series[:, universe]), np.nan_to_num(series[:, universe])
        scores, sides = np.full(block.estimate.closes.shape, np.nan), state.sides
        positions, hedges = np.zeros(scores.shape), np.zeros(scores.shape)
        may_open, priced = tradable(block), np.isfinite(block.now.closes)
        shortable = block.now.tags.get("shortable", True)
        for day in range(len(scores)):
            rows = slice(day + 1, day + 1 + DAYS)
            residuals, betas = self._regressed(values[rows])
            scores[day, universe] = s_scores(residuals, known[rows].sum(axis=0) >= _FEWEST_DAYS)
            scores[day, ~may_open[day]] = np.nan
            sides = self._next_sides(sides, scores[day])
            positions[day] = np.where(priced[day] & (shortable | (sides > 0)), sides, 0.0)
            if self.factors is not None:
                hedges[day, universe] = self.factors @ (betas @ positions[day, universe])
        if self.factors is None:
            sds = block.estimate.moves.after[:, universe]
            amounts = twin.hedge.replica(np.nan_to_num(positions[:, universe] * sds))
            hedges[:, universe] = np.nan_to_num(amounts / sds)
        if block.constraints.long_only:
            weights = equal_weights(positions, block.constraints)
        else:
            size = min(_EQUAL_SHARES / max(len(twin.targets), 1), block.constraints.cap)
            weights = size * (positions - hedges)
        return RuleOutput(scores, weights), OuState(series[-DAYS:].copy(), sides)

    def _watched(self, estimate: TwinEstimate) -> np.ndarray:
        return estimate.residuals if self.factors is None else estimate.moves.returns

    def _regressed(self, window: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The window's residuals, and its (factors, stocks) betas."""
        if self.factors is None:
            return window, window[:0]
        returns = window @ self.factors
        returns -= returns.mean(axis=0)
        betas = np.linalg.pinv(returns.T @ returns, hermitian=True) @ returns.T @ window
        return window - returns @ betas, betas

    def _next_sides(self, sides: np.ndarray, s: np.ndarray) -> np.ndarray:
        """A position with no score closes."""
        long = (s < -self.entry) | ((sides > 0) & (s <= -self.exit_long))
        short = (s > self.entry) | ((sides < 0) & (s >= self.exit_short))
        return long.astype(float) - short
