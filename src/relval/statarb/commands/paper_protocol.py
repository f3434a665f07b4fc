"""The paper's protocol, with each of its two leaks as a switch. Only ``replicate`` uses it.

It stands outside the walk-forward loop and the ledger, since they can't be made to leak.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from relval.data import forward_filled, simple_returns
from relval.settings import WorkerSettings
from relval.simulation.processes import with_random_signs
from relval.statarb.measures import held_returns, mean_across
from relval.statarb.rules.sides import PAPER_SIGNALS, sides_of
from relval.statarb.settings import ReplicateSettings
from relval.statarb.twins import linear
from relval.statarb.twins.autoencoder import fit_autoencoder
from relval.statarb.twins.fitting import linear_twin
from relval.statarb.twins.scaling import PRICE_DAYS, PriceScale, moves_from_start
from relval.statarb.twins.stacked import fit_stacked
from relval.statarb.twins.twin import Estimator, TwinEstimate

SCALINGS = ("block", "trailing")
TIMINGS = {"same day": 0, "next day": 1, "after the fill": 2}
"""The days from a signal to the return that it is credited with."""


class PaperMarket(NamedTuple):
    """(days, stocks) closes, and the (days,) returns of their index."""

    closes: np.ndarray
    market: np.ndarray

    def as_random_walks(self, seed: int) -> PaperMarket:
        """Return the same market `with_random_signs`, where nothing can be forecast."""
        returns = np.clip(np.nan_to_num(held_returns(self.closes)), -0.5, 0.5)
        flipped = with_random_signs(np.column_stack([returns, self.market]), seed)
        walks = 100 * np.cumprod(1 + flipped[:, :-1], axis=0)
        return PaperMarket(np.where(np.isnan(self.closes), np.nan, walks), flipped[:, -1])


class ExcessReturns(NamedTuple):
    """(days, targets) a rule's return less the index's, and its return when hedged with it."""

    less_index: np.ndarray
    hedged: np.ndarray


def block_scale(marks: np.ndarray) -> PriceScale:
    """The first leak: scale each block of days by its own mean and SD, which see its end."""
    mean, sd = np.empty((2, *marks.shape))
    for start in range(0, len(marks), PRICE_DAYS):
        rows = slice(start, start + PRICE_DAYS)
        mean[rows] = mean_across(marks[rows].T)
        sd[rows] = np.sqrt(mean_across((marks[rows] - mean[rows]).T ** 2))
    return PriceScale(marks, mean, sd)


@dataclass(frozen=True)
class PaperProtocol:
    """One fit on the rows before `split`, and a test of the `targets` columns on the rest."""

    twin: str
    split: int
    targets: np.ndarray
    settings: ReplicateSettings

    def estimate(self, world: PaperMarket, scaling: str) -> TwinEstimate:
        """The targets and their twins over the test rows."""
        marks = forward_filled(world.closes)
        blank = np.full((PRICE_DAYS, marks.shape[1]), np.nan)
        trailing = scaling == "trailing"
        scale = PriceScale.trailing(np.vstack([blank, marks])) if trailing else block_scale(marks)
        test = PriceScale(*(array[self.split - 1 :] for array in scale))
        fitted = self._fit(scale.scaled[: self.split])
        prices = test.restore(fitted.estimate(test.scaled))[:, self.targets]
        closes = np.ascontiguousarray(world.closes[:, self.targets])
        moves = moves_from_start(closes)[0].rows(self.split)
        return TwinEstimate(moves, closes[self.split :], simple_returns(prices)[1:], prices[1:])

    def excess(
        self, world: PaperMarket, estimate: TwinEstimate, rule: str, lag: int
    ) -> ExcessReturns:
        """Credit each signal with the return `lag` days on. The second leak is a `lag` of 0."""
        sides = np.roll(sides_of(PAPER_SIGNALS[rule](estimate)), lag, axis=0)
        sides[:lag] = 0
        sides[sides == 0] = np.nan
        returns = held_returns(world.closes[:, self.targets])[self.split :]
        index = world.market[self.split :, None]
        return ExcessReturns(sides * returns - index, sides * (returns - index))

    def _fit(self, scaled: np.ndarray) -> Estimator:
        settings = self.settings
        if self.twin == "stacked":
            workers = settings.only(WorkerSettings)
            return fit_stacked(scaled, self.targets, settings.seed, settings.epochs, workers)
        if self.twin == "autoencoder":
            return fit_autoencoder(scaled, settings.penalty, settings.seed)
        return linear_twin(self.twin, linear.spectrum(scaled), settings)
