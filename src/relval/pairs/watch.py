"""One pair being watched or traded: its hedge, its forecast, and where its trade stands."""

from dataclasses import dataclass, field, replace
from typing import NamedTuple, Self

import numpy as np

from relval.evaluation import YEAR
from relval.pairs.forecasters import Forecaster, features
from relval.pairs.hedges import MEMORY, Hedge, Path
from relval.pairs.rule import NONE, Levels, Signals, Trade, decide
from relval.store import storable
from relval.trading import Market, Orders


@storable("pairs.gate")
@dataclass(frozen=True)
class Gate:
    """Allows an entry only where the forecast, from the fill on, exceeds the round trip's cost."""

    forecaster: Forecaster
    horizon: int
    fee: float
    borrow_rate: float

    def allows(self, path: Path, forecast: np.ndarray) -> np.ndarray:
        """Compare, for each share of A: two fees on both legs, and borrow over the horizon."""
        side = -np.sign(path.z)
        a, b = side * path.closes[MEMORY:, 0], -side * path.hedge * path.closes[MEMORY:, 1]
        short = -np.minimum(a, 0) - np.minimum(b, 0)
        cost = (
            2 * self.fee * (np.abs(a) + np.abs(b)) + self.borrow_rate * self.horizon / YEAR * short
        )
        return side * forecast > cost


class Progress(NamedTuple):
    """What a watch did over some days. `forecast` is None without a gate."""

    orders: Orders
    path: Path
    forecast: np.ndarray | None
    first_flat: int


@storable("pairs.watch")
@dataclass(frozen=True, kw_only=True)
class Watch:
    """A pair, by the places of its assets. A `retired` one only sees its trade out."""

    a: int
    b: int
    hedge: Hedge
    levels: Levels
    gate: Gate | None = None
    trade: Trade = field(default_factory=Trade)
    retired: bool = False

    @property
    def busy(self) -> bool:
        """Whether it holds shares or has an order out."""
        return self.trade.held_a != 0 or self.trade.order != NONE

    def signals(
        self, market: Market, free_from: int = 0
    ) -> tuple[Signals, Path, np.ndarray | None, Hedge]:
        """What the rule sees over the market's days, and the hedge after them."""
        marks, access = (np.ascontiguousarray(each[:, [self.a, self.b]]) for each in market)
        path, hedge = self.hedge.follow(marks, access.min(axis=1) > 0)
        may_enter = np.arange(len(marks)) >= (len(marks) if self.retired else free_from)
        forecast = None
        if self.gate and not self.retired:
            forecast = self.gate.forecaster.predict(features(path))
            may_enter &= self.gate.allows(path, forecast)
        return Signals(marks, access, path.z, path.hedge.copy(), may_enter), path, forecast, hedge

    def advance(
        self, market: Market, *, free_from: int = 0, last: int = -1
    ) -> tuple[Progress, Self]:
        """Trade through the market's days, entering no sooner than `free_from`."""
        signals, path, forecast, hedge = self.signals(market, free_from)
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
        return Progress(orders, path, forecast, first_flat), replace(self, hedge=hedge, trade=trade)
