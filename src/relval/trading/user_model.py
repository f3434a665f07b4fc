"""A user's trading model, whose step returns the shares that it wants."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from relval.data import Prices
from relval.engine import UserFit, UserModel
from relval.store import storable
from relval.trading.account import Account, AccountStepper
from relval.trading.decisions import Decisions
from relval.trading.execution.market import MEMBER, PRICED, LastBar
from relval.trading.execution.price_limits import PriceLimit, recognise_limit
from relval.trading.execution.terms import TradingTerms


@dataclass(frozen=True)
class UserSharesModel:
    """Puts a user's ``fit`` and ``step`` in the same market as the study's own models."""

    user_model: UserModel
    terms: TradingTerms
    capital: float
    price_limit: float | None = None

    def fit(self, past: Prices, seed: int) -> UserSharesFit:
        """Fit the user's model."""
        limit, start = recognise_limit(past, self.price_limit), Account.empty(past, self.capital)
        return UserSharesFit(self.user_model.fit(past, seed), self.terms, limit, start)


@storable("trading.user_shares")
@dataclass(frozen=True)
class UserSharesFit:
    """The user's fit. Its output is shares: one number for each asset, or a dict by name."""

    fitted: UserFit
    terms: TradingTerms
    limit: PriceLimit
    start: Account | None

    def step(self, state: Any, now: Prices) -> tuple[Decisions, Any]:
        """Fill yesterday's orders, and turn the bar's targets into new ones.

        Only members are held, and only assets that can be borrowed are shorted. A halted asset
        gets no order.
        """
        account, own = state or (self.start, None)
        if not isinstance(account, Account):  # format 1 kept no account
            flat = np.zeros(len(now.assets))
            account = Account(flat, flat, math.inf, LastBar(np.full(len(flat), np.nan)))
        stepper = AccountStepper(account, now, self.terms, self.limit)
        stepper.fill(0)
        output, own = self.fitted.step(own, stepper.seen())
        wanted, held = self.fitted.by_asset(output, now.assets), stepper.positions.shares
        status, lot = stepper.market.status[-1], stepper.market.lot[-1]
        if self.terms.lot:
            wanted = np.where(wanted == held, held, np.round(wanted / lot) * lot)
        wanted[(status & MEMBER == 0) | ((wanted < 0) & ~now.tags.get("shortable", np.True_))] = 0.0
        sent = (wanted != held) & (status & PRICED > 0)
        stepper.positions.wanted[sent] = stepper.wanted[0, sent] = wanted[sent]
        decisions, account = stepper.finish()
        return decisions, (account, own)


@storable("targets")
def _from_format_1(fitted: UserFit, limit: float) -> UserSharesFit:
    return UserSharesFit(fitted, TradingTerms(), PriceLimit(limit), None)
