"""The ledger, and all else that the trading studies share."""

from relval.trading.access import Market, can_fill, last_marks, market, recognise_limit
from relval.trading.assessment import findings, validation_score
from relval.trading.decisions import Decisions, Orders
from relval.trading.ledger import Ledger, Terms, settle, settle_steps
from relval.trading.measures import evidence, measure
from relval.trading.rebasing import align, remember
from relval.trading.targets import TargetModel
from relval.trading.tomorrow import order_sheet

__all__ = [
    "Decisions", "Ledger", "Market", "Orders", "TargetModel", "Terms", "align", "can_fill",
    "evidence", "findings", "last_marks", "market", "measure", "order_sheet", "recognise_limit",
    "remember", "settle", "settle_steps", "validation_score",
]  # fmt: skip
