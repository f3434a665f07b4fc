"""One pair being watched or traded: its hedge, its forecast, and where its trade stands."""

from dataclasses import dataclass, field, replace
from typing import NamedTuple, Self

import numpy as np

from relval.evaluation import YEAR
from relval.pairs.models.forecasters import Forecaster, features
from relval.pairs.models.hedges import MEMORY, Hedge, SpreadSeries
from relval.pairs.models.rule import NONE, PairPosition, PairSignals, Thresholds, decide
from relval.store import storable
from relval.trading import Orders, Tradability


@storable("pairs.gate")
@dataclass(frozen=True)
class EntryFilter:
    """Allows an entry only where the forecast, from the fill on, exceeds the round trip's cost."""

    forecaster: Forecaster
    horizon: int
    fee: float
    borrow_rate: float

    def allows(self, series: SpreadSeries, forecast: np.ndarray) -> np.ndarray:
        """Compare, for each share of A: two fees on both legs, and borrow over the horizon."""
        side = -np.sign(series.z)
        a, b = side * series.closes[MEMORY:, 0], -side * series.hedge * series.closes[MEMORY:, 1]
        short = -np.minimum(a, 0) - np.minimum(b, 0)
        cost = (
            2 * self.fee * (np.abs(a) + np.abs(b)) + self.borrow_rate * self.horizon / YEAR * short
        )
        return side * forecast > cost


class TraderOutput(NamedTuple):
    """What a watch did over some days. `forecast` is None without a gate."""

    orders: Orders
    series: SpreadSeries
    forecast: np.ndarray | None
    first_flat: int


@storable("pairs.watch", renamed={"gate": "entry_filter"})
@dataclass(frozen=True, kw_only=True)
class PairTrader:
    """A pair, by the places of its assets. A `retired` one only sees its trade out."""

    a: int
    b: int
    hedge: Hedge
    levels: Thresholds
    entry_filter: EntryFilter | None = None
    trade: PairPosition = field(default_factory=PairPosition)
    retired: bool = False

    @property
    def busy(self) -> bool:
        """Whether it holds shares or has an order out."""
        return self.trade.held_a != 0 or self.trade.order != NONE

    def signals(
        self, market: Tradability, free_from: int = 0
    ) -> tuple[PairSignals, SpreadSeries, np.ndarray | None, Hedge]:
        """What the rule sees over the market's days, and the hedge after them."""
        marks, access = (np.ascontiguousarray(each[:, [self.a, self.b]]) for each in market)
        series, hedge = self.hedge.follow(marks, access.min(axis=1) > 0)
        may_enter = np.arange(len(marks)) >= (len(marks) if self.retired else free_from)
        forecast = None
        if self.entry_filter and not self.retired:
            forecast = self.entry_filter.forecaster.predict(features(series))
            may_enter &= self.entry_filter.allows(series, forecast)
        return (
            PairSignals(marks, access, series.z, series.hedge.copy(), may_enter),
            series,
            forecast,
            hedge,
        )

    def advance(
        self, market: Tradability, *, free_from: int = 0, last: int = -1
    ) -> tuple[TraderOutput, Self]:
        """Trade through the market's days, entering no sooner than `free_from`."""
        signals, series, forecast, hedge = self.signals(market, free_from)
        reasons, wanted = np.empty(len(signals.z), np.int8), np.empty((len(signals.z), 2))
        trade, first_flat = decide(signals, self.levels, self.trade, last, reasons, wanted)
        days = np.flatnonzero(reasons)
        orders = Orders(
            day=days.repeat(2),
            book=np.full(2 * len(days), self.a * market.marks.shape[1] + self.b),
            asset=np.tile([self.a, self.b], len(days)),
            shares=wanted[days].ravel(),
            reason=reasons[days].repeat(2),
        )
        return TraderOutput(orders, series, forecast, first_flat), replace(
            self, hedge=hedge, trade=trade
        )
