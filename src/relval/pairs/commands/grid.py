"""Many backtests of one pair in one compiled loop, on the same rule and the same ledger."""

import numpy as np

from relval.evaluation import drawdowns
from relval.kernels import kernel
from relval.pairs.models.rule import NONE, PairPosition, PairSignals, Thresholds, decide
from relval.trading import Tradability, execution
from relval.trading.execution import (
    BORROW,
    CLOSED,
    FEES,
    GROSS,
    Legs,
    Rates,
    SortedOrders,
    execute_orders,
)

MEASURES = ("trades", "wins", "gross_profit", "fees", "borrow", "net", "max_drawdown")


@kernel
def run_grid(signals: PairSignals, table: np.ndarray, capital: float) -> np.ndarray:
    """Backtest each row of `table`: the `Thresholds`, the fee in basis points, the borrow rate.

    Returns (measures, rows).
    """
    days = len(signals.z)
    measures = np.zeros((len(MEASURES), len(table)))
    closes, legs = (
        Tradability(signals.marks, signals.access),
        Legs(np.arange(2), np.zeros(2, np.int64)),
    )
    reasons, wanted, fee = np.empty(days, np.int8), np.empty((days, 2)), np.empty(days)
    day_of, leg_of, shares = (
        np.empty(2 * days, np.int64),
        np.arange(2 * days) % 2,
        np.empty(2 * days),
    )
    book = execution.blank_journal(days, 2, 2 * days)
    previous, orders = Thresholds(np.nan, 0.0, 0, 0.0, 0.0), 0
    for row in range(len(table)):
        entry, stop, max_days, gross, rehedge, fee_bps, borrow_rate = table[row]
        levels = Thresholds(entry, stop, int(max_days), gross, rehedge)
        if levels != previous:  # costs change no decision
            decide(
                signals,
                levels,
                PairPosition(0.0, 0.0, 0.0, 0.0, 0, NONE),
                days - 1,
                reasons,
                wanted,
            )
            previous, orders = levels, 0
            for day in range(days):
                if reasons[day] != NONE:
                    day_of[orders] = day_of[orders + 1] = day
                    shares[orders], shares[orders + 1] = wanted[day, 0], wanted[day, 1]
                    orders += 2
        fee.fill(fee_bps / 1e4)
        book.held.fill(0.0)
        tickets = SortedOrders(day_of[:orders], leg_of[:orders], shares[:orders])
        lived, trips = execute_orders(
            closes, tickets, legs, Rates(fee, fee, borrow_rate), capital, book
        )
        for trip in range(trips):
            gain, fees, borrow = (
                book.trip_money[trip, GROSS],
                book.trip_money[trip, FEES],
                book.trip_money[trip, BORROW],
            )
            closed = book.trip_orders[trip, CLOSED] >= 0
            for place, value in enumerate(
                (
                    1.0 if closed else 0.0,
                    1.0 if closed and gain > fees + borrow else 0.0,
                    gain,
                    fees,
                    borrow,
                )
            ):
                measures[place, row] += value
        measures[5, row] = book.equity[lived - 1] - capital
        measures[6, row] = drawdowns(book.equity[:lived], capital).max()
    return measures
