"""The market that the trading studies share: execution, the ledger, results and orders."""

from relval.trading.account import Account, AccountStepper
from relval.trading.anomalies import price_anomalies
from relval.trading.decisions import Decisions, Orders
from relval.trading.execution.market import LastBar, Market, last_marks, market_of
from relval.trading.execution.price_limits import PriceLimit, recognise_limit
from relval.trading.execution.terms import TradingTerms
from relval.trading.ledger import COSTS, Ledger, settle, settle_models
from relval.trading.orders import HedgedPosition, absent_assets, order_sheet, real_book
from relval.trading.reading import is_liquid, market_series, on_calendar, read_market, with_tags
from relval.trading.rebasing import align, remember, restore
from relval.trading.results.assembly import decision_tables, trading_results, validation_score
from relval.trading.results.measures import Evaluator, universe_returns
from relval.trading.user_model import UserSharesModel

__all__ = [
    "COSTS", "Account", "AccountStepper", "Decisions", "Evaluator", "HedgedPosition", "LastBar",
    "Ledger", "Market", "Orders", "PriceLimit", "TradingTerms", "UserSharesModel", "absent_assets",
    "align", "decision_tables", "is_liquid", "last_marks", "market_of", "market_series",
    "on_calendar", "order_sheet", "price_anomalies", "read_market", "real_book",
    "recognise_limit", "remember",
    "restore", "settle", "settle_models", "trading_results", "universe_returns", "validation_score",
    "with_tags",
]  # fmt: skip
