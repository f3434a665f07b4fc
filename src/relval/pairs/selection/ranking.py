"""Testing one fold's candidates: pairs by Engle and Granger's method, and baskets by Johansen's."""

import functools
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from relval.data import Prices
from relval.pairs.selection.candidates import candidate_sets
from relval.pairs.selection.clusters import cluster_labels, correlations, standardised
from relval.pairs.selection.cointegration import centred_series, engle_granger, p_values, q_values
from relval.pairs.selection.johansen import Johansen
from relval.pairs.selection.window import FormationWindow
from relval.pairs.settings import SelectionSettings

_SMALLEST_LEG = 0.3  # of an equal share of a basket's value; below it a leg is a bystander


@dataclass(frozen=True, kw_only=True)
class Candidates:
    """The sets that were tested, with a row for each. A degenerate one has a p-value of NaN.

    Attributes
    ----------
    sets, weights : (sets, legs) places in the panel, and shares for one of the first.
    correlation : of the returns of the long legs with those of the short ones.
    cost : what they are ranked by, the lowest first.
    is_hedged : whether a set has a long and a short side that are correlated, and no bystander.
    retest : given other closes for the panel, the sets' p-values on those.
    neighbours : how many each asset was tried with, if the search was pruned.
    """

    sets: np.ndarray
    weights: np.ndarray
    correlation: np.ndarray
    p_value: np.ndarray
    half_life: np.ndarray
    cost: np.ndarray
    is_hedged: np.ndarray
    retest: Callable[[np.ndarray], np.ndarray]
    neighbours: int | None = None

    @functools.cached_property
    def q_value(self) -> np.ndarray:
        """The false-discovery rate at each set's p-value."""
        return false_discovery(self.p_value)


def pair_candidates(
    past: Prices, panel: FormationWindow, settings: SelectionSettings
) -> Candidates:
    """Test the pairs that are in one group and correlated enough."""
    scaled = standardised(panel.returns)
    correlation = correlations(scaled)
    if "sector" in past.tags:
        group = panel.sectors(past)
    else:
        group = cluster_labels(scaled, correlation, settings)
    is_near = (group[:, None] == group) & (correlation > settings.min_correlation)
    a, b = np.nonzero(np.triu(is_near, 1))
    tests = engle_granger(centred_series(panel.closes), a, b)
    cost = tests.statistic
    if settings.select != "cointegration":
        cost = (-correlation if settings.select == "correlation" else _distances(panel))[a, b]
    return Candidates(
        sets=np.column_stack([a, b]),
        weights=np.column_stack([np.ones(len(a)), -tests.hedge]),
        correlation=correlation[a, b],
        p_value=p_values(tests.statistic),
        half_life=tests.half_life,
        cost=cost,
        is_hedged=tests.hedge > 0,
        retest=lambda closes: p_values(engle_granger(centred_series(closes), a, b).statistic),
    )


def basket_candidates(
    past: Prices, panel: FormationWindow, settings: SelectionSettings
) -> Candidates:
    """Test sets within sectors. The tree isn't used: a basket's legs needn't be alike.

    The leg with the most value in Johansen's vector comes first, and is regressed on the others.
    """
    size, returns, prices = settings.legs, panel.returns, panel.closes.mean(axis=0)
    sets, neighbours = candidate_sets(returns, panel.sectors(past), size, settings.max_sets)
    johansen = Johansen.of(panel.closes)
    tests = johansen.test(sets)
    order = np.argsort(-np.abs(tests.weights * prices[sets]), axis=1, kind="stable")
    sets, usable = np.take_along_axis(sets, order, axis=1), ~np.isnan(tests.trace)

    weights = np.ones(sets.shape)
    moments = _blocks(np.cov(panel.closes, rowvar=False), sets[usable])
    weights[usable, 1:] = -np.linalg.solve(moments[:, 1:, 1:], moments[:, 1:, :1])[..., 0]
    values = weights * prices[sets]
    sides = np.stack([np.maximum(values, 0), np.maximum(-values, 0)], axis=1)
    between = sides @ _blocks(np.cov(returns, rowvar=False), sets) @ sides.mT
    with np.errstate(invalid="ignore"):  # some sets have no short side
        correlation = between[:, 0, 1] / np.sqrt(between[:, 0, 0] * between[:, 1, 1])
    is_balanced = np.abs(values).min(axis=1) >= _SMALLEST_LEG * np.abs(values).mean(axis=1)
    return Candidates(
        sets=sets,
        weights=weights,
        correlation=correlation,
        p_value=johansen.p_values(tests.trace, size),
        half_life=tests.half_life,
        cost=-(tests.trace if settings.select == "cointegration" else correlation),
        is_hedged=is_balanced & (correlation > settings.min_correlation),
        retest=lambda closes: johansen.p_values(Johansen.of(closes).test(sets).trace, size),
        neighbours=neighbours,
    )


def false_discovery(p_value: np.ndarray) -> np.ndarray:
    """Return the q-values of p-values that are in any order, and may be NaN."""
    q_value = np.full(len(p_value), np.nan)
    order = np.argsort(p_value)[: np.count_nonzero(~np.isnan(p_value))]
    q_value[order] = q_values(p_value[order])
    return q_value


def _blocks(matrix: np.ndarray, sets: np.ndarray) -> np.ndarray:
    """(sets, legs, legs) each set's own rows and columns."""
    return matrix[sets[:, :, None], sets[:, None, :]]


def _distances(panel: FormationWindow) -> np.ndarray:
    """The sums of squared differences between prices rebased to 1."""
    rebased = panel.closes / panel.closes[0]
    products = rebased.T @ rebased
    return products.diagonal()[:, None] + products.diagonal() - 2 * products
