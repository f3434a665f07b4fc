"""From ledgers to the fields of a result, and how tuning and audits read them."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from relval.data import Prices
from relval.engine import DecisionTable
from relval.report import ReportTable
from relval.trading.decisions import Decisions
from relval.trading.execution.terms import TradingTerms
from relval.trading.ledger import COSTS, Ledger, settle_models
from relval.trading.results.measures import (
    ACCOUNT_TABLES,
    HIGHLIGHTS,
    Evaluator,
    account_statistics,
    account_tables,
    by_sector,
    by_year,
    universe_returns,
)
from relval.trading.results.plots import trading_figures
from relval.trading.results.verdicts import judge, trading_notes, with_conditions
from relval.walkforward import Fold

_TABLES = {
    "Costs by kind": ("In money, over the whole period.", ("gross", *COSTS, "net")),
    "Exposure by model": (
        "Against equal weights in the universe. Exposures are means, over equity.",
        ("market_beta", "market_correlation", "hedged_sharpe", "net_exposure", "gross_exposure"),
    ),
    "Blocked fills": (
        "Orders that were cut short or lapsed, by cause, and the asset-bars held in a halt.",
        (
            "capped_orders",
            "blocked_no_price",
            "blocked_at_limit",
            "blocked_not_member",
            "halted_holdings",
        ),
    ),
}


def trading_results(
    prices: Prices,
    first: int,
    ledgers: Mapping[str, Ledger],
    headline: str,
    terms: TradingTerms,
    *,
    trials: int = 1,
    seed: int = 0,
    market: np.ndarray | None = None,
    against: str | None = None,
    tables: Sequence[str] = ACCOUNT_TABLES,
) -> dict[str, Any]:
    """Return the fields of a `Result` for ledgers that start on bar `first` of `prices`.

    Parameters
    ----------
    market : the returns of the strategy's own universe; by default, of all of `prices`.
    against : a name for that market, if it is the hurdle in place of cash.
    tables : which of the accounts' tables to make.
    """
    evaluator, lead = (
        Evaluator(prices.times[first:], prices.calendar, trials, seed),
        ledgers[headline],
    )
    market = universe_returns(prices, first) if market is None else market
    against, hurdle = (against, market) if against else ("cash", np.zeros(len(market)))
    excess = {name: each.returns - hurdle[: len(each.equity)] for name, each in ledgers.items()}
    models = {
        name: account_statistics(each, evaluator, terms.fee, hurdle, market)
        for name, each in ledgers.items()
    }
    comparisons = [
        {"model": name, "baseline": against} | evaluator.evidence(returns)
        for name, returns in excess.items()
    ]
    comparisons += [
        {"model": headline, "baseline": name} | evaluator.compare(excess[headline], returns)
        for name, returns in excess.items()
        if name != headline
    ]
    verdict = judge(headline, lead, evaluator, (against, hurdle), market)
    yearly = by_year(ledgers, evaluator)
    views = [
        ReportTable.of(
            title,
            caption,
            [{"model": name} | {key: own[key] for key in keys} for name, own in models.items()],
        )
        for title, (caption, keys) in _TABLES.items()
    ]
    if "sector" in prices.tags:
        caption = f"What {headline} held, over its equity: means over the period."
        views.append(
            ReportTable("Exposure by sector", caption, by_sector(lead, prices.tags["sector"]))
        )
    return {
        "models": models,
        "highlights": HIGHLIGHTS,
        "comparisons": comparisons,
        "verdict": with_conditions(verdict, lead, prices, terms),
        "notes": trading_notes(prices, evaluator.times, ledgers, lead, terms),
        "tables": account_tables(
            ledgers, prices.calendar.stamps(evaluator.times), prices.assets, tables
        ),
        "figures": trading_figures(
            ledgers, headline, evaluator, terms.fee, hurdle, yearly.filter(model=headline)
        ),
        "views": [*views, ReportTable("Results by year", "After costs.", yearly)],
    }


def validation_score(
    past: Prices, fold: Fold, outputs: Sequence[Decisions], settings: Any
) -> float:
    """Rank a model's outputs for tuning: by net Sharpe ratio, with staying in cash at zero."""
    terms = TradingTerms.of(settings)
    [ledger] = settle_models(past, fold.first, {"": outputs}, terms, settings.capital).values()
    ratio = Evaluator(past.times[fold.first :], past.calendar).sharpe(ledger.returns)
    return -np.inf if ledger.ruined else float(np.nan_to_num(ratio))


def decision_tables(*keys: str) -> tuple[DecisionTable, ...]:
    """Return what an audit compares: the positions, and any forecasts, which have these `keys`.

    A bar's positions were ordered the bar before, so its price moves them only by limiting a fill.
    """

    def never_limited(models: Sequence[Mapping[str, Any]]) -> bool:
        return not any(each.get("blocked_at_limit") or each.get("capped_orders") for each in models)

    return (
        DecisionTable("positions", "date", ("asset",), "shares", is_blind=never_limited),
        DecisionTable("forecasts", "date", keys, "predicted", False, lambda models: False),
    )
