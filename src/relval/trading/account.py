"""A model's own account, for models that hold each asset by itself.

It goes through the same kernel as the ledger, so what a model sees is what it really holds.
"""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from relval.data import Prices, read_only_copy
from relval.store import storable
from relval.trading.decisions import Decisions, Orders
from relval.trading.execution.kernel import Positions, execute
from relval.trading.execution.market import LastBar, market_of
from relval.trading.execution.price_limits import PriceLimit
from relval.trading.execution.terms import TradingTerms


@storable("trading.account")
@dataclass(frozen=True)
class Account:
    """The (assets,) shares held and those wanted on the next bar, equity, and the last bar."""

    held: np.ndarray
    wanted: np.ndarray
    equity: float
    last: LastBar

    @classmethod
    def empty(cls, past: Prices, capital: float) -> Self:
        """Return an account that is all in cash at the end of `past`."""
        return cls(
            np.zeros(len(past.assets)), np.zeros(len(past.assets)), capital, LastBar.of(past)
        )


class AccountStepper:
    """Takes an account through a block of bars. For each: `fill`, decide, and write ``wanted``.

    Attributes
    ----------
    wanted : (bars, assets) the shares ordered after each bar; NaN where there is no order.
    """

    def __init__(
        self, account: Account, now: Prices, terms: TradingTerms, limit: PriceLimit
    ) -> None:
        self.now, self.limit, self.before = now, limit, account.last
        self.market = market_of(now, terms, account.last, limit)
        each = np.arange(len(now.assets))
        self.positions = Positions.of(each, each, len(each), account.equity)
        self.positions.shares[:], self.positions.wanted[:] = account.held, account.wanted
        self.wanted = np.full(now.closes.shape, np.nan)

    def fill(self, bar: int) -> None:
        """Execute the orders that stand, on this bar of the block."""
        execute(self.market, bar + 1, self.positions)

    def seen(self) -> Prices:
        """Return the block with the account's holdings and equity, for a user's model."""
        held = read_only_copy(self.positions.shares)
        return replace(self.now, holdings=held, equity=float(self.positions.equity[0]))

    def finish(self, extra: Mapping[str, Any] | None = None) -> tuple[Decisions, Account]:
        """Return the block's decisions, and the account after it."""
        positions = self.positions
        equity = float(positions.equity[0])
        decisions = Decisions(
            days=len(self.wanted),
            orders=Orders.from_targets(self.wanted),
            wanted=positions.wanted,
            limit=self.limit,
            extra={**(extra or {}), "equity": equity},
        )
        return decisions, Account(
            positions.shares, positions.wanted, equity, LastBar.of(self.now, self.before)
        )
