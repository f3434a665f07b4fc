"""The one ledger: decisions in, money out."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
import polars as pl

from relval.data import Prices
from relval.settings import CostSettings
from relval.trading import execution
from relval.trading.decisions import Decisions, Orders
from relval.trading.marks import Tradability, last_marks, tradability


@dataclass(frozen=True, kw_only=True)
class AccountTerms:
    """The account's terms. Fees and taxes are shares of the value traded; a tax may vary by day."""

    capital: float
    fee: float = 0.0
    borrow_rate: float = 0.0
    buy_tax: float | np.ndarray = 0.0
    sell_tax: float | np.ndarray = 0.0

    @classmethod
    def of(cls, costs: CostSettings, capital: float) -> Self:
        """The terms that a command's settings give."""
        return cls(capital=capital, fee=costs.fee_bps / 1e4, borrow_rate=costs.borrow_rate)


@dataclass(frozen=True, kw_only=True, eq=False)
class Ledger:
    """One model's account. Each array has a row for each day, up to and including any ruin.

    Attributes
    ----------
    gross, fees, borrow, traded : money, by day. Fees include taxes.
    held, marks : (days, assets) net shares after the day's fills, and last traded prices.
    trips : one row for each round trip: ``book``, ``asset`` and ``shares`` of its first leg,
        ``opened`` and ``closed`` as days (null while open), ``reason``, and its money.
    no_price, locked : how many orders lapsed for each cause.
    """

    terms: AccountTerms
    equity: np.ndarray
    gross: np.ndarray
    fees: np.ndarray
    borrow: np.ndarray
    traded: np.ndarray
    held: np.ndarray
    marks: np.ndarray
    trips: pl.DataFrame
    no_price: int
    locked: int

    @property
    def ruined(self) -> bool:
        """Whether equity ran out, on the last day here."""
        return bool(self.equity[-1] <= 0)

    @property
    def opening(self) -> np.ndarray:
        """Equity at the start of each day."""
        return np.append(self.terms.capital, self.equity[:-1])

    @property
    def returns(self) -> np.ndarray:
        """Daily returns on equity, after costs."""
        return (self.gross - self.fees - self.borrow) / self.opening

    @property
    def values(self) -> np.ndarray:
        """(days, assets) each holding's worth at the close; negative for a short."""
        return np.where(self.held != 0, self.held * self.marks, 0.0)

    @property
    def gains(self) -> np.ndarray:
        """(days, assets) each holding's gain before costs."""
        gains = np.zeros(self.held.shape)
        np.multiply(
            self.held[:-1], np.diff(self.marks, axis=0), gains[1:], where=self.held[:-1] != 0
        )
        return gains


def settle(closes: Tradability, orders: Orders, terms: AccountTerms) -> Ledger:
    """Fill each order at the close after its own, and keep the account.

    >>> closes = tradability(np.array([[100.0], [100], [110], [120]]))
    >>> buy_then_sell = Orders.from_targets(np.array([[10.0], [0], [0], [0]]))
    >>> settle(closes, buy_then_sell, AccountTerms(capital=1000, fee=0.001)).equity
    array([1000. ,  999. , 1097.9, 1097.9])
    """
    length, assets = closes.marks.shape
    legs, leg_of = _legs(orders, assets)
    by_day = np.argsort(orders.day.astype(np.int64) * len(legs.book) + leg_of, kind="stable")
    tickets = execution.SortedOrders(
        orders.day[by_day].astype(np.int64), leg_of[by_day], orders.shares[by_day]
    )
    buy, sell = (np.full(length, terms.fee) + tax for tax in (terms.buy_tax, terms.sell_tax))
    rates = execution.Rates(buy, sell, float(terms.borrow_rate))
    book = execution.blank_journal(length, assets, len(by_day))
    days, trips = execution.execute_orders(closes, tickets, legs, rates, float(terms.capital), book)

    opening, closing = book.trip_orders[:trips].T
    opener, closer, is_open = by_day[opening], by_day[closing], pl.Series(closing < 0)
    gross, fees, borrow = book.trip_money[:trips].T
    table = pl.DataFrame(
        {
            "book": orders.book[opener].astype(np.int64),
            "asset": orders.asset[opener].astype(np.int64),
            "shares": orders.shares[opener],
            "opened": orders.day[opener].astype(np.int64) + 1,
            "closed": pl.Series(orders.day[closer] + 1, dtype=pl.Int64).set(is_open, None),
            "reason": pl.Series(orders.reason[closer], dtype=pl.Int8).set(is_open, None),
            "gross": gross,
            "fees": fees,
            "borrow": borrow,
            "net": gross - fees - borrow,
        }
    )
    return Ledger(
        terms=terms,
        equity=book.equity[:days],
        gross=book.daily[:days, execution.GROSS],
        fees=book.daily[:days, execution.FEES],
        borrow=book.daily[:days, execution.BORROW],
        traded=book.daily[:days, execution.TRADED],
        held=book.held[:days],
        marks=closes.marks[:days],
        trips=table,
        no_price=int(np.count_nonzero(book.outcome == execution.NO_PRICE)),
        locked=int(np.count_nonzero(book.outcome == execution.LOCKED)),
    )


def settle_steps(
    prices: Prices, first: int, steps: Sequence[Decisions], terms: AccountTerms
) -> Ledger:
    """Settle a model's consecutive steps, the first of which began on day `first` of `prices`."""
    lengths = np.array([step.days for step in steps])
    orders = Orders.joined([step.orders for step in steps], lengths.cumsum() - lengths)
    limits = np.repeat([step.limit for step in steps], lengths)
    before = last_marks(prices.closes[:first]) if first else None
    closes = tradability(prices.traded[first : first + len(limits)], limits, before)
    return settle(closes, orders, terms)


def _legs(orders: Orders, assets: int) -> tuple[execution.Legs, np.ndarray]:
    """The distinct legs, sorted by book and asset, and each order's leg."""
    keys = pl.Series(orders.book.astype(np.int64) * assets + orders.asset)
    distinct = keys.unique().sort().to_numpy()
    book = np.unique(distinct // assets, return_inverse=True)[1]
    return execution.Legs(distinct % assets, book), np.searchsorted(distinct, keys.to_numpy())
