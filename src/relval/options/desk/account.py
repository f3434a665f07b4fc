"""A delta-hedged book of options, put through the one execution kernel.

Each contract and its hedge are one book, so they fill together or not at all. The hedges are netted
before they pay any fee.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import polars as pl

from relval.data import forward_filled
from relval.options.chain import YEAR, Chain
from relval.options.desk.contracts import Contracts
from relval.options.desk.history import ClosingQuotes
from relval.options.settings import BacktestSettings
from relval.trading import Ledger, Market, Orders, settle
from relval.trading.execution.journal import SETTLEMENT
from relval.trading.execution.market import CAN_BUY, CAN_SELL, FRESH, MEMBER, PRICED, SETTLED

UNDERLYING = "underlying"
PARTS = ("delta", "gamma", "vega", "theta", "rest")


def half_spreads(quotes: ClosingQuotes, stated: float | None) -> np.ndarray:
    """Return half of each quote's spread; of the `stated` one for a close; and else NaN."""
    half = (quotes["ask"] - quotes["bid"]) / 2
    return np.where(np.isnan(half), np.nan if stated is None else stated / 2, half)


def trade(contracts: Contracts, wanted: np.ndarray, settings: BacktestSettings) -> Ledger:
    """Order the (rows,) `wanted` contracts at each close, with their hedge, and keep the account.

    The underlying is the last asset. Financing is the interest on the options' value, and the
    carry that the forwards imply on the hedge's, so a riskless book earns nothing. Dividends that
    were given are paid on their ex-dates, and are no part of that carry.
    """
    dividends, net_spot = _cash_dividends(contracts.quotes, settings)
    is_settled, payoff = contracts.settlements(dividends)
    targets, is_quoted = contracts.table(wanted), contracts.rows >= 0
    # With no quote there is no new order, and what the last quote filled is still hedged.
    filled = forward_filled(np.where(is_quoted[1:], targets[:-1], np.nan))
    targets[1:] = np.where(is_quoted[1:] | (filled == 0), targets[1:], filled)
    targets[is_settled] = np.nan
    settles = np.diff(is_settled.astype(int), axis=0, append=is_settled[-1:]) > 0
    targets[settles] = 0.0  # a settlement closes the hedge too
    hedges = np.where(targets == 0, 0.0, -targets * contracts.delta * settings.multiplier)
    day, book = np.nonzero(~np.isnan(hedges))
    orders = Orders(
        day=np.tile(day, 2),
        book=np.tile(book, 2),
        asset=np.append(book, np.full(len(book), len(contracts.names))),
        shares=np.append(targets[day, book], hedges[day, book]),
        reason=np.tile(np.where(settles[day, book], SETTLEMENT, 0), 2),
    )
    ledger = settle(_market(contracts, is_settled, payoff, settings), orders, settings.capital)
    interest = _interest(contracts, ledger, net_spot)
    interest[1:] -= ledger.held[:-1, -1] * dividends[1 : len(interest)]
    equity = ledger.equity - interest.cumsum()
    return replace(ledger, equity=equity, costs={**ledger.costs, "financing": interest})


def profit_parts(contracts: Contracts, ledger: Ledger) -> dict[str, np.ndarray]:
    """Split each day's profit at the mid into `PARTS`, by the Greeks of the close before."""
    days = len(ledger.equity)
    units = (ledger.held * ledger.market.multiplier)[:-1]
    move = np.diff(contracts.spot)[: days - 1]
    as_quoted = (move / contracts.adjustment[: days - 1])[:, None]

    def total(greek: str, change: np.ndarray) -> np.ndarray:
        each = (contracts.values[greek] * contracts.scale)[: days - 1] * change[: days - 1]
        return np.nansum(units[:, :-1] * each, axis=1)

    parts = {
        "delta": total("delta", as_quoted) + units[:, -1] * move,
        "gamma": total("gamma", as_quoted**2 / 2),
        "vega": total("vega", np.diff(contracts.values["iv"], axis=0)),
        "theta": total("theta", contracts.years[:, None]),
    }
    parts = {name: np.append(0.0, values) for name, values in parts.items()}
    return parts | {"rest": ledger.gross - sum(parts.values())}


def asset_names(contracts: Contracts) -> Sequence[str]:
    """Return the names of a ledger's assets."""
    return [*contracts.names.tolist(), UNDERLYING]


def _market(
    contracts: Contracts, is_settled: np.ndarray, payoff: np.ndarray, settings: BacktestSettings
) -> Market:
    """Options are marked at the mid, and trade at the bid and the ask."""
    price, count = contracts.table("price"), len(contracts.names)
    half = contracts.table(half_spreads(contracts.quotes, settings.spread)) / price
    marks = forward_filled(
        np.where(is_settled, payoff, contracts.values["price"] * contracts.scale)
    )
    trades = PRICED | FRESH | CAN_BUY | CAN_SELL
    status = np.select([is_settled, ~np.isnan(half), ~np.isnan(price)], [SETTLED, trades, PRICED])

    def table(options: np.ndarray, underlying: np.ndarray | float) -> np.ndarray:
        both = np.column_stack([options, np.broadcast_to(underlying, len(options))])
        return np.vstack([both[:1], both])

    marks, none = table(marks, contracts.spot), np.zeros((1, count + 1))
    by_day = np.zeros(len(marks))
    return Market(
        marks=marks,
        fills=marks,
        status=(table(status, trades) | MEMBER).astype(np.int8),
        impact=none,
        capacity=none + np.inf,
        half_spread=table(np.nan_to_num(half), 0.0),
        borrow=none,
        lot=none,
        multiplier=np.append(np.full(count, settings.multiplier), 1.0),
        buy_fee=by_day + settings.fee_bps / 1e4,
        sell_fee=by_day + settings.fee_bps / 1e4,
        elapsed=by_day,
        financing=by_day,
        unit_fee=np.append(np.full(count, settings.contract_fee), np.nan),
    )


def _cash_dividends(
    quotes: ClosingQuotes, settings: BacktestSettings
) -> tuple[np.ndarray, np.ndarray]:
    """What goes ex on each day, and each row's spot less the dividends up to its expiry.

    Implied ex-dates are too rough to pay on, so those dividends stay in the carry.
    """
    paid, net_spot = np.zeros(len(quotes.times)), quotes["spot"].copy()
    if settings.dividends is None:
        return paid, net_spot
    chain, years = Chain.of(quotes), np.diff(quotes.times).astype(float) / YEAR
    for day, carry in enumerate(quotes.carries[:-1]):
        rows = slice(*quotes.bounds[day : day + 2])
        net_spot[rows] *= carry.net_of_dividends(chain[rows]).carried / chain.carried[rows]
        paid[day + 1] = carry.dividends.amounts[carry.dividends.times <= years[day] + 1e-9].sum()
    return paid, net_spot


def _interest(contracts: Contracts, ledger: Ledger, net_spot: np.ndarray) -> np.ndarray:
    quotes, days = contracts.quotes, len(ledger.equity)
    rates = pl.DataFrame(
        {
            "date": quotes["date"],
            "rate": -np.log(quotes["discount"]) / quotes["maturity"],
            "carry": np.log(quotes["forward"] / net_spot) / quotes["maturity"],
        }
    )
    _, rate, carry = rates.group_by("date", maintain_order=True).median().head(days - 1)
    worth = np.nan_to_num(ledger.held * ledger.marks * ledger.market.multiplier)[:-1]
    yearly = rate.to_numpy() * worth[:, :-1].sum(axis=1) + carry.to_numpy() * worth[:, -1]
    return np.append(0.0, yearly * contracts.years[: days - 1])
