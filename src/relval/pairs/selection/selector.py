"""Choosing one fold's pairs or baskets, from its past alone."""

import itertools
from collections import Counter
from dataclasses import dataclass, field

import numpy as np

from relval.data import Prices
from relval.pairs.selection.ranking import (
    Candidates,
    basket_candidates,
    false_discovery,
    pair_candidates,
)
from relval.pairs.selection.window import FormationWindow
from relval.pairs.settings import SelectionSettings
from relval.store import storable
from relval.walkforward import once_per_fold

LEVEL = 0.05


@storable("pairs.selected")
@dataclass(frozen=True)
class SelectedPair:
    """A chosen pair or basket: the places of its assets, their shares, and why it was chosen."""

    legs: tuple[int, ...]
    weights: tuple[float, ...]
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
    reserves : the next best, which only ``learned`` watches.
    candidates : how many were tested.
    discoveries : how many of them have q under 0.05.
    by_chance : the same count with each day's returns given a random sign, which keeps correlation
        and changing volatility, and removes any reversion.
    left_out : assets and pairs, by reason.
    neighbours : how many each asset was tried with, if the search for baskets was pruned.
    """

    picks: tuple[SelectedPair, ...] = ()
    reserves: tuple[SelectedPair, ...] = ()
    universe: int = 0
    candidates: int = 0
    discoveries: int = 0
    by_chance: int = 0
    left_out: dict[str, int] = field(default_factory=dict)
    neighbours: int | None = None


@once_per_fold
def select_pairs(past: Prices, settings: SelectionSettings, seed: int) -> PairSelection:
    """Test the candidates, keep the best that pass every filter, and count chance discoveries."""
    panel, found = _tested(past, settings)
    left_out = Counter({f"assets {why}": len(out) for why, out in panel.left_out.items()})
    if found is None:
        return PairSelection(universe=len(panel.columns), left_out=dict(left_out))
    left_out["degenerate pairs"] = int(np.isnan(found.p_value).sum())
    picks = _best(panel, found, settings, [1], left_out)
    flipped = found.retest(panel.sign_flipped(seed))
    return PairSelection(
        picks=picks,
        universe=len(panel.columns),
        candidates=len(found.sets),
        discoveries=int((found.q_value < LEVEL).sum()),
        by_chance=int((false_discovery(flipped) < LEVEL).sum()),
        left_out=dict(+left_out),
        neighbours=found.neighbours,
    )


@once_per_fold
def watchlist(past: Prices, settings: SelectionSettings, times: int) -> tuple[SelectedPair, ...]:
    """Return the picks of `select_pairs`, and then those that caps so many `times` as high add."""
    panel, found = _tested(past, settings)
    return () if found is None else _best(panel, found, settings, [1, times], Counter())


@once_per_fold
def _tested(past: Prices, settings: SelectionSettings) -> tuple[FormationWindow, Candidates | None]:
    panel = FormationWindow.tradable(past, settings.min_traded).by_volatility()
    if len(panel.columns) < settings.legs:
        return panel, None
    test = pair_candidates if settings.legs == 2 else basket_candidates
    return panel, test(past, panel, settings)


def _best(
    panel: FormationWindow,
    found: Candidates,
    settings: SelectionSettings,
    multiples: list[int],
    left_out: Counter[str],
) -> tuple[SelectedPair, ...]:
    """Go down the ranking once for each multiple of the caps, and count what is `left_out`."""
    q_value, half_life = found.q_value, found.half_life
    eligible = found.is_hedged & ~np.isnan(q_value) & ~(half_life < settings.min_half_life)
    if settings.select == "cointegration":
        eligible &= (found.p_value < settings.max_p) & (q_value <= settings.max_q)
        eligible &= half_life <= settings.max_half_life
    ranking = np.flatnonzero(eligible)[np.argsort(found.cost[eligible], kind="stable")].tolist()
    picks: list[SelectedPair] = []
    judged, uses, returns = set(), np.zeros(len(panel.columns), int), panel.returns.T
    for multiple in multiples:
        for row in ranking:
            legs, weights = found.sets[row], found.weights[row]
            if len(picks) == multiple * settings.max_pairs:
                break
            if row in judged or uses[legs].max() >= multiple * settings.max_per_stock:
                continue
            judged.add(row)
            if not _stable(panel.closes[:, legs] @ weights):
                left_out["unstable pairs"] += 1
            elif any(itertools.starmap(_near_duplicates, itertools.combinations(returns[legs], 2))):
                left_out["near-duplicate pairs"] += 1
            else:
                uses[legs] += 1
                vectors = tuple(panel.columns[legs].tolist()), tuple(weights.tolist())
                figures = (found.correlation, found.p_value, q_value, half_life)
                picks.append(SelectedPair(*vectors, *(float(each[row]) for each in figures)))
    return tuple(picks)


def _near_duplicates(a: np.ndarray, b: np.ndarray) -> bool:
    """Whether two assets' returns agree, to 2% of a typical move, on a quarter of the days."""
    moved = (a != 0) | (b != 0)
    sizes = np.sort(np.abs(a[moved]))
    agreeing = np.count_nonzero(np.abs(a - b)[moved] <= 0.02 * sizes[len(sizes) // 2])
    return bool(agreeing >= len(sizes) / 4)


def _stable(spread: np.ndarray) -> bool:
    """Whether the window's halves have means within one SD, and SDs within a factor of two."""
    centred, half = spread - spread.sum() / len(spread), (len(spread) + 1) // 2
    (early, early_variance), (late, late_variance) = map(_moments, (centred[:half], centred[half:]))
    return bool(
        (early - late) ** 2 < _moments(centred)[1]
        and late_variance / 4 < early_variance < 4 * late_variance
    )


def _moments(values: np.ndarray) -> tuple[float, float]:
    """The mean and the variance of values near zero, without the overhead of ``var``."""
    mean = values.sum() / len(values)
    return mean, values @ values / len(values) - mean**2
