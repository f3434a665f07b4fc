"""The index that targets are measured against: finding its weights, and taking it out."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl

from relval.auction import kernels
from relval.auction.day import BP, HORIZON, ByStock, Day
from relval.auction.history import days_with_targets
from relval.errors import DataError

WHOLE = 0.9
"""The share of the index that counts as the whole of it."""

_MOST_MISFIT = 0.05
_MOST_SHORT = 0.05


@dataclass(frozen=True, kw_only=True)
class WeightFit:
    """An estimate of the index weights, or why there is none.

    Attributes
    ----------
    weights : they sum to 1. None where the rows can't identify them; `problem` then says why.
    ticks : how many ticks were used.
    misfit : the root mean square of the weighted targets, over what it would be if the stocks'
        targets were unrelated. It is near 0 for the whole index, and near 1 for a small part.
    residual : that root mean square, in basis points.
    standard_error : of each weight; blank where no degree of freedom is left.
    """

    method: str
    stocks: int
    ticks: int
    weights: ByStock | None = None
    problem: str = ""
    misfit: float = math.nan
    residual: float = math.nan
    standard_error: np.ndarray | None = None

    def record(self) -> dict[str, Any]:
        """The quality of the fit, as JSON values."""
        names = ("method", "stocks", "ticks", "misfit", "residual", "problem")
        return {name: getattr(self, name) for name in names}

    def table(self) -> pl.DataFrame:
        """``stock_id`` and ``weight``, or an error that says why there are none."""
        if self.weights is None:
            raise DataError(f"{self.statement()} Give more days that have every stock.")
        return weight_table(self.weights)

    def statement(self) -> str:
        """The quality of the fit, or the problem, in a sentence."""
        if self.weights is None:
            return f"The index weights can't be identified: {self.problem}."
        assert self.standard_error is not None
        worst = self.standard_error.max()
        doubt = (
            "There are no more ticks than stocks, so these weights are one solution among many."
            if math.isnan(worst)
            else f"The largest standard error of a weight is {worst:.1g}."
        )
        return (
            f"The weights of {self.stocks:,} stocks come from {self.ticks:,} ticks, where the "
            f"weighted targets miss zero by {self.residual:.2g} bp (R² {1 - self.misfit**2:.6f}). "
            f"{doubt}"
        )


def estimate(days: Sequence[Day], method: str = "null") -> WeightFit:
    """Estimate the weights from days with targets.

    ``"null"``: the weighted targets sum to zero at every tick, so the weights are the null vector
    of the (ticks, stocks) matrix of targets, scaled to sum to 1. ``"regression"``: the index's
    return, which is a stock's return less its target, on the stocks' returns.
    """
    days = days_with_targets(days)
    if not days:
        return WeightFit(method=method, stocks=0, ticks=0, problem="the rows have no targets")
    stocks = np.unique(np.concatenate([_traded(day) for day in days]))
    usable = _usable_ticks(days, len(stocks))
    gram, ticks = _gram(_targets(day, stocks)[rows] for day, rows in usable)
    facts: dict[str, Any] = {"method": method, "stocks": len(stocks), "ticks": ticks}
    if ticks <= len(stocks) or not gram.diagonal().all():
        return WeightFit(
            **facts,
            problem=f"{len(stocks):,} stocks need more than {len(stocks):,} ticks at which nearly "
            f"all of them have targets, and each stock at some of them; there are {ticks:,}",
        )
    weight, error = _null_vector(gram, ticks)
    if problem := _problem(weight, gram, ticks):
        return WeightFit(**facts, problem=problem, misfit=_misfit(weight, gram))
    if method == "regression":
        weight, error, facts["ticks"] = _regression(days, stocks)
    return WeightFit(
        **facts,
        weights=ByStock(stocks, weight),
        misfit=_misfit(weight, gram),
        residual=math.sqrt(max(weight @ gram @ weight, 0) / ticks),
        standard_error=error,
    )


def weight_table(weights: ByStock) -> pl.DataFrame:
    """Weights as ``stock_id`` and ``weight``."""
    return pl.DataFrame({"stock_id": weights.stock_id, "weight": weights.values})


def neutralised(forecasts: np.ndarray, stocks: np.ndarray, weights: ByStock) -> np.ndarray:
    """Take the weighted mean off each tick's forecasts, where the whole index has one.

    `forecasts` is (ticks, stocks), and blank where there is no row. Targets have a weighted mean
    of zero over the index, but not over a part of it, so other ticks are left as they are.
    """
    weight = weights.of(stocks)
    held = np.where(np.isnan(forecasts) | np.isnan(weight), 0, weight).sum(axis=1, keepdims=True)
    whole = held >= WHOLE * weights.values.sum()
    return forecasts - np.where(whole, kernels.weighted_mean(forecasts, weight), 0)


def _traded(day: Day) -> np.ndarray:
    assert day.target is not None
    return day.stock_id[~np.isnan(day.target).all(axis=0)]


def _targets(day: Day, stocks: np.ndarray) -> np.ndarray:
    """(ticks, stocks), with zero for a stock that is absent: the index renormalises without it."""
    assert day.target is not None
    return np.nan_to_num(ByStock(day.stock_id, day.target).of(stocks))


def _usable_ticks(days: Sequence[Day], stocks: int) -> list[tuple[Day, np.ndarray]]:
    """The ticks with every stock, if there are enough; otherwise those with nearly all.

    In real rows the sum is 60 times further from zero when a few stocks are missing.
    """
    counts = np.array([(~np.isnan(day["target"])).sum(axis=1) for day in days])
    enough = (counts == stocks).sum() > stocks
    return list(zip(days, counts >= (stocks if enough else WHOLE * counts.max()), strict=True))


def _gram(blocks: Iterable[np.ndarray]) -> tuple[np.ndarray, int]:
    """X'X and the count of rows, for an X that comes in blocks."""
    gram: Any = 0
    rows = 0
    for block in blocks:
        gram, rows = gram + block.T @ block, rows + len(block)
    return gram, rows


def _null_vector(gram: np.ndarray, ticks: int) -> tuple[np.ndarray, np.ndarray]:
    """The eigenvector of the smallest eigenvalue, and its standard errors to first order."""
    values, vectors = np.linalg.eigh(gram)
    with np.errstate(all="ignore"):
        weight = vectors[:, 0] / vectors[:, 0].sum()
        variance = max(weight @ gram @ weight, 0) / (ticks - len(gram) + 1)
        others = vectors[:, 1:] - np.outer(weight, vectors[:, 1:].sum(axis=0))
        return weight, np.sqrt(variance * (others**2 / values[1:]).sum(axis=1))


def _misfit(weight: np.ndarray, gram: np.ndarray) -> float:
    return math.sqrt(max(weight @ gram @ weight, 0) / (weight**2 @ gram.diagonal()))


def _problem(weight: np.ndarray, gram: np.ndarray, ticks: int) -> str:
    """Why a null vector is not the index. It allows for the flattery of few spare ticks."""
    misfit = _misfit(weight, gram) * math.sqrt(ticks / (ticks - len(gram) + 1))
    if misfit < _MOST_MISFIT and -weight[weight < 0].sum() < _MOST_SHORT:
        return ""
    return (
        f"no positive weights on these {len(gram):,} stocks bring their targets to zero, "
        "so they are only a part of the index"
    )


def _regression(days: Sequence[Day], stocks: np.ndarray) -> tuple[np.ndarray, np.ndarray, int]:
    """The weights, their standard errors, and the ticks used. The index has no intercept."""

    def block(day: Day, rows: np.ndarray) -> np.ndarray:
        returns = day.ret(day.wap, HORIZON)[HORIZON:] * BP
        implied = returns - day["target"][:-HORIZON]
        index = kernels.weighted_mean(implied, np.ones(len(day.stock_id)))
        table = np.hstack([np.nan_to_num(ByStock(day.stock_id, returns).of(stocks)), index])
        return table[rows[:-HORIZON] & ~np.isnan(index[:, 0])]

    gram, ticks = _gram(block(day, rows) for day, rows in _usable_ticks(days, len(stocks)))
    inverse = np.linalg.pinv(gram[:-1, :-1], hermitian=True)
    weight = inverse @ gram[:-1, -1]
    spare = ticks - len(stocks)
    variance = max(gram[-1, -1] - weight @ gram[:-1, -1], 0) / spare if spare > 0 else math.nan
    return weight / weight.sum(), np.sqrt(variance * inverse.diagonal()), ticks
