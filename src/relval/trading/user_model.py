"""A user's trading model, whose step returns the shares that it wants."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from relval.data import Prices
from relval.engine import UserFit, UserModel
from relval.store import storable
from relval.trading.decisions import Decisions, Orders
from relval.trading.marks import recognise_limit


@dataclass(frozen=True)
class UserSharesModel:
    """Puts a user's ``fit`` and ``step`` on the ledger, under the same price limits."""

    user_model: UserModel
    price_limit: float | None = None

    def fit(self, past: Prices, seed: int) -> "UserSharesFit":
        """Fit the user's model."""
        return UserSharesFit(
            self.user_model.fit(past, seed), recognise_limit(past.closes, self.price_limit)
        )


@storable("targets")
@dataclass(frozen=True)
class UserSharesFit:
    """The user's fit. Its output is shares: one number for each asset, or a dict by name."""

    fitted: UserFit
    limit: float

    def step(self, state: Any, now: Prices) -> tuple[Decisions, Any]:
        """Turn the day's targets into orders."""
        untouched, own = (np.ones(len(now.assets), bool), None) if state is None else state
        output, own = self.fitted.step(own, now)
        wanted = self.fitted.by_asset(output, now.assets)
        orders = Orders.from_targets(wanted[None], untouched)
        decisions = Decisions(days=1, orders=orders, wanted=wanted, limit=self.limit)
        return decisions, (untouched & (wanted == 0), own)
