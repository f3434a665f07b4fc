"""Pairs being watched or traded: each one's hedge, its signal, and where its trade stands."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple, Protocol, Self

import numpy as np

from relval.pairs.models.hedges import Hedge, SpreadSeries
from relval.pairs.models.rule import (
    ExposureLimits,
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


class Reading(NamedTuple):
    """A model's score and size on each bar, as in `PairSignals`, and any forecast of the spread."""

    score: np.ndarray
    size: np.ndarray
    forecast: np.ndarray | None = None


class Signal(Protocol):
    """What a model makes of one pair's spread, where that is more than its z-score."""

    def read(
        self, series: SpreadSeries, market: Market, trader: PairTrader
    ) -> tuple[Reading, Self]:
        """Return the reading over the market's bars, and the signal as it stands after them."""


class PairView(NamedTuple):
    """A pair over some bars, and its `trader` with the hedge and the signal that follow them."""

    series: SpreadSeries
    reading: Reading
    trader: PairTrader


@storable("pairs.trader")
@dataclass(frozen=True, kw_only=True)
class PairTrader:
    """A pair or a basket, by the places of its assets.

    Attributes
    ----------
    paper : its trade in a second book that holds no money, if the model keeps one.
    traits : its statistics when it was chosen, if the model uses them.
    book : its number in the ledger.
    retired : whether it only sees its trade out.
    """

    legs: tuple[int, ...]
    hedge: Hedge
    levels: Thresholds
    trade: PairPosition
    signal: Signal | None = None
    paper: PairPosition | None = None
    traits: tuple[float, ...] = ()
    book: int = 0
    retired: bool = False

    @property
    def busy(self) -> bool:
        """Whether it holds shares or has an order out, in either book."""
        return self.trade.busy or (self.paper is not None and self.paper.busy)

    def view(self, market: Market) -> PairView:
        """Follow the spread over the market's bars."""
        traded = (market.status[1:, self.legs] & FRESH).all(axis=1)
        series, hedge = self.hedge.follow(market.marks[1:].take(self.legs, axis=1), traded)
        if self.signal is None:
            reading, signal = Reading(series.z, np.ones(len(traded))), None
        else:
            reading, signal = self.signal.read(series, market, self)
        return PairView(series, reading, replace(self, hedge=hedge, signal=signal))


class Trading(NamedTuple):
    """What a book did over some bars. All but `orders` are as in `PairBook`."""

    orders: Orders
    positions: list[PairPosition]
    first_flat: np.ndarray
    gains: np.ndarray
    limited: np.ndarray


def trade(
    traders: Sequence[PairTrader],
    signals: PairSignals,
    market: Market,
    limits: ExposureLimits = ExposureLimits(),  # noqa: B008  it is immutable
    last: int = -1,
) -> Trading:
    """Trade the pairs through the market's bars, in one account, closing all by any `last` bar."""
    book, width = open_book(traders, market, limits), signals.weights.shape[2]
    trade_pairs(market, signals, book, last)
    positions, (bars, legs) = book.positions, np.nonzero(~np.isnan(book.wanted))
    orders = Orders(
        bars,
        np.array([each.book for each in traders], np.int64)[legs // width],
        positions.asset[legs],
        book.wanted[bars, legs],
        book.reasons[bars, legs // width],
    )
    held, wanted = (
        map(tuple, each.reshape(-1, width).tolist())
        for each in (positions.shares, positions.wanted)
    )
    after = list(map(PairPosition, held, wanted, *book.standing.T.tolist(), strict=True))
    return Trading(orders, after, book.first_flat, book.gains, book.limited)


def signals_of(views: Sequence[PairView], bars: int) -> PairSignals:
    """Stack the pairs' signals for the kernel. A retired pair may not enter."""
    if not views:
        return PairSignals(np.empty((0, bars)), np.empty((0, bars)), np.empty((0, bars, 2)))
    size = np.array([view.reading.size for view in views], float)
    size[[view.trader.retired for view in views]] = 0.0
    score = np.array([view.reading.score for view in views])
    return PairSignals(score, size, np.array([view.series.weights for view in views]))


def open_book(traders: Sequence[PairTrader], market: Market, limits: ExposureLimits) -> PairBook:
    """Lay the pairs out for the kernel. Their size is fixed, so equity plays no part."""
    (rows, assets), count = market.marks.shape, len(traders)
    legs = [(asset, place) for place, each in enumerate(traders) for asset in each.legs]
    asset_of, pair_of = np.reshape(legs, (-1, 2)).T
    positions = Positions.of(asset_of, pair_of, assets, math.inf)
    positions.shares[:] = [shares for each in traders for shares in each.trade.held]
    positions.wanted[:] = [shares for each in traders for shares in each.trade.wanted]
    latest: dict[frozenset[int], int] = {}
    after = np.empty(count, np.int64)
    for place, same in enumerate(frozenset(each.legs) for each in traders):
        after[place], latest[same] = latest.get(same, -1), place
    return PairBook(
        positions,
        ExposureLimits(*map(float, limits)),
        levels=np.array([each.levels for each in traders], float).reshape(-1, 7),
        standing=np.array([each.trade[2:] for each in traders], np.int64).reshape(-1, 3),
        after=after,
        reasons=np.empty((rows - 1, count), np.int8),
        wanted=np.empty((rows - 1, len(legs))),
        first_flat=np.empty(count, np.int64),
        gains=np.empty(rows - 1),
        limited=np.zeros(2, np.int64),
    )
