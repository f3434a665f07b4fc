"""Pairs being watched or traded: each one's hedge, its forecast, and where its trade stands."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np

from relval.pairs.models.forecasters import Forecaster, features
from relval.pairs.models.hedges import MEMORY, Hedge, SpreadSeries
from relval.pairs.models.rule import (
    NONE,
    PairBook,
    PairPosition,
    PairSignals,
    Thresholds,
    trade_pairs,
)
from relval.store import storable
from relval.trading import Market, Orders
from relval.trading.execution.kernel import Positions
from relval.trading.execution.market import FRESH


@storable("pairs.entry_filter")
@dataclass(frozen=True)
class EntryFilter:
    """Allows an entry only where the forecast, from the fill on, exceeds the round trip's cost.

    `years` is the forecast's horizon, over which borrow is paid.
    """

    forecaster: Forecaster
    years: float

    def allows(
        self,
        series: SpreadSeries,
        forecast: np.ndarray,
        market: Market,
        legs: list[int],
        gross: float,
    ) -> np.ndarray:
        """Compare, for each share of A: both legs in and out at the pair's size, and borrow."""
        side = -np.sign(series.z)
        values = series.closes[MEMORY:] * np.column_stack([side, -side * series.hedge])
        sizes = np.abs(values)
        with np.errstate(invalid="ignore"):  # on the mean there is no side
            traded = gross * sizes / sizes.sum(axis=1, keepdims=True)
        trading = market.cost_rate(legs) + market.by_bar(market.impact, legs) * np.sqrt(traded)
        borrowing = market.by_bar(market.borrow, legs) * self.years * np.maximum(-values, 0)
        return side * forecast > (2 * trading * sizes + borrowing).sum(axis=1)


class PairView(NamedTuple):
    """A pair over some bars, and its hedge after them. `forecast` is None without a filter."""

    series: SpreadSeries
    forecast: np.ndarray | None
    may_enter: np.ndarray
    hedge: Hedge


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
        return bool(self.trade.held_a or self.trade.held_b) or self.trade.order != NONE

    def view(self, market: Market) -> PairView:
        """Follow the spread over the market's bars."""
        legs = [self.a, self.b]
        traded = (market.status[1:, legs] & FRESH).all(axis=1)
        series, hedge = self.hedge.follow(np.ascontiguousarray(market.marks[1:, legs]), traded)
        if self.retired or not self.entry_filter:
            return PairView(series, None, np.full(len(traded), not self.retired), hedge)
        forecast = self.entry_filter.forecaster.predict(features(series))
        return PairView(
            series,
            forecast,
            self.entry_filter.allows(series, forecast, market, legs, self.levels.gross),
            hedge,
        )


class Trading(NamedTuple):
    """The orders over some bars, and each pair's view, first flat bar and state after them."""

    orders: Orders
    views: list[PairView]
    first_flat: np.ndarray
    traders: list[PairTrader]


def trade(traders: Sequence[PairTrader], market: Market, last: int = -1) -> Trading:
    """Trade the pairs through the market's bars, in one account, closing all by any `last` bar."""
    views, book = [each.view(market) for each in traders], open_book(traders, market)
    trade_pairs(market, signals_of(views, len(book.reasons)), book, last)
    positions, (bars, legs) = book.positions, np.nonzero(~np.isnan(book.wanted))
    pairs = positions.asset.reshape(-1, 2) @ [market.marks.shape[1], 1]
    orders = Orders(
        bars,
        pairs[legs // 2],
        positions.asset[legs],
        book.wanted[bars, legs],
        book.reasons[bars, legs // 2],
    )
    shares = np.hstack([positions.shares.reshape(-1, 2), positions.wanted.reshape(-1, 2)]).tolist()
    after = [
        replace(each, hedge=view.hedge, trade=PairPosition(*own, *standing))
        for each, view, own, standing in zip(
            traders, views, shares, book.standing.tolist(), strict=True
        )
    ]
    return Trading(orders, views, book.first_flat, after)


def signals_of(views: Sequence[PairView], bars: int) -> PairSignals:
    """Stack the pairs' signals for the kernel."""
    z = np.array([view.series.z for view in views], float).reshape(-1, bars)
    hedge = np.array([view.series.hedge for view in views], float).reshape(-1, bars)
    return PairSignals(
        z, hedge, np.array([view.may_enter for view in views], bool).reshape(-1, bars)
    )


def open_book(traders: Sequence[PairTrader], market: Market) -> PairBook:
    """Lay the pairs out for the kernel. Their size is fixed, so equity plays no part."""
    pairs, (rows, assets) = [(each.a, each.b) for each in traders], market.marks.shape
    count, trades = len(pairs), np.array([each.trade for each in traders], float).reshape(-1, 7)
    positions = Positions.of(np.ravel(pairs), np.arange(count).repeat(2), assets, math.inf)
    positions.shares[:], positions.wanted[:] = trades[:, :2].ravel(), trades[:, 2:4].ravel()
    latest: dict[frozenset[int], int] = {}
    after = np.empty(count, np.int64)
    for place, pair in enumerate(map(frozenset, pairs)):
        after[place], latest[pair] = latest.get(pair, -1), place
    return PairBook(
        positions,
        levels=np.array([each.levels for each in traders], float).reshape(-1, 5),
        standing=trades[:, 4:].astype(np.int64, order="C"),
        after=after,
        reasons=np.empty((rows - 1, count), np.int8),
        wanted=np.empty((rows - 1, 2 * count)),
        first_flat=np.empty(count, np.int64),
    )
