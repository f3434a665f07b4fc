"""The ledger, and all else that the trading studies share."""

from relval.trading.anomalies import price_anomalies
from relval.trading.decisions import Decisions, Orders
from relval.trading.ledger import AccountTerms, Ledger, settle, settle_steps
from relval.trading.marks import Tradability, can_fill, last_marks, recognise_limit, tradability
from relval.trading.measures import account_statistics, sharpe_statistics
from relval.trading.orders import HedgedPosition, order_sheet
from relval.trading.reading import drop_carried, market_series, read_traded, with_tag
from relval.trading.rebasing import align, remember, restore
from relval.trading.results import decision_tables, trading_results, validation_score
from relval.trading.user_model import UserSharesModel

__all__ = [
    "AccountTerms",
    "Decisions",
    "HedgedPosition",
    "Ledger",
    "Orders",
    "Tradability",
    "UserSharesModel",
    "account_statistics",
    "align",
    "can_fill",
    "decision_tables",
    "drop_carried",
    "last_marks",
    "market_series",
    "order_sheet",
    "price_anomalies",
    "read_traded",
    "recognise_limit",
    "remember",
    "restore",
    "settle",
    "settle_steps",
    "sharpe_statistics",
    "tradability",
    "trading_results",
    "validation_score",
    "with_tag",
]  # fmt: skip
