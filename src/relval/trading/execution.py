"""The ledger's kernel. Each day: mark to the close, charge borrow, fill yesterday's orders.

A *leg* is one asset within one *book*, such as a pair. A book's orders for a day fill together or
not at all, and lapse if they don't. The account nets its legs by asset, as a broker would: fees
fall on the net change and borrow on the net short, and both are shared out among the legs that
caused them. So the round trips add up to the change in equity.
"""

from typing import NamedTuple

import numpy as np

from relval.evaluation import YEAR
from relval.kernels import inline_kernel, kernel
from relval.trading.marks import Tradability, can_fill

GROSS, FEES, BORROW, TRADED = range(4)
"""The columns of `Journal.daily`; `Journal.trip_money` has the first three."""
OPENED, CLOSED = range(2)
"""The columns of `Journal.trip_orders`."""
IDLE, FILLED, NO_PRICE, LOCKED = range(4)
"""What became of an order."""


class SortedOrders(NamedTuple):
    """Orders, sorted by day and book: after close `day`, take `leg` to `shares`."""

    day: np.ndarray
    leg: np.ndarray
    shares: np.ndarray


class Legs(NamedTuple):
    """Each leg's asset and book. Books are numbered from 0."""

    asset: np.ndarray
    book: np.ndarray


class Rates(NamedTuple):
    """The fee on purchases and on sales for each day, and the annual rate on shorts."""

    buy: np.ndarray
    sell: np.ndarray
    borrow: float


class Journal(NamedTuple):
    """What `execute_orders` writes.

    A trip's orders are those that opened and closed it; -1 while open.
    """

    equity: np.ndarray
    daily: np.ndarray
    held: np.ndarray
    outcome: np.ndarray
    trip_money: np.ndarray
    trip_orders: np.ndarray


@kernel
def blank_journal(days: int, assets: int, orders: int) -> Journal:
    """A journal with room for a trip from every order. Untouched room takes no memory."""
    return Journal(
        np.empty(days),
        np.zeros((days, 4)),
        np.zeros((days, assets)),
        np.zeros(orders, np.int8),
        np.empty((orders, 3)),
        np.empty((orders, 2), np.int64),
    )


@kernel
def execute_orders(
    market: Tradability,
    tickets: SortedOrders,
    legs: Legs,
    rates: Rates,
    capital: float,
    journal: Journal,
) -> tuple[int, int]:
    """Fill a blank journal; return how many days and trips it holds. Ruin ends it early."""
    marks, access = market
    equity, daily, held, outcome, money, trip_orders = journal
    asset_of, book_of = legs
    order_day, order_leg, wanted = tickets
    shares = np.zeros(len(asset_of))
    live = np.empty(len(asset_of), np.int64)  # the legs that hold shares
    trip_of, legs_held = np.zeros((2, len(asset_of)), np.int64)  # by book
    short, net, turned = np.zeros((3, marks.shape[1]))  # by asset, summed over the legs
    alive = trips = first = 0
    cash = capital

    for day in range(len(marks)):
        gross = borrow = fees = traded = 0.0
        for place in range(alive):
            leg = live[place]
            asset, trip = asset_of[leg], trip_of[book_of[leg]]
            gain = shares[leg] * (marks[day, asset] - marks[day - 1, asset])
            money[trip, GROSS] += gain
            gross += gain
            if shares[leg] < 0 and held[day - 1, asset] < 0:
                owed = -held[day - 1, asset] * shares[leg] / short[asset]
                charge = owed * marks[day - 1, asset] * (rates.borrow / YEAR)
                money[trip, BORROW] += charge
                borrow += charge
        cash += gross - borrow

        stop = first
        while stop < len(order_day) and order_day[stop] < day:
            stop += 1
        if stop > first and cash > 0:
            _screen(access, day, tickets, legs, shares, outcome, first, stop)
            for order in range(first, stop):
                if outcome[order] == FILLED:
                    change = wanted[order] - shares[order_leg[order]]
                    net[asset_of[order_leg[order]]] += change
                    turned[asset_of[order_leg[order]]] += abs(change)
            for order in range(first, stop):
                if outcome[order] != FILLED:
                    continue
                leg, new = order_leg[order], wanted[order]
                asset, book, old = asset_of[leg], book_of[leg], shares[leg]
                value = abs(net[asset]) * marks[day, asset] * (abs(new - old) / turned[asset])
                fee = value * (rates.buy[day] if net[asset] > 0 else rates.sell[day])
                fees += fee
                traded += value
                turns_over = old * new < 0 and legs_held[book] == 1
                if turns_over:  # one trip ends and the next begins, each with its part of the fee
                    part = fee * old / (old - new)
                    money[trip_of[book], FEES] += part
                    trip_orders[trip_of[book], CLOSED] = order
                    fee -= part
                if turns_over or legs_held[book] == 0:
                    trip_of[book] = trips
                    money[trips, GROSS] = money[trips, FEES] = money[trips, BORROW] = 0.0
                    trip_orders[trips, OPENED], trip_orders[trips, CLOSED] = order, -1
                    trips += 1
                money[trip_of[book], FEES] += fee
                legs_held[book] += int(new != 0) - int(old != 0)
                if legs_held[book] == 0:
                    trip_orders[trip_of[book], CLOSED] = order
                if old == 0:
                    live[alive] = leg
                    alive += 1
                shares[leg] = new
            for order in range(first, stop):
                net[asset_of[order_leg[order]]] = turned[asset_of[order_leg[order]]] = 0.0
            alive = _regroup(live, alive, shares, asset_of, short)
        first = stop

        cash -= fees
        equity[day] = cash
        daily[day, GROSS], daily[day, FEES] = gross, fees
        daily[day, BORROW], daily[day, TRADED] = borrow, traded
        for place in range(alive):
            held[day, asset_of[live[place]]] += shares[live[place]]
        if cash <= 0:
            return day + 1, trips
    return len(marks), trips


@inline_kernel
def _screen(
    access: np.ndarray,
    day: int,
    tickets: SortedOrders,
    legs: Legs,
    shares: np.ndarray,
    outcome: np.ndarray,
    first: int,
    stop: int,
) -> None:
    """Decide what becomes of the day's orders, one book at a time."""
    while first < stop:
        book, end, result = legs.book[tickets.leg[first]], first, FILLED
        while end < stop and legs.book[tickets.leg[end]] == book:
            leg = tickets.leg[end]
            open_to = access[day, legs.asset[leg]]
            if not can_fill(open_to, tickets.shares[end] - shares[leg]):
                result = LOCKED if open_to else NO_PRICE
            end += 1
        for order in range(first, end):
            outcome[order] = result if tickets.shares[order] != shares[tickets.leg[order]] else IDLE
        first = end


@inline_kernel
def _regroup(
    live: np.ndarray, alive: int, shares: np.ndarray, asset_of: np.ndarray, short: np.ndarray
) -> int:
    """Drop the legs that are now flat, and total each asset's short legs; return how many live."""
    kept = 0
    for place in range(alive):
        short[asset_of[live[place]]] = 0.0
    for place in range(alive):
        leg = live[place]
        if shares[leg] != 0:
            live[kept] = leg
            kept += 1
            short[asset_of[leg]] += min(shares[leg], 0.0)
    return kept
