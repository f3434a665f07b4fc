"""The ledger, and all else that the trading studies share."""

from relval.trading.access import Market, can_fill, last_marks, market, recognise_limit
from relval.trading.assessment import decision_tables, findings, validation_score
from relval.trading.decisions import Decisions, Orders
from relval.trading.doubts import price_doubts
from relval.trading.ledger import Ledger, Terms, settle, settle_steps
from relval.trading.measures import evidence, measure
from relval.trading.reading import drop_carried, market_series, read_traded, with_tag
from relval.trading.rebasing import align, remember, restore
from relval.trading.targets import TargetModel
from relval.trading.tomorrow import Hedge, order_sheet

__all__ = [
    "Decisions", "Hedge", "Ledger", "Market", "Orders", "TargetModel", "Terms", "align", "can_fill",
    "decision_tables", "drop_carried", "evidence", "findings", "last_marks", "market",
    "market_series", "measure", "order_sheet", "price_doubts", "read_traded", "recognise_limit",
    "remember", "restore", "settle", "settle_steps", "validation_score", "with_tag",
]  # fmt: skip
