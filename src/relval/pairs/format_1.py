"""The pairs models of format 1, as today's. They traded at a fee and a borrow rate alone."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from relval.durations import TRADING_DAYS
from relval.pairs.models.forecasters import Forecaster
from relval.pairs.models.model import PairsFit, PairsState
from relval.pairs.models.trader import EntryFilter, PairTrader
from relval.pairs.selection.selector import PairSelection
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


@storable("pairs.state")
def _state(watches: tuple[PairTrader, ...], marks: np.ndarray, cutoff: Any) -> PairsState:
    return PairsState(watches, LastBar(marks), cutoff)


@storable("pairs.fit")
def _fit(details: PairSelection, start: PairsState, limit: float) -> PairsFit:
    filters = (each.entry_filter for each in start.traders)
    terms = next(
        (each.terms for each in filters if isinstance(each, _PricedFilter)), TradingTerms()
    )
    return PairsFit(details=details, start=start, terms=terms, limit=PriceLimit(limit))
