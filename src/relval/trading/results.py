"""What every trading study reports: measures, the verdict with its caveats, figures and tables."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from relval.data import JUMP, Prices, is_jump, plain_time
from relval.engine import DecisionTable
from relval.evaluation import YEAR, Verdict, compare_sharpe, drawdowns, on_strategy, sharpe
from relval.report import Figure, ReportTable, charts
from relval.trading.ledger import Ledger
from relval.trading.measures import (
    HIGHLIGHTS,
    account_statistics,
    account_tables,
    by_year,
    sharpe_statistics,
)


def decision_tables(*keys: str) -> tuple[DecisionTable, ...]:
    """What an audit compares: the positions, and any forecasts, whose rows have these `keys`.

    A day's positions were ordered the day before, so its price moves them only by locking a fill.
    """

    def never_locked(models: Sequence[Mapping[str, Any]]) -> bool:
        return not any(each.get("blocked_at_limit") for each in models)

    return (
        DecisionTable("positions", "date", ("asset",), "shares", is_blind=never_locked),
        DecisionTable("forecasts", "date", keys, "predicted", False, lambda models: False),
    )


def trading_results(
    prices: Prices,
    first: int,
    ledgers: Mapping[str, Ledger],
    headline: str,
    *,
    trials: int = 1,
    seed: int = 0,
    benchmark: tuple[str, np.ndarray] | None = None,
) -> dict[str, Any]:
    """The fields of a `Result` for ledgers that start on day `first` of `prices`.

    `benchmark` is a name and daily returns to be judged against, in place of cash.
    """
    times, lead = prices.times[first:], ledgers[headline]
    against, hurdle = benchmark or ("cash", np.zeros(len(times)))
    excess = {name: each.returns - hurdle[: len(each.equity)] for name, each in ledgers.items()}
    models = {
        name: account_statistics(each, hurdle, trials=trials, seed=seed)
        for name, each in ledgers.items()
    }
    comparisons: dict[str, dict[str, Any]] = {
        name: {"model": name, "baseline": against}
        | sharpe_statistics(returns, trials=trials, seed=seed)
        for name, returns in excess.items()
    }
    among = []
    for name in [name for name in ledgers if name != headline]:
        days = min(len(excess[headline]), len(excess[name]))
        gap = compare_sharpe(excess[headline][:days], excess[name][:days], seed=seed)
        among.append({"model": headline, "baseline": name} | gap)
    verdict = on_strategy(headline, comparisons[headline], against=against, trials=trials)
    at_jumps = np.where(is_jump(lead.marks), lead.gains, 0.0).sum(axis=1)
    if verdict.finding == "edge" and at_jumps.sum() > 0:
        rest = sharpe_statistics(
            excess[headline] - at_jumps / lead.opening, trials=trials, seed=seed
        )
        without = on_strategy(headline, rest, against=against, trials=trials)
        if without.finding != "edge":
            verdict = Verdict(f"{without.text} That leaves out its gains on price jumps.")
    yearly = by_year(ledgers, times)
    return {
        "models": models,
        "highlights": HIGHLIGHTS,
        "comparisons": [*comparisons.values(), *among],
        "verdict": _with_caveats(verdict, headline, lead, times),
        "notes": _notes(prices, first, ledgers, lead),
        "tables": account_tables(ledgers, times, prices.assets),
        "figures": _figures(times, ledgers, headline, yearly.filter(model=headline)),
        "views": [ReportTable("Results by year", "After costs.", yearly)],
    }


def validation_score(ledger: Ledger) -> float:
    """How tuning ranks an account: by net Sharpe ratio, with staying in cash at zero."""
    return -np.inf if ledger.ruined else float(np.nan_to_num(sharpe(ledger.returns)))


def _with_caveats(verdict: Verdict, name: str, ledger: Ledger, times: np.ndarray) -> Verdict:
    if ledger.ruined:
        day = plain_time(times[len(ledger.equity) - 1])
        return Verdict(
            f"There is no evidence of an edge: {name} lost all its capital on {day}.", "worse"
        )
    net = ledger.equity[-1] - ledger.terms.capital
    at_jumps = ledger.gains[is_jump(ledger.marks)]
    if net and (share := at_jumps.sum() / net) >= 0.5:
        verdict = verdict.adding(
            f"Price jumps of over {JUMP - 1:.0%}, which may be splits or bad ticks, make "
            f"{share:.0%} of the result ({np.count_nonzero(at_jumps):,} in all)."
        )
    if verdict.finding == "edge" and (ledger.held < 0).any():
        rate = ledger.terms.borrow_rate
        verdict = verdict.adding(f"This assumes that every short could be borrowed at {rate:.1%}.")
    return verdict


def _notes(prices: Prices, first: int, ledgers: Mapping[str, Ledger], lead: Ledger) -> list[str]:
    terms = lead.terms
    notes = [
        f"Orders fill at the next close, and pay {terms.fee * 1e4:g} bp a side and "
        f"{terms.borrow_rate:.1%} a year on shorts. Cash earns nothing."
    ]
    if lead.no_price or lead.locked:
        notes.append(
            f"{lead.no_price:,} of the headline's orders lapsed for want of a price, and "
            f"{lead.locked:,} at a price limit."
        )
    untraded = np.isnan(prices.closes[first : first + len(lead.held)]) & (lead.held != 0)
    if untraded.any():
        notes.append(
            f"Holdings had no price on {untraded.sum():,} stock-days, {untraded[-1].sum():,} of "
            "them on the last day. They stay marked at their last price until they trade again."
        )
    for name, ledger in ledgers.items():
        if ledger.ruined:
            day = plain_time(prices.times[first + len(ledger.equity) - 1])
            notes.append(f"{name} was ruined on {day}, and has no returns after it.")
    years, gone = len(prices.times) / YEAR, np.isnan(prices.closes[-YEAR:]).all(axis=0).mean()
    if len(prices.assets) >= 100 and years >= 4 and gone < 0.005 * years:
        notes.append(
            f"In {years:.0f} years {gone:.1%} of the assets stop trading, so the panel looks "
            "like survivors. That flatters buying losers."
        )
    return notes


def _figures(
    times: np.ndarray, ledgers: Mapping[str, Ledger], headline: str, yearly: Any
) -> list[Figure]:
    lead = ledgers[headline]
    lived, capital = times[: len(lead.equity)], float(lead.terms.capital)
    ordered = {headline: lead, **ledgers}
    fees = np.linspace(0, max(4e4 * lead.terms.fee, 20), 21)
    equities = [
        charts.line(
            times[: len(each.equity)], each.equity / capital - 1, name, width=1.2 + (each is lead)
        )
        | {"zorder": int(each is lead)}
        for name, each in ordered.items()
    ]
    by_fee = [
        charts.line(fees, [sharpe(_returns_at(each, fee / 1e4)) for fee in fees], name)
        for name, each in ordered.items()
    ]
    before_and_after = [
        charts.line(lived, lead.equity / capital - 1, "net"),
        charts.line(lived, lead.gross.cumsum() / capital, "gross", color=charts.GREY),
    ]
    falls = charts.line(lived, -drawdowns(lead.equity, capital), color=charts.RED) | {
        "fill": "tozeroy"
    }
    colours = np.where(yearly["net_return"] >= 0, charts.GREEN, charts.RED)
    years = charts.bars(yearly["year"].cast(str), yearly["net_return"], color=colours)
    return [
        Figure(
            "Return after costs",
            "On the starting capital. Cash is the zero line.",
            equities,
            wide=True,
            layout=charts.PERCENT,
        ),
        Figure(
            "Gross against net",
            f"The gap is what {headline} paid to trade and borrow.",
            before_and_after,
            layout=charts.PERCENT,
        ),
        Figure(
            "Sharpe ratio against the fee",
            "The same trades at other fees.",
            by_fee,
            "fee, bp a side",
            "Sharpe",
        ),
        Figure(
            "Drawdown", f"How far {headline} stood below its peak.", [falls], layout=charts.PERCENT
        ),
        Figure("Return by year", f"{headline}, after costs.", [years], layout=charts.PERCENT),
    ]


def _returns_at(ledger: Ledger, fee: float) -> np.ndarray:
    return ledger.returns - (fee - ledger.terms.fee) * ledger.traded / ledger.opening
