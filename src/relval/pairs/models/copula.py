"""``copula``: trade on how unlikely each side's returns have been, given the other's.

A copula is fitted to the ranks of the past returns of A and of its hedge. Each new bar gives the
chance of a lower return for A, given the hedge's, and the reverse. Those chances, less a half, add
up to two mispricing indices, which start at zero when the pair is chosen. The score is the smaller
of them where they point to the same trade, and zero where they don't.
"""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
lazy import pyvinecopulib

from relval.pairs.models.hedges import MEMORY, SpreadSeries
from relval.pairs.models.trader import PairTrader, Reading
from relval.store import storable
from relval.trading import Market

FAMILIES = ("gaussian", "student", "clayton", "gumbel", "frank")


@storable("pairs.copula")
@dataclass(frozen=True, kw_only=True)
class CopulaSignal:
    """A fitted copula, and the mispricing so far.

    Attributes
    ----------
    family, rotation, parameters : pyvinecopulib's.
    margins : (days, 2) the past returns of A and of its hedge, each sorted.
    indices : (2,) their mispricing indices.
    """

    family: str
    rotation: int
    parameters: np.ndarray
    margins: np.ndarray
    indices: np.ndarray

    @classmethod
    def fit(cls, series: SpreadSeries) -> Self:
        """Choose among the `FAMILIES` and their rotations by AIC, with Kendall's tau matched."""
        returns = _side_returns(series)[1:]
        margins = np.sort(returns, axis=0)
        controls = pyvinecopulib.FitControlsBicop(
            family_set=[getattr(pyvinecopulib.BicopFamily, name) for name in FAMILIES],
            parametric_method="itau",
            selection_criterion="aic",
        )
        best = pyvinecopulib.Bicop.from_data(_uniform(returns, margins), controls)
        return cls(
            family=best.family.name,
            rotation=best.rotation,
            parameters=np.array(best.parameters),
            margins=margins,
            indices=np.zeros(2),
        )

    def read(
        self, series: SpreadSeries, market: Market, trader: PairTrader
    ) -> tuple[Reading, Self]:
        """Add each bar's mispricing. One on which neither side moved adds none."""
        copula = pyvinecopulib.Bicop.from_family(
            getattr(pyvinecopulib.BicopFamily, self.family),
            self.rotation,
            np.array(self.parameters, order="F"),
        )
        returns = _side_returns(series)
        ranks = _uniform(returns, self.margins)
        steps = np.column_stack([copula.hfunc2(ranks), copula.hfunc1(ranks)]) - 0.5
        steps[~returns.any(axis=1)] = 0.0
        indices = np.vstack([self.indices, steps]).cumsum(axis=0)[1:]
        first, second = indices.T
        score = np.where(first * second < 0, np.sign(first) * np.abs(indices).min(axis=1), 0.0)
        return Reading(score, np.ones(len(score))), replace(self, indices=indices[-1].copy())


@np.errstate(divide="ignore", invalid="ignore")  # a delisting may leave nothing
def _side_returns(series: SpreadSeries) -> np.ndarray:
    """(days, 2) the returns of A, and of its hedge on the hedge's gross value."""
    before, hedge = series.closes[MEMORY - 1 : -1], series.hedge
    moves = series.closes[MEMORY:] - before
    hedged = (hedge * moves[:, 1:]).sum(axis=1) / (np.abs(hedge) * before[:, 1:]).sum(axis=1)
    return np.column_stack([moves[:, 0] / before[:, 0], hedged])


def _uniform(returns: np.ndarray, margins: np.ndarray) -> np.ndarray:
    """Each return's place in its margin, strictly between 0 and 1. Ties share their mean place."""
    places = [
        np.searchsorted(past, new, "left") + np.searchsorted(past, new, "right") + 1
        for past, new in zip(margins.T, returns.T, strict=True)
    ]
    return np.array(places).T / (2 * len(margins) + 2)
