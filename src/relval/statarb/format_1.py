"""The stat-arb accounts of format 1, as today's. They paid fees, taxes and borrow by the bar."""

import numpy as np

from relval.statarb.models.account import Constraints
from relval.store import storable
from relval.trading import Account, LastBar, PriceLimit, TradingTerms


@storable("statarb.book")
def _account(held: np.ndarray, wanted: np.ndarray, marks: np.ndarray, equity: float) -> Account:
    return Account(held, wanted, equity, LastBar(np.where(marks > 0, marks, np.nan)))


@storable("statarb.mandate")
def _constraints(
    *,
    long_only: bool,
    cap: float,
    gross: float,
    lot: float | None,
    limit: float,
    fee: float,
    borrow_rate: float,
    market: str | None,
) -> Constraints:
    terms = TradingTerms(
        fee=fee, borrow_rate=borrow_rate, per_bar=True, lot=lot or 0.0, market=market
    )
    return Constraints(
        long_only=long_only, cap=cap, gross=gross, limit=PriceLimit(limit), terms=terms
    )
