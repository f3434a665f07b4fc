"""The record of what pairs did after they were chosen, and what is learned from it.

The constants were tuned on US stocks, A-shares and ETFs before 2012, on coins to 2021, and on
simulated markets.
"""

import math
from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np

from relval.pairs.models.entry_filter import DELAY
from relval.pairs.models.features import NAMES
from relval.store import storable

_PENALTY = 1.0  # Ridge's, for each row: the features overlap, and share their weight
_PRIOR = 200.0  # further rows that show nothing, for each bar of the horizon
_MOST_SDS = 5.0  # at which an outcome is clipped
DOUBTED, TRUSTED = 1.0, 2.0
"""The t-statistics of the paper book's gains at which trading starts, and reaches its full size."""


@storable("pairs.open_rows")
class OpenRows(NamedTuple):
    """Rows of features whose outcomes are not yet known.

    Attributes
    ----------
    features : (rows, features)
    legs, weights : (rows, legs) assets, and the shares whose gain is the outcome in SDs.
    bar : (rows,) when each was seen, counting from the first bar of the next step.
    """

    features: np.ndarray
    legs: np.ndarray
    weights: np.ndarray
    bar: np.ndarray


@storable("pairs.record")
@dataclass(frozen=True, kw_only=True)
class Record:
    """Sums over every row whose outcome is known, and over the bars of the paper book.

    Attributes
    ----------
    products : the cross-products of the features and, last, the outcome.
    gain, squares : of the paper book's profits by bar, after costs.
    bars : how many have passed since the sums last faded.
    marks : (horizon + 1, assets) the latest, from which the `open_rows` will be settled.
    """

    products: np.ndarray
    rows: float = 0.0
    gain: float = 0.0
    squares: float = 0.0
    bars: int = 0
    open_rows: OpenRows
    marks: np.ndarray

    @classmethod
    def empty(cls, assets: int, legs: int, horizon: int) -> Self:
        """Start a record with nothing in it."""
        size, places = len(NAMES), np.empty((0, legs), int)
        return cls(
            products=np.zeros((size + 1, size + 1)),
            open_rows=OpenRows(np.empty((0, size)), places, np.empty((0, legs)), places[:, 0]),
            marks=np.full((horizon + DELAY, assets), np.nan),
        )

    def adding(self, new: OpenRows | None, marks: np.ndarray, gains: np.ndarray) -> Self:
        """Take in some bars: their rows, their (bars, assets) marks and the paper book's gains.

        An outcome runs from the fill, and leaves out the market's move. A pair is seldom neutral in
        value, and the forecaster would otherwise spend itself on timing the market.
        """
        span, known = len(self.marks), np.vstack([self.marks, marks])
        rows = self.open_rows
        if new is not None:
            rows = OpenRows(*map(np.concatenate, zip(rows, new, strict=True)))
        is_due = rows.bar + span < len(marks)
        due, waiting = (OpenRows(*(each[mask] for each in rows)) for mask in (is_due, ~is_due))
        filled, later = known[DELAY : DELAY + len(marks)], known[span:]
        beyond_market = later - filled * (1 + _median_return(filled, later))
        outcome = (due.weights * beyond_market[due.bar[:, None] + span, due.legs]).sum(axis=1)
        table = np.column_stack([due.features, outcome.clip(-_MOST_SDS, _MOST_SDS)])
        return replace(
            self,
            products=self.products + table.T @ table,
            rows=self.rows + len(table),
            gain=self.gain + float(gains.sum()),
            squares=self.squares + float(gains @ gains),
            bars=self.bars + len(marks),
            open_rows=waiting._replace(bar=waiting.bar - len(marks)),
            marks=known[-span:].copy(),
        )

    def faded(self, half_life: float) -> Self:
        """Give less weight to all that is in it, for the bars since it last faded."""
        keep = 0.5 ** (self.bars / half_life)
        return replace(
            self,
            products=self.products * keep,
            rows=self.rows * keep,
            gain=self.gain * keep,
            squares=self.squares * keep**2,
            bars=0,
        )

    def coefficients(self) -> np.ndarray:
        """Return Ridge's forecast of the outcome, with no intercept, as a weight for each feature.

        The penalty on each row is only there to share out the weight, so its shrinkage is undone.
        """
        penalty = _PENALTY * self.rows + _PRIOR * (len(self.marks) - DELAY)
        moments = self.products[:-1, :-1] + penalty * np.eye(len(NAMES))
        return (1 + _PENALTY) * np.linalg.solve(moments, self.products[:-1, -1])

    @property
    def t_statistic(self) -> float:
        """Of the paper book's mean gain; 0 until it has traded."""
        return self.gain / math.sqrt(self.squares) if self.squares else 0.0

    @property
    def confidence(self) -> float:
        """The share of its size that a real trade gets."""
        return float(np.clip((self.t_statistic - DOUBTED) / (TRUSTED - DOUBTED), 0, 1))


def _median_return(before: np.ndarray, after: np.ndarray) -> np.ndarray:
    """(bars, 1) the median over the assets that moved, which leaves out those that have stopped."""
    with np.errstate(divide="ignore", invalid="ignore"):  # a delisting may leave nothing
        returns = after / before - 1
    moved = np.isfinite(returns) & (returns != 0)
    ordered, count = np.sort(np.where(moved, returns, np.inf)), moved.sum(axis=1, keepdims=True)
    low, high = (np.take_along_axis(ordered, at, axis=1) for at in ((count - 1) // 2, count // 2))
    return np.where(count > 0, (low + high) / 2, 0.0)
