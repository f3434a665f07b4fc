"""A user's trading model, whose step returns the shares that it wants."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from relval.data import Prices
from relval.engine import Custom, CustomFit
from relval.store import storable
from relval.trading.access import recognise_limit
from relval.trading.decisions import Decisions, Orders


@dataclass(frozen=True)
class TargetModel:
    """Puts a user's ``fit`` and ``step`` on the ledger, under the same price limits."""

    custom: Custom
    price_limit: float | None = None

    def fit(self, past: Prices, seed: int) -> "TargetFit":
        """Fit the user's model."""
        return TargetFit(
            self.custom.fit(past, seed), recognise_limit(past.closes, self.price_limit)
        )


@storable("targets")
@dataclass(frozen=True)
class TargetFit:
    """The user's fit. Its output is shares: one number for each asset, or a dict by name."""

    fitted: CustomFit
    limit: float

    def step(self, state: Any, now: Prices) -> tuple[Decisions, Any]:
        """Turn the day's targets into orders."""
        untouched, own = (np.ones(len(now.assets), bool), None) if state is None else state
        output, own = self.fitted.step(own, now)
        wanted = self.fitted.by_asset(output, now.assets)
        orders = Orders.from_targets(wanted[None], untouched)
        decisions = Decisions(days=1, orders=orders, wanted=wanted, limit=self.limit)
        return decisions, (untouched & (wanted == 0), own)
