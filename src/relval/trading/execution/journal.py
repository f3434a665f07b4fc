"""The ledger's record: given orders go through the kernel, and each round trip is written down."""

from typing import NamedTuple

import numpy as np

from relval.kernels import inline_kernel, kernel, lean_kernel
from relval.trading.execution.kernel import FEES, LATE_GAIN, TRADED, Positions, execute_bar
from relval.trading.execution.market import SETTLED, Market

LEG, OPENED, CLOSED, REASON = range(4)
"""The columns of `Journal.trips`. A trip that is still open is closed on bar -1."""
SETTLEMENT = -1
"""The reason of a trip that a settlement closed."""


class SortedOrders(NamedTuple):
    """Orders in the order of their bars: after the close of `bar`, take `leg` to `shares`."""

    bar: np.ndarray
    leg: np.ndarray
    shares: np.ndarray
    reason: np.ndarray


class Journal(NamedTuple):
    """What `post` returns. Money is in the kernel's columns, by bar and by trip."""

    equity: np.ndarray
    money: np.ndarray
    held: np.ndarray
    trips: np.ndarray
    trip_shares: np.ndarray
    trip_money: np.ndarray


@kernel
def post(market: Market, orders: SortedOrders, positions: Positions) -> Journal:
    """Execute the orders from an account that holds nothing. Ruin ends the journal early.

    A trip lasts from a book's first fill until it is flat, or until its only leg changes side.
    """
    bars, room = len(market.marks) - 1, len(orders.bar)  # untouched room takes no memory
    blank = Journal(
        equity=np.empty(bars),
        money=np.empty((bars, 8)),
        held=np.zeros((bars, market.marks.shape[1])),
        trips=np.empty((room, 4), np.int32),
        trip_shares=np.empty(room),
        trip_money=np.empty((room, TRADED)),
    )
    bars, count = _write(
        market, orders, positions, blank, np.zeros((3, len(positions.shares)), np.int64)
    )
    equity, by_bar, held, trips, opening, by_trip = blank
    return Journal(
        equity[:bars], by_bar[:bars], held[:bars], trips[:count], opening[:count], by_trip[:count]
    )


@lean_kernel
def _write(
    market: Market,
    orders: SortedOrders,
    positions: Positions,
    journal: Journal,
    scratch: np.ndarray,
) -> tuple[int, int]:
    """Fill in the journal, and return how many bars and trips it has."""
    equity, by_bar, held, trips, opening, by_trip = journal
    asset_of, book_of, shares, money = (
        positions.asset,
        positions.book,
        positions.shares,
        positions.money,
    )
    trip_of, legs_held, reason = scratch[0], scratch[1], scratch[2]
    order = count = 0
    for bar in range(len(equity)):
        while order < len(orders.bar) and orders.bar[order] < bar:
            positions.wanted[orders.leg[order]] = orders.shares[order]
            reason[orders.leg[order]] = orders.reason[order]
            order += 1
        for place in range(execute_bar(market, bar + 1, positions)):
            leg = positions.active[place]
            book, new, change = book_of[leg], shares[leg], positions.change[leg]
            old = new - change
            if old != 0:
                _add(by_trip, trip_of[book], money, leg, 0, LATE_GAIN, 1.0)
            elif new == 0:
                continue
            later = 1.0  # the share of the fill's costs that the trip open after it bears
            turns_over = old * new < 0 and legs_held[book] == 1
            if turns_over:
                later = new / change
                _add(by_trip, trip_of[book], money, leg, FEES, TRADED, 1 - later)
                trips[trip_of[book], CLOSED], trips[trip_of[book], REASON] = bar, reason[leg]
            if turns_over or legs_held[book] == 0:
                trip_of[book], opening[count] = count, new
                trips[count, LEG], trips[count, OPENED], trips[count, CLOSED] = leg, bar, -1
                for column in range(TRADED):
                    by_trip[count, column] = 0.0
                count += 1
            by_trip[trip_of[book], LATE_GAIN] += money[leg, LATE_GAIN]
            _add(by_trip, trip_of[book], money, leg, FEES, TRADED, later)
            legs_held[book] += int(new != 0) - int(old != 0)
            if legs_held[book] == 0:
                settled = market.status[bar + 1, asset_of[leg]] & SETTLED
                trips[trip_of[book], CLOSED] = bar
                trips[trip_of[book], REASON] = SETTLEMENT if settled else reason[leg]
            held[bar, asset_of[leg]] += new
        equity[bar] = positions.equity[0]
        for column in range(by_bar.shape[1]):
            by_bar[bar, column] = positions.totals[column]
        if equity[bar] <= 0:
            return bar + 1, count
    return len(equity), count


@inline_kernel
def _add(
    by_trip: np.ndarray, trip: int, money: np.ndarray, leg: int, first: int, stop: int, share: float
) -> None:
    for column in range(first, stop):
        by_trip[trip, column] += share * money[leg, column]
