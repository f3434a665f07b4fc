"""Many backtests of one pair in one compiled loop, on the same rule and the same ledger."""

import numpy as np

from relval.evaluation import drawdowns
from relval.kernels import kernel
from relval.pairs.models.rule import PairBook, PairSignals, trade_pairs
from relval.trading import Market
from relval.trading.execution.journal import CLOSED, SortedOrders, post
from relval.trading.execution.kernel import (
    BORROW,
    FEES,
    FINANCING,
    GAIN,
    IMPACT,
    LATE_GAIN,
    SPREAD,
    Positions,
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
_COSTS = ((3, FEES), (4, BORROW), (7, SPREAD), (8, IMPACT), (9, FINANCING))  # by measure


@kernel
def run_grid(
    market: Market, signals: PairSignals, book: PairBook, table: np.ndarray, capital: float
) -> np.ndarray:
    """Backtest each row of `table`, and return (measures, rows). The market's rates are changed.

    A row has the `Thresholds`, the fee in basis points, and the borrow and financing rates. A
    borrow rate of NaN leaves the market's own.
    """
    bars, positions = len(book.reasons), book.positions
    measures, count = np.zeros((len(MEASURES), len(table))), 0
    bar_of, leg_of = np.empty(2 * bars, np.int32), np.empty(2 * bars, np.int32)
    shares, reasons = np.empty(2 * bars), np.zeros(2 * bars, np.int8)
    for row in range(len(table)):
        if row == 0 or not np.array_equal(
            table[row, :5], book.levels[0]
        ):  # costs change no decision
            book.levels[0], book.standing[:], count = table[row, :5], 0, 0
            _empty(positions, np.inf)
            trade_pairs(market, signals, book, bars - 1)
            for bar in range(bars):
                for leg in range(2):
                    if not np.isnan(book.wanted[bar, leg]):
                        bar_of[count], leg_of[count], shares[count] = (
                            bar,
                            leg,
                            book.wanted[bar, leg],
                        )
                        count += 1
        market.buy_fee[:] = market.sell_fee[:] = table[row, 5] / 1e4
        market.financing[:] = table[row, 7]
        if not np.isnan(table[row, 6]):
            market.borrow[:] = table[row, 6]
        _empty(positions, capital)
        journal = post(
            market,
            SortedOrders(bar_of[:count], leg_of[:count], shares[:count], reasons[:count]),
            positions,
        )
        for trip, money in enumerate(journal.trip_money):
            net = money[GAIN] + money[LATE_GAIN]
            measures[2, row] += net
            for place, column in _COSTS:
                measures[place, row] += money[column]
                net -= money[column]
            if journal.trips[trip, CLOSED] >= 0:
                measures[0, row] += 1
                measures[1, row] += net > 0
        measures[5, row] = journal.equity[-1] - capital
        measures[6, row] = drawdowns(journal.equity, capital).max()
    return measures


@kernel
def _empty(positions: Positions, equity: float) -> None:
    positions.shares[:] = positions.wanted[:] = 0.0
    positions.equity[0] = equity
