"""The one ledger: decisions in, money out."""

import functools
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl

from relval.data import Prices
from relval.trading.decisions import Decisions, Orders
from relval.trading.execution import journal, kernel
from relval.trading.execution.market import PRICED, LastBar, Market, market_of
from relval.trading.execution.terms import TradingTerms

COSTS = {
    "fees": kernel.FEES,
    "spread": kernel.SPREAD,
    "impact": kernel.IMPACT,
    "borrow": kernel.BORROW,
    "financing": kernel.FINANCING,
}
"""Each kind of cost, and its column in the kernel. Fees include taxes."""
_OUTCOMES = {
    "capped_orders": kernel.CAPPED,
    "blocked_no_price": kernel.NO_PRICE,
    "blocked_at_limit": kernel.LOCKED,
    "blocked_not_member": kernel.NOT_MEMBER,
}


@dataclass(frozen=True, kw_only=True, eq=False)
class Ledger:
    """One model's account. Each array has a row for each bar, up to and including any ruin.

    Attributes
    ----------
    gross, traded : money, by bar.
    costs : money by bar, for each of `COSTS`.
    held : (bars, assets) net shares after the bar's fills.
    unfilled : how many orders were cut short or lapsed, by cause.
    """

    market: Market
    capital: float
    equity: np.ndarray
    gross: np.ndarray
    costs: Mapping[str, np.ndarray]
    traded: np.ndarray
    held: np.ndarray
    unfilled: Mapping[str, int]
    tabulate_trips: Callable[[], pl.DataFrame]

    @functools.cached_property
    def trips(self) -> pl.DataFrame:
        """One row for each round trip.

        It has the ``book``, the ``asset`` and ``shares`` of the first fill, ``opened`` and
        ``closed`` as bars (null while open), the ``reason``, and its money.
        """
        return self.tabulate_trips()

    @property
    def ruined(self) -> bool:
        """Whether equity ran out, on the last bar here."""
        return bool(self.equity[-1] <= 0)

    @property
    def opening(self) -> np.ndarray:
        """Equity at the start of each bar."""
        return np.append(self.capital, self.equity[:-1])

    @property
    def total_costs(self) -> np.ndarray:
        """Every cost together, by bar."""
        return np.sum(list(self.costs.values()), axis=0)

    @property
    def returns(self) -> np.ndarray:
        """Each bar's return on equity, after costs."""
        return (self.gross - self.total_costs) / self.opening

    @property
    def marks(self) -> np.ndarray:
        """(bars, assets) the last traded prices."""
        return self.market.marks[1 : len(self.held) + 1]

    @property
    def halted(self) -> np.ndarray:
        """(bars, assets) the holdings that had no price."""
        return (self.market.status[1 : len(self.held) + 1] & PRICED == 0) & (self.held != 0)

    @property
    def weights(self) -> np.ndarray:
        """(bars, assets) each holding's worth over equity, and 0 while it is halted."""
        worth = self.held * self.marks * self.market.multiplier / self.opening[:, None]
        return np.where((self.held != 0) & ~self.halted, worth, 0.0)

    @property
    def gains(self) -> np.ndarray:
        """(bars, assets) each holding's gain before costs."""
        fills, marks = self.market.fills[1 : len(self.held) + 1], self.marks
        gains = np.where(self.held != 0, self.held * (marks - fills), 0.0)
        gains[1:] += np.where(self.held[:-1] != 0, self.held[:-1] * (fills[1:] - marks[:-1]), 0.0)
        return gains * self.market.multiplier


def settle(market: Market, orders: Orders, capital: float) -> Ledger:
    """Fill each order on the bar after its own, and keep the account.

    Examples
    --------
    >>> prices = Prices(np.arange(4), ("A",), np.array([[100.0], [100], [110], [120]]))
    >>> buy_then_sell = Orders.from_targets(np.array([[10.0], [0], [0], [0]]))
    >>> settle(market_of(prices, TradingTerms(fee=0.001)), buy_then_sell, 1000).equity
    array([1000. ,  999. , 1097.9, 1097.9])
    """
    assets = market.marks.shape[1]
    asset, book, leg_of = _legs(orders, assets)
    in_order = (orders.day[1:] >= orders.day[:-1]).all()
    by_bar = slice(None) if in_order else np.argsort(orders.day, kind="stable")
    columns = (orders.day, leg_of, orders.shares, orders.reason)
    kinds = (np.int32, np.int32, np.float64, np.int8)
    arranged = (
        np.ascontiguousarray(each[by_bar], kind) for each, kind in zip(columns, kinds, strict=True)
    )
    positions = kernel.Positions.of(asset, np.unique(book, return_inverse=True)[1], assets, capital)
    posted = journal.post(market, journal.SortedOrders(*arranged), positions)
    return Ledger(
        market=market,
        capital=float(capital),
        equity=posted.equity,
        gross=posted.money[:, kernel.GAIN] + posted.money[:, kernel.LATE_GAIN],
        costs={name: posted.money[:, column] for name, column in COSTS.items()},
        traded=posted.money[:, kernel.TRADED],
        held=posted.held,
        tabulate_trips=functools.partial(_trips, posted, asset, book),
        unfilled={name: int(positions.outcomes[entry]) for name, entry in _OUTCOMES.items()},
    )


def settle_models(
    prices: Prices,
    first: int,
    steps: Mapping[str, Sequence[Decisions]],
    terms: TradingTerms,
    capital: float,
) -> dict[str, Ledger]:
    """Settle each model's consecutive steps, which began on bar `first` of `prices`."""
    before = LastBar.of(prices.rows(slice(first))) if first else None
    markets: dict[bytes, Market] = {}
    ledgers = {}
    for name, own in steps.items():
        lengths = np.array([step.days for step in own])
        limits = np.repeat(np.array([step.limit for step in own], float), lengths, axis=0)
        if (key := limits.tobytes()) not in markets:
            markets[key] = market_of(
                prices.rows(slice(first, first + len(limits))), terms, before, limits
            )
        orders = Orders.joined([step.orders for step in own], lengths.cumsum() - lengths)
        ledgers[name] = settle(markets[key], orders, capital)
    return ledgers


def _legs(orders: Orders, assets: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The asset and the book of each distinct leg, sorted by book; and each order's leg."""
    if np.array_equal(orders.book, orders.asset):
        return np.arange(assets), np.arange(assets), orders.asset
    keys, leg_of = np.unique(
        orders.book.astype(np.int64) * assets + orders.asset, return_inverse=True
    )
    return keys % assets, keys // assets, leg_of


def _trips(posted: journal.Journal, asset: np.ndarray, book: np.ndarray) -> pl.DataFrame:
    leg, opened, closed, reason = posted.trips.T
    money = posted.trip_money
    columns = {"book": book[leg], "asset": asset[leg], "shares": posted.trip_shares}
    columns |= {"opened": opened, "closed": closed, "reason": reason}
    columns["gross"] = money[:, kernel.GAIN] + money[:, kernel.LATE_GAIN]
    table = pl.DataFrame(columns | {name: money[:, column] for name, column in COSTS.items()})
    is_closed = pl.col("closed") >= 0
    return table.with_columns(
        pl.col("opened").cast(pl.Int64),
        pl.when(is_closed).then(pl.col("closed").cast(pl.Int64)),
        pl.when(is_closed).then(pl.col("reason").cast(pl.Int8)),
        net=pl.col("gross") - pl.sum_horizontal(*COSTS),
    )
