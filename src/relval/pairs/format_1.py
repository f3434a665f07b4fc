"""The pairs models of format 1, as today's. They traded at a fee and a borrow rate alone."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from relval.durations import TRADING_DAYS
from relval.pairs.models.entry_filter import EntryFilter
from relval.pairs.models.forecasters import Forecaster
from relval.pairs.models.model import PairsFit, PairsState, SeenPair
from relval.pairs.models.rule import PairPosition
from relval.pairs.models.trader import PairTrader
from relval.pairs.selection.selector import PairSelection, SelectedPair
from relval.store import storable
from relval.trading import LastBar, PriceLimit, TradingTerms


@storable("pairs.priced_filter")
@dataclass(frozen=True)
class _PricedFilter(EntryFilter):
    """A filter with the costs that its fit now holds."""

    terms: TradingTerms


@storable("pairs.gate")
def _filter(forecaster: Forecaster, horizon: int, fee: float, borrow_rate: float) -> _PricedFilter:
    return _PricedFilter(
        forecaster, horizon / TRADING_DAYS, TradingTerms(fee=fee, borrow_rate=borrow_rate)
    )


@storable("pairs.pick")
def _pick(a: int, b: int, hedge: float, **figures: float) -> SelectedPair:
    return SelectedPair((a, b), (1.0, -hedge), **figures)


@storable("pairs.trade")
def _trade(
    held_a: float, held_b: float, want_a: float, want_b: float, **standing: int
) -> PairPosition:
    return PairPosition((held_a, held_b), (want_a, want_b), **standing)


@storable("pairs.watch")
def _watch(a: int, b: int, gate: EntryFilter | None, **rest: Any) -> PairTrader:
    return PairTrader(legs=(a, b), signal=gate, **rest)


def seen_pair(seen: SeenPair | dict[str, Any]) -> SeenPair:
    """Return a pair of a step's output, which format 1 kept as a dict."""
    if isinstance(seen, SeenPair):
        return seen
    legs, hedge = (seen["a"], seen["b"]), seen["hedge"][:, None]
    return SeenPair(legs, 0, seen["trade"], seen["z"], hedge, seen["forecast"])


@storable("pairs.state")
def _state(watches: tuple[PairTrader, ...], marks: np.ndarray, cutoff: Any) -> PairsState:
    return PairsState(watches, LastBar(marks), cutoff)


@storable("pairs.fit")
def _fit(details: PairSelection, start: PairsState, limit: float) -> PairsFit:
    filters = (each.signal for each in start.traders)
    terms = next(
        (each.terms for each in filters if isinstance(each, _PricedFilter)), TradingTerms()
    )
    return PairsFit(details=details, start=start, terms=terms, limit=PriceLimit(limit))
