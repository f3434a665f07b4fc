"""Many backtests of one pair in one compiled loop, on the same rule and the same ledger."""

from typing import NamedTuple

import numpy as np

from relval.evaluation import drawdowns
from relval.kernels import kernel
from relval.pairs.models.rule import PairBook, PairSignals, trade_pairs
from relval.trading import Market
from relval.trading.execution.journal import CLOSED, Journal, SortedOrders, post
from relval.trading.execution.kernel import (
    BORROW,
    FEES,
    FINANCING,
    GAIN,
    IMPACT,
    LATE_GAIN,
    SPREAD,
    Positions,
    net_gain,
)

MEASURES = (
    "trades",
    "wins",
    "gross_profit",
    "fees",
    "borrow",
    "net",
    "max_drawdown",
    "spread",
    "impact",
    "financing",
)
_COSTS = ((4, BORROW), (7, SPREAD), (8, IMPACT), (9, FINANCING))  # by measure


class Grid(NamedTuple):
    """The values to combine.

    Attributes
    ----------
    levels : (rules, 5) the first of the `Thresholds`.
    fees : as shares of the value traded.
    borrow, financing : annual rates that go together. A borrow rate of NaN leaves the market's own.
    """

    levels: np.ndarray
    fees: np.ndarray
    borrow: np.ndarray
    financing: np.ndarray


@kernel
def run_grid(
    market: Market, signals: PairSignals, book: PairBook, grid: Grid, capital: float
) -> np.ndarray:
    """Return the `MEASURES` as (rules, fees, rates, measures). The market's rates are changed.

    Costs change no decision, so each rule is run once, and neighbours often give the same orders.
    An account that neither borrows cash nor is ruined at the highest fee has the same fills at a
    lower one, so its journal serves them all.
    """
    bars, highest = len(book.reasons), grid.fees.max()
    found = np.zeros((len(grid.levels), len(grid.fees), len(grid.borrow), len(MEASURES)))
    orders = _orders(book.wanted[:0])
    for rule, levels in enumerate(grid.levels):
        book.levels[0, : len(levels)], book.standing[:] = levels, 0
        _empty(book.positions, np.inf)
        trade_pairs(market, signals, book, bars - 1)
        before, orders = orders, _orders(book.wanted)
        if rule and _are_equal(orders, before):
            found[rule] = found[rule - 1]
            continue
        for rate, borrow in enumerate(grid.borrow):
            market.financing[:] = grid.financing[rate]
            if not np.isnan(borrow):
                market.borrow[:] = borrow
            dearest = _post(market, orders, book.positions, highest, capital)
            serves_all = dearest.equity[-1] > 0 and not dearest.money[:, FINANCING].any()
            for place, fee in enumerate(grid.fees):
                if fee == highest:
                    journal, part = dearest, 1.0
                elif serves_all:
                    journal, part = dearest, fee / highest
                else:
                    journal, part = _post(market, orders, book.positions, fee, capital), 1.0
                _measure(journal, part, capital, found[rule, place, rate])
    return found


@kernel
def _orders(wanted: np.ndarray) -> SortedOrders:
    bar_of, leg_of = np.empty(wanted.size, np.int32), np.empty(wanted.size, np.int32)
    shares, count = np.empty(wanted.size), 0
    for bar in range(len(wanted)):
        for leg in range(wanted.shape[1]):
            if not np.isnan(wanted[bar, leg]):
                bar_of[count], leg_of[count], shares[count] = bar, leg, wanted[bar, leg]
                count += 1
    return SortedOrders(bar_of[:count], leg_of[:count], shares[:count], np.zeros(count, np.int8))


@kernel
def _are_equal(first: SortedOrders, second: SortedOrders) -> bool:
    same_legs = np.array_equal(first.bar, second.bar) and np.array_equal(first.leg, second.leg)
    return same_legs and np.array_equal(first.shares, second.shares)


@kernel
def _post(
    market: Market, orders: SortedOrders, positions: Positions, fee: float, capital: float
) -> Journal:
    market.buy_fee[:] = market.sell_fee[:] = fee
    _empty(positions, capital)
    return post(market, orders, positions)


@kernel
def _measure(journal: Journal, part: float, capital: float, out: np.ndarray) -> None:
    """Write the `MEASURES` of a journal, had it paid only this `part` of its fees."""
    for trip, money in enumerate(journal.trip_money):
        out[2] += money[GAIN] + money[LATE_GAIN]
        out[3] += part * money[FEES]
        for place, column in _COSTS:
            out[place] += money[column]
        if journal.trips[trip, CLOSED] >= 0:
            out[0] += 1
            out[1] += net_gain(money) + (1 - part) * money[FEES] > 0
    equity, spared = journal.equity.copy(), 0.0
    for bar in range(len(equity)):
        spared += (1 - part) * journal.money[bar, FEES]
        equity[bar] += spared
    out[5], out[6] = equity[-1] - capital, drawdowns(equity, capital).max()


@kernel
def _empty(positions: Positions, equity: float) -> None:
    positions.shares[:] = positions.wanted[:] = 0.0
    positions.equity[0] = equity
