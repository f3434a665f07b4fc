"""The stat-arb accounts and learned rule of format 1, as today's."""

import numpy as np

from relval.engine import UserFit
from relval.statarb.models.account import Constraints
from relval.statarb.rules.learned import SHOWN_HORIZON, LearnedRule
from relval.statarb.rules.planning import Policy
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


@storable("statarb.learned_rule")
def _learned_rule(
    *,
    coefficients: dict[str, float],
    regressor: UserFit | None,
    risks: np.ndarray,
    loadings: np.ndarray,
    aversion: float,
    patience: float,
) -> LearnedRule:
    """It had one horizon and a fixed aversion, and sent every trade however small."""
    return LearnedRule(
        names=tuple(coefficients),
        sources=("all features",) * len(coefficients),
        coefficients=np.array([list(coefficients.values())]),
        regressor=regressor,
        regressor_names=(),
        risks=risks,
        loadings=loadings,
        aversion=aversion,
        least_aversion=None,
        policy=Policy((SHOWN_HORIZON,), risk=1.0, patience=patience, tolerance=0.0),
    )
