"""The one execution kernel. It takes an account through one bar: carry, fills, costs and marks.

A *leg* is one asset within one *book*, such as a pair. A book's orders fill together or not at all,
and in proportion where an asset's capacity binds. What doesn't fill lapses. The account nets its
legs by asset, as a broker would: costs fall on the net change and borrow on the net short, and both
are shared out among the legs that caused them.

The ledger, each model's view of its own account and ``predict`` all go through `execute_bar`.
"""

from typing import NamedTuple, Self

import numpy as np

from relval.kernels import inline_kernel, kernel, lean_kernel
from relval.trading.execution.market import CAN_BUY, CAN_SELL, DORMANT, MEMBER, SETTLED, Market, at

GAIN, BORROW, FINANCING, LATE_GAIN, FEES, SPREAD, IMPACT, TRADED = range(8)
"""The columns of `Positions.money`. The first three are of the shares held before the bar's fill.
The late gain is of those held after it, from the fill to the close."""
FILLED, CAPPED, NO_PRICE, LOCKED, NOT_MEMBER = range(5)
"""What became of an order: the entries of `Positions.outcomes`."""

_DUST = 1e-9  # of a fill: what is left of lots that cancel is rounding
_NET, _SHORT, _BUYS, _SELLS, _CHANGE, _TURNED = range(6)


class Positions(NamedTuple):
    """An account's legs, which `execute_bar` changes in place. Those of a book are adjacent.

    Attributes
    ----------
    asset, book, shares : (legs,)
    wanted : (legs,) the shares to go to on the next bar. It equals `shares` where there is no
        order.
    change, money : (legs,) and (legs, 8) what the last bar did to each leg that was `active`.
    active : the legs that held or wanted shares; `execute_bar` returns how many.
    totals : (8,) the last bar's money, over all the legs.
    equity : (1,)
    outcomes : (5,) how many orders have met each end so far.
    """

    asset: np.ndarray
    book: np.ndarray
    shares: np.ndarray
    wanted: np.ndarray
    change: np.ndarray
    money: np.ndarray
    active: np.ndarray
    totals: np.ndarray
    equity: np.ndarray
    outcomes: np.ndarray
    by_asset: np.ndarray

    @classmethod
    def of(cls, asset: np.ndarray, book: np.ndarray, assets: int, equity: float) -> Self:
        """Return legs that hold nothing, in a market of so many `assets`."""
        legs = len(asset)
        return cls(
            np.array(asset, np.int64),
            np.array(book, np.int64),
            shares=np.zeros(legs),
            wanted=np.zeros(legs),
            change=np.zeros(legs),
            money=np.zeros((legs, 8)),
            active=np.zeros(legs, np.int64),
            totals=np.zeros(8),
            equity=np.array([equity], float),
            outcomes=np.zeros(5, np.int64),
            by_asset=np.zeros((assets, 6)),
        )


@kernel
def execute(market: Market, row: int, positions: Positions) -> int:
    """Call `execute_bar` from Python."""
    return execute_bar(market, row, positions)


@lean_kernel
def execute_bar(market: Market, row: int, positions: Positions) -> int:
    """Take the account from the close of ``row - 1`` to that of `row`; return its active legs.

    An account with no equity left fills nothing.
    """
    shares, wanted, active, totals = (
        positions.shares,
        positions.wanted,
        positions.active,
        positions.totals,
    )
    count, has_orders = 0, False
    for leg in range(len(shares)):
        if shares[leg] != 0 or wanted[leg] != 0:
            active[count] = leg
            count += 1
            has_orders |= wanted[leg] != shares[leg]
    for column in range(len(totals)):
        totals[column] = 0.0
    if count == 0:
        return 0
    equity = _carry(market, row, positions, count)
    if has_orders and equity > 0:
        _screen(market, row, positions, count)
        _ration(market, row, positions, count)
    _fill(market, row, positions, count)
    positions.equity[0] += net_gain(totals)
    return count


@inline_kernel
def net_gain(money: np.ndarray) -> float:
    """Return the gains in a row of money, less its costs."""
    costs = money[BORROW] + money[FINANCING] + money[FEES] + money[SPREAD] + money[IMPACT]
    return money[GAIN] + money[LATE_GAIN] - costs


@inline_kernel
def _carry(market: Market, row: int, positions: Positions, count: int) -> float:
    """Charge borrow and financing, and mark to the fill price. Return the equity at that point."""
    shares, sums, money, totals = (
        positions.shares,
        positions.by_asset,
        positions.money,
        positions.totals,
    )
    cash, longs, elapsed = positions.equity[0], 0.0, market.elapsed[row]
    for place in range(count):
        for column in range(sums.shape[1]):
            sums[positions.asset[positions.active[place]], column] = 0.0
    for place in range(count):
        leg = positions.active[place]
        asset = positions.asset[leg]
        if shares[leg] != 0 and not market.status[row, asset] & DORMANT:
            value = shares[leg] * market.marks[row - 1, asset] * market.multiplier[asset]
            sums[asset, _NET] += value
            sums[asset, _SHORT] += min(value, 0.0)
            cash -= value
            longs += max(value, 0.0)
    financing = -cash * market.financing[row] * elapsed / longs if cash < 0 < longs else 0.0
    for place in range(count):
        leg = positions.active[place]
        asset, gain, borrow, interest = positions.asset[leg], 0.0, 0.0, 0.0
        if shares[leg] != 0:
            size, before = shares[leg] * market.multiplier[asset], market.marks[row - 1, asset]
            gain = size * (market.fills[row, asset] - before)
            if size > 0 and not market.status[row, asset] & DORMANT:
                interest = size * before * financing
            elif size < 0 and sums[asset, _NET] < 0:
                owed = -sums[asset, _NET] * size * before / sums[asset, _SHORT]
                borrow = owed * at(market.borrow, row, asset) * elapsed
        money[leg, GAIN], money[leg, BORROW], money[leg, FINANCING] = gain, borrow, interest
        totals[GAIN] += gain
        totals[BORROW] += borrow
        totals[FINANCING] += interest
        positions.change[leg] = 0.0
    return positions.equity[0] + totals[GAIN] - totals[BORROW] - totals[FINANCING]


@inline_kernel
def _book_end(positions: Positions, first: int, count: int) -> int:
    """The place, among the active legs, just past the book that starts at `first`."""
    end, book = first + 1, positions.book[positions.active[first]]
    while end < count and positions.book[positions.active[end]] == book:
        end += 1
    return end


@inline_kernel
def _screen(market: Market, row: int, positions: Positions, count: int) -> None:
    """Set the change of each book whose every order can trade, and total them by asset and side."""
    shares, wanted, first = positions.shares, positions.wanted, 0
    while first < count:
        end, outcome = _book_end(positions, first, count), FILLED
        for place in range(first, end):
            leg = positions.active[place]
            status, change = market.status[row, positions.asset[leg]], wanted[leg] - shares[leg]
            if change == 0 or (status & SETTLED and wanted[leg] == 0):
                continue
            if not status & (CAN_BUY if change > 0 else CAN_SELL):
                outcome = LOCKED if status & (CAN_BUY | CAN_SELL) else NO_PRICE
            elif not status & MEMBER and wanted[leg] * change > 0:  # it may only be reduced
                outcome = NOT_MEMBER
        for place in range(first, end):
            leg = positions.active[place]
            asset, change = positions.asset[leg], wanted[leg] - shares[leg]
            if change != 0 and outcome != FILLED:
                positions.outcomes[outcome] += 1
            elif change != 0 and not market.status[row, asset] & SETTLED:
                positions.change[leg] = change
                positions.by_asset[asset, _BUYS if change > 0 else _SELLS] += abs(change)
        first = end


@inline_kernel
def _ration(market: Market, row: int, positions: Positions, count: int) -> None:
    """Scale each book's changes to its scarcest asset's capacity, and net them by asset.

    Purchases and sales each get the whole capacity, so their difference never exceeds it.
    """
    change, sums, first = positions.change, positions.by_asset, 0
    while first < count:
        end, share = _book_end(positions, first, count), 1.0
        for place in range(first, end):
            leg = positions.active[place]
            if change[leg] != 0:
                asset = positions.asset[leg]
                price = market.fills[row, asset] * market.multiplier[asset]
                asked = sums[asset, _BUYS if change[leg] > 0 else _SELLS] * price
                if asked * share > at(market.capacity, row - 1, asset):
                    share = at(market.capacity, row - 1, asset) / asked
        for place in range(first, end):
            leg = positions.active[place]
            if change[leg] != 0:
                positions.outcomes[CAPPED if share < 1 else FILLED] += 1
        if share < 1:
            _scale_book(market, row, positions, first, end, share)
        for place in range(first, end):
            leg = positions.active[place]
            sums[positions.asset[leg], _CHANGE] += change[leg]
            sums[positions.asset[leg], _TURNED] += abs(change[leg])
        first = end


@inline_kernel
def _scale_book(
    market: Market, row: int, positions: Positions, first: int, end: int, share: float
) -> None:
    """Fill a share of each order, in whole lots. A book opens with all its legs, or none."""
    is_whole = True
    for place in range(first, end):
        leg = positions.active[place]
        part, lot = positions.change[leg] * share, at(market.lot, row, positions.asset[leg])
        positions.change[leg] = np.trunc(part / lot) * lot if lot > 0 else part
        is_whole &= positions.change[leg] != 0 or positions.shares[leg] != 0
    if not is_whole:
        for place in range(first, end):
            positions.change[positions.active[place]] = 0.0


@inline_kernel
def _fill(market: Market, row: int, positions: Positions, count: int) -> None:
    """Make the changes and pay for them, settle what ends here, and let every order lapse."""
    shares, sums, money, totals = (
        positions.shares,
        positions.by_asset,
        positions.money,
        positions.totals,
    )
    for place in range(count):
        leg = positions.active[place]
        asset, change = positions.asset[leg], positions.change[leg]
        price = market.fills[row, asset] * market.multiplier[asset]
        traded = fees = spread = impact = 0.0
        if change != 0:
            net = sums[asset, _CHANGE]
            units = abs(net) * (abs(change) / sums[asset, _TURNED])
            traded = units * price
            fees = traded * (market.buy_fee[row] if net > 0 else market.sell_fee[row])
            if not np.isnan(market.unit_fee[asset]):
                fees = units * market.unit_fee[asset]
            spread = traded * at(market.half_spread, row, asset)
            impact = traded * at(market.impact, row - 1, asset) * np.sqrt(abs(net) * price)
            whole = change == positions.wanted[leg] - shares[leg]
            shares[leg] = positions.wanted[leg] if whole else shares[leg] + change
            if abs(shares[leg]) < _DUST * abs(change):
                shares[leg] = 0.0
        elif market.status[row, asset] & SETTLED:
            positions.change[leg], shares[leg] = -shares[leg], 0.0
        late = (
            shares[leg] * (market.marks[row, asset] * market.multiplier[asset] - price)
            if shares[leg] != 0
            else 0.0
        )
        money[leg, LATE_GAIN], money[leg, TRADED] = late, traded
        money[leg, FEES], money[leg, SPREAD], money[leg, IMPACT] = fees, spread, impact
        for column in range(LATE_GAIN, len(totals)):
            totals[column] += money[leg, column]
        positions.wanted[leg] = shares[leg]
