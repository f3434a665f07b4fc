"""What a run keeps of its inputs, so that ``predict`` can check that new ones carry them on."""

from collections.abc import Mapping
from dataclasses import dataclass, field

import numpy as np

from relval.data import Prices, plain_time
from relval.errors import DataError, join_names
from relval.statarb.user_signals.panel import PricesWithSignals, signal_names
from relval.store import storable
from relval.trading import rebasing

_COLUMNS = ("opens", "highs", "lows", "volume")
_AGREEMENT = 0.98  # the correlation below which a signal's scores count as restated
_RECENT = 260  # bars


@storable("statarb.recent")
@dataclass(frozen=True)
class RecentInputs(rebasing.RecentPrices):
    """The last prices, and what else the forecaster saw.

    Attributes
    ----------
    columns : those of the bar, beside the close.
    scores : each signal's on the last bar.
    silences : the longest that each signal went without a new value of late, in lengths of a bar.
    """

    columns: tuple[str, ...] = ()
    scores: Mapping[str, np.ndarray] = field(default_factory=dict)
    silences: Mapping[str, int] = field(default_factory=dict)


def remember(prices: Prices) -> RecentInputs:
    """Return what a run keeps of its prices and signals."""
    scores, silences = {}, {}
    if isinstance(prices, PricesWithSignals):
        for place, name in enumerate(prices.signal_names):
            scores[name] = prices.signal_scores[-1, :, place].copy()
            silences[name] = int(prices.signal_ages[-_RECENT:, :, place].min(axis=1).max())
    columns = tuple(name for name in _COLUMNS if name in prices.arrays())
    recent = vars(rebasing.remember(prices))
    return RecentInputs(**recent, columns=columns, scores=scores, silences=silences)


def align(old: rebasing.RecentPrices, prices: Prices) -> tuple[Prices, list[str]]:
    """Put new prices on the run's scale, and say where their columns or signals fall short."""
    prices, notes = rebasing.align(old, prices)
    if not isinstance(old, RecentInputs):
        return prices, notes
    if lacking := [name for name in old.columns if name not in prices.arrays()]:
        notes.append(
            f"The run's prices had {join_names(lacking)}, and these don't. The learned rule's "
            "features from them count as zero, so its orders differ from a longer run's."
        )
    if missing := sorted(old.scores.keys() - set(signal_names(prices))):
        raise DataError(
            f"The run used signals that are now missing: {join_names(missing)}. Give them with "
            "--signals."
        )
    return prices, notes + (
        _signal_notes(old, prices) if isinstance(prices, PricesWithSignals) else []
    )


def _signal_notes(old: RecentInputs, prices: PricesWithSignals) -> list[str]:
    bar, last = np.searchsorted(prices.times, old.times[-1]), plain_time(old.times[-1])
    priced, restated, late = ~np.isnan(prices.closes[bar]), [], []
    for name, before in old.scores.items():
        place = prices.signal_names.index(name)
        was, now = (
            each[priced].astype(float) for each in (before, prices.signal_scores[bar, :, place])
        )
        if 2 * was @ now < _AGREEMENT * (was @ was + now @ now):
            restated.append(name)
        if prices.signal_ages[-1, :, place].min() > old.silences[name]:
            late.append(name)
    remarks = {
        "These signals are new, and left out until a new run": [
            name for name in prices.signal_names if name not in old.scores
        ],
        f"On {last} these signals differ from what the run saw. They were restated, or need more "
        "history than was given": restated,
        "These signals have gone longer without a new value than they did in the run's last year. "
        "Check that they are up to date": late,
    }
    return [f"{what}: {join_names(which)}." for what, which in remarks.items() if which]
