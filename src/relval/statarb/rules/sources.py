"""Which signal each holding is due to, and so which one earned each bar's gain.

At the optimum a stock moves a share ``f`` of the way from its holding ``v`` to its aim,
``(a - B B'w) / d``. With ``f`` fixed that is linear in the gains ``a`` and in ``v``, so a portfolio
splits into one part for each source of gains, with that source's own hedges. What borrow, caps and
unfilled orders add belongs to no source.
"""

from typing import NamedTuple, Self

import numpy as np

from relval.statarb.rules.planning import Plan
from relval.store import storable


@storable("statarb.sources")
class SourceShares(NamedTuple):
    """The (sources, assets) shares `held` and `ordered` for each source, as of the `marks`."""

    names: tuple[str, ...]
    held: np.ndarray
    ordered: np.ndarray
    marks: np.ndarray

    @classmethod
    def of(cls, names: tuple[str, ...], assets: int, before: SourceShares | None) -> Self:
        """Start on these sources, keeping those of `before`."""
        if before is None:
            none = np.zeros((len(names), assets))
            return cls(names, none, none, np.full(assets, np.nan))
        new = tuple(name for name in names if name not in before.names)
        held, ordered = (np.pad(each, ((0, len(new)), (0, 0))) for each in before[1:3])
        return cls(before.names + new, held, ordered, before.marks)

    def after_fill(self, marks: np.ndarray, is_held: np.ndarray) -> tuple[Self, np.ndarray]:
        """Take the orders as filled. Also return each source's gain over the bar, in money."""
        moves = marks - self.marks
        gains = self.held @ np.where(np.isnan(moves), 0.0, moves)
        held = self.ordered * is_held
        return self._replace(held=held, ordered=held, marks=marks.copy()), gains

    def after_plan(self, plan: Plan, stocks: np.ndarray, gains: np.ndarray, equity: float) -> Self:
        """Split a plan's weights, given each source's (sources, stocks) part of its `gains`."""
        problem, worth = plan.problem, self.marks[stocks] / equity
        loadings, trades = problem.loadings, plan.weights - problem.held
        aims = (problem.gains - loadings @ (plan.weights @ loadings)) / problem.specific
        gaps = aims - problem.held
        shares = np.clip(np.divide(trades, gaps, out=np.zeros(len(gaps)), where=gaps != 0), 0, 1)
        slopes = shares / problem.specific
        unhedged = (1 - shares) * self.held[:, stocks] * worth + slopes * gains
        moving = np.flatnonzero(slopes)
        rooted = loadings[moving] * np.sqrt(slopes[moving, None])
        curvature = np.eye(loadings.shape[1]) + rooted.T @ rooted
        prices = np.linalg.solve(curvature, (unhedged @ loadings).T)
        ordered = self.held.copy()
        ordered[:, stocks] = (unhedged - slopes * (loadings @ prices).T) / worth
        return self._replace(ordered=ordered)
