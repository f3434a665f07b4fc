"""From wanted weights to orders, within the account's limits.

Positions are sized on equity and trade from what is really held, so a model follows its own fills.
It keeps no accounts: the ledger settles the orders, and a test holds the two in agreement.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from relval.data import Prices
from relval.evaluation import YEAR
from relval.kernels import kernel
from relval.statarb.markets import stamp_duty
from relval.statarb.settings import RunSettings
from relval.store import storable
from relval.trading import Decisions, Orders, can_fill, tradability

_USUAL_CAP, _EQUAL_SHARES = 0.02, 5


class DailyState(NamedTuple):
    """What a rule knows at a close: the day of the block, its (assets,) weights, which assets
    have a price, and the mean cost of a purchase and a sale."""

    day: int
    held: np.ndarray
    priced: np.ndarray
    cost: float


WeightFunction = Callable[[DailyState], np.ndarray]
"""Gives the (assets,) weights wanted, as shares of equity."""


@storable("statarb.book")
@dataclass(frozen=True)
class Account:
    """The shares held and wanted, the last traded prices (0 before the first), and equity."""

    held: np.ndarray
    wanted: np.ndarray
    marks: np.ndarray
    equity: float

    @classmethod
    def empty(cls, marks: np.ndarray, capital: float) -> Self:
        """All in cash."""
        return cls(np.zeros(len(marks)), np.zeros(len(marks)), np.nan_to_num(marks), capital)


@storable("statarb.mandate")
@dataclass(frozen=True, kw_only=True)
class Constraints:
    """What the account may hold, and what it pays. `limit` is the daily price limit, or 0."""

    long_only: bool
    cap: float
    gross: float
    lot: float | None
    limit: float
    fee: float
    borrow_rate: float
    market: str | None

    @classmethod
    def of(cls, settings: RunSettings, targets: int, limit: float) -> Self:
        """The mandate of a fold that trades so many stocks."""
        usual = min(max(_USUAL_CAP, _EQUAL_SHARES / max(targets, 1)), 1.0)
        return cls(
            long_only=settings.long_only,
            cap=settings.max_weight or usual,
            gross=min(settings.leverage, 1.0) if settings.long_only else settings.leverage,
            lot=settings.lot,
            limit=limit,
            fee=settings.fee_bps / 1e4,
            borrow_rate=settings.borrow_rate,
            market=settings.market,
        )

    def trade(
        self, account: Account, now: Prices, choose: WeightFunction, shown: Mapping[str, np.ndarray]
    ) -> tuple[Decisions, Account]:
        """Go through a block, and return the last book.

        The decisions' extras are `shown`, ``equity``, and ``cuts``: on how many days the mandate
        cut the weights that were wanted.
        """
        closes = tradability(
            now.traded, self.limit, np.where(account.marks > 0, account.marks, np.nan)
        )
        buy, sell = (self.fee + tax for tax in stamp_duty(self.market, now.times))
        wanted, sent = np.zeros(now.closes.shape), np.zeros(now.closes.shape, bool)
        cuts = 0
        for day, marks in enumerate(np.nan_to_num(closes.marks)):
            rates = buy[day], sell[day], self.borrow_rate / YEAR
            access = closes.access[day]
            held, gain = _close(account.held, account.wanted, account.marks, marks, access, rates)
            equity = account.equity + gain if account.equity > 0 else 0.0
            if equity > 0:
                today = DailyState(
                    day, held * marks / equity, access > 0, (buy[day] + sell[day]) / 2
                )
                asked = np.where(today.priced, choose(today), today.held)
                weights = self._allowed(asked, today)
                cuts += bool(np.abs(weights - asked).max() > 1e-9)
                moves = np.flatnonzero(weights != today.held)
                wanted[day] = held
                wanted[day, moves] = self._shares(weights[moves], equity / marks[moves])
                sent[day] = wanted[day] != held
            account = Account(held, wanted[day].copy(), marks.copy(), float(equity))
        days, assets = (index.astype(np.int32) for index in np.nonzero(sent))
        decisions = Decisions(
            days=len(wanted),
            orders=Orders(days, assets, assets, wanted[sent], np.zeros(len(days), np.int8)),
            wanted=account.wanted,
            limit=self.limit,
            extra={**shown, "equity": account.equity, "cuts": cuts},
        )
        return decisions, account

    def _allowed(self, asked: np.ndarray, today: DailyState) -> np.ndarray:
        """Clip each weight, then scale the whole. A holding with no price stays as it is."""
        weights = np.clip(asked, 0 if self.long_only else -self.cap, self.cap) * today.priced
        stuck = today.held * ~today.priced
        room, gross = max(self.gross - np.abs(stuck).sum(), 0), np.abs(weights).sum()
        return stuck + (weights * (room / gross) if gross > room * (1 + 1e-9) else weights)

    def _shares(self, weights: np.ndarray, all_in: np.ndarray) -> np.ndarray:
        """The nearest whole lots that respect the cap. `all_in` is the shares that equity buys."""
        if self.lot is None:
            return weights * all_in
        most = np.floor(self.cap * all_in / self.lot)
        return np.clip(np.round(weights * all_in / self.lot), -most, most) * self.lot + 0.0


@kernel
def _close(
    held: np.ndarray,
    wanted: np.ndarray,
    before: np.ndarray,
    marks: np.ndarray,
    access: np.ndarray,
    rates: tuple[float, float, float],
) -> tuple[np.ndarray, float]:
    """The shares held after a close's fills, and the day's gain after costs."""
    buy, sell, borrow = rates
    held, gain = held.copy(), 0.0
    for i in range(len(held)):
        gain += held[i] * (marks[i] - before[i]) + borrow * min(held[i], 0.0) * before[i]
        change = wanted[i] - held[i]
        if can_fill(access[i], change):
            gain -= abs(change) * marks[i] * (buy if change > 0 else sell)
            held[i] = wanted[i]
    return held, gain
