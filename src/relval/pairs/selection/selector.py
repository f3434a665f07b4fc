"""Choosing one fold's pairs, from its past alone."""

from collections import Counter
from dataclasses import dataclass, field

import numpy as np

from relval.data import Prices
from relval.pairs.selection.clusters import cluster_labels, correlations, standardised
from relval.pairs.selection.cointegration import (
    CointegrationTests,
    centred_series,
    engle_granger,
    p_values,
    q_values,
)
from relval.pairs.selection.window import FormationWindow
from relval.pairs.settings import SelectionSettings
from relval.store import storable
from relval.walkforward import once_per_fold

LEVEL = 0.05


@storable("pairs.pick")
@dataclass(frozen=True)
class SelectedPair:
    """A chosen pair, by the places of its assets, and why it was chosen."""

    a: int
    b: int
    hedge: float
    correlation: float
    p_value: float
    q_value: float
    half_life: float


@storable("pairs.choice")
@dataclass(frozen=True, kw_only=True)
class PairSelection:
    """A fold's pairs, and the counts on the way to them.

    Attributes
    ----------
    candidates : the pairs tested: those in one group that are correlated enough.
    discoveries : how many of them have q under 0.05.
    by_chance : the same count with each day's returns given a random sign, which keeps correlation
        and changing volatility, and removes any reversion.
    left_out : assets and pairs, by reason.
    """

    picks: tuple[SelectedPair, ...] = ()
    universe: int = 0
    candidates: int = 0
    discoveries: int = 0
    by_chance: int = 0
    left_out: dict[str, int] = field(default_factory=dict)


@once_per_fold
def select_pairs(past: Prices, settings: SelectionSettings, seed: int) -> PairSelection:
    """Group the universe, test the candidates, and keep the best that pass every filter."""
    panel = FormationWindow.tradable(past, settings.min_traded).by_volatility()
    left_out = Counter({f"assets {why}": len(out) for why, out in panel.left_out.items()})
    if len(panel.columns) < 2:
        return PairSelection(universe=len(panel.columns), left_out=dict(left_out))
    returns = panel.returns
    scaled = standardised(returns)
    correlation = correlations(scaled)
    if "sector" in past.tags:
        group = panel.sectors(past)
    else:
        group = cluster_labels(scaled, correlation, settings)
    a, b = np.nonzero(
        np.triu((group[:, None] == group) & (correlation > settings.min_correlation), 1)
    )

    series = centred_series(panel.closes)
    tests = engle_granger(series, a, b)
    p_value, q_value = _significance(tests)
    eligible = (tests.hedge > 0) & ~np.isnan(p_value) & ~(tests.half_life < settings.min_half_life)
    left_out["degenerate pairs"] = int(np.isnan(p_value).sum())
    if settings.select == "cointegration":
        eligible &= (p_value < settings.max_p) & (q_value <= settings.max_q)
        eligible &= tests.half_life <= settings.max_half_life
        cost = tests.statistic
    else:
        cost = -correlation[a, b] if settings.select == "correlation" else _distances(panel)[a, b]

    picks: list[SelectedPair] = []
    uses = np.zeros(len(series), int)
    for pair in np.flatnonzero(eligible)[np.argsort(cost[eligible], kind="stable")]:
        i, j = a[pair], b[pair]
        if len(picks) == settings.max_pairs:
            break
        if max(uses[i], uses[j]) >= settings.max_per_stock:
            continue
        if _near_duplicates(returns[:, i], returns[:, j]):
            left_out["near-duplicate pairs"] += 1
        elif not _stable(series[i] - tests.hedge[pair] * series[j]):
            left_out["unstable pairs"] += 1
        else:
            uses[[i, j]] += 1
            figures = (
                tests.hedge[pair],
                correlation[i, j],
                p_value[pair],
                q_value[pair],
                tests.half_life[pair],
            )
            picks.append(
                SelectedPair(int(panel.columns[i]), int(panel.columns[j]), *map(float, figures))
            )

    _, flipped_q = _significance(engle_granger(centred_series(panel.sign_flipped(seed)), a, b))
    return PairSelection(
        picks=tuple(picks),
        universe=len(series),
        candidates=len(a),
        discoveries=int((q_value < LEVEL).sum()),
        by_chance=int((flipped_q < LEVEL).sum()),
        left_out=dict(+left_out),
    )


def _significance(tests: CointegrationTests) -> tuple[np.ndarray, np.ndarray]:
    p_value, q_value = p_values(tests.statistic), np.full(len(tests.statistic), np.nan)
    order = np.argsort(p_value)[: np.count_nonzero(~np.isnan(p_value))]
    q_value[order] = q_values(p_value[order])
    return p_value, q_value


def _distances(panel: FormationWindow) -> np.ndarray:
    """The sums of squared differences between prices rebased to 1."""
    rebased = panel.closes / panel.closes[0]
    products = rebased.T @ rebased
    return products.diagonal()[:, None] + products.diagonal() - 2 * products


def _near_duplicates(a: np.ndarray, b: np.ndarray) -> bool:
    """Whether two assets' returns agree, to 2% of a typical move, on a quarter of the days."""
    moved = (a != 0) | (b != 0)
    return bool(np.quantile(np.abs(a - b)[moved], 0.25) <= 0.02 * np.median(np.abs(a[moved])))


def _stable(spread: np.ndarray) -> bool:
    """Whether the window's halves have means within one SD, and SDs within a factor of two."""
    early, late = np.array_split(spread, 2)
    return bool(
        abs(early.mean() - late.mean()) < spread.std() and 0.5 < early.std() / late.std() < 2
    )
