"""From each rule's targets to its account, and to where its profit came from."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import polars as pl

from relval.data import plain_time
from relval.engine import Result, WalkForwardOutput
from relval.evaluation import Verdict, on_strategy
from relval.options.desk.account import (
    PARTS,
    asset_names,
    half_spreads,
    profit_parts,
    trade,
)
from relval.options.desk.contracts import Contracts
from relval.options.desk.history import ClosingQuotes
from relval.options.desk.rules import Targets
from relval.options.quotes import KEYS
from relval.options.settings import BacktestSettings
from relval.report import Figure, ReportTable, charts
from relval.trading import Evaluator, Ledger
from relval.trading.execution.journal import SETTLEMENT
from relval.trading.results.measures import account_statistics, account_tables, by_year
from relval.trading.results.plots import trading_figures

_MEASURES = (
    "sharpe", "gross_sharpe", "stated_edge", "gross", "net", "trades", "win_rate", "sharpe_low",
    "sharpe_high", "deflated_sharpe", "hedged_sharpe", "annual_return", "annual_volatility",
    "max_drawdown", "fees", "spread", "financing", "market_beta", "blocked_no_price", "ruined",
)  # fmt: skip
_FIGURES = ("Return after costs", "Gross against net", "Costs by kind", "Drawdown")
_HEAVY_FEE = 0.1  # of the median contract's price


def assess(run: WalkForwardOutput[ClosingQuotes, BacktestSettings]) -> Result:
    """Trade every rule's targets, and judge the headline against cash."""
    settings, headline = run.settings, run.headline
    quotes = run.history.past(run.folds[0].first, len(run.history.times))
    targets = {name: joined(track.flat()) for name, track in run.tracks.items()}
    contracts = Contracts.of(
        quotes, np.any([each.wanted != 0 for each in targets.values()], axis=0)
    )
    ledgers = {name: trade(contracts, each.wanted, settings) for name, each in targets.items()}
    evaluator = Evaluator(quotes.times, run.history.calendar, run.trials, settings.seed)
    cash, market = np.zeros(len(quotes.times)), np.append(0, np.diff(np.log(contracts.spot)))
    dates = pl.Series("date", quotes.times)
    tables = account_tables(ledgers, dates, asset_names(contracts))
    tables["forecasts"] = _forecasts(quotes, targets, settings)
    tables["trades"] = _with_stated_edges(tables["trades"], tables["forecasts"], dates, settings)
    parts = {name: profit_parts(contracts, ledger) for name, ledger in ledgers.items()}
    tables["attribution"] = pl.concat(
        pl.DataFrame({"model": name, "date": dates.head(len(own["rest"])), **own})
        for name, own in parts.items()
    )
    models: dict[str, dict[str, Any]] = {}
    for name, ledger in ledgers.items():
        stated = tables["trades"].filter(model=name)["stated_edge"]
        own = account_statistics(ledger, evaluator, 0.0, cash, market)
        own["stated_edge"] = stated.sum() if stated.count() else np.nan
        models[name] = {key: own[key] for key in _MEASURES}
    yearly = by_year(ledgers, evaluator)
    figures = trading_figures(
        ledgers, headline, evaluator, 0.0, cash, yearly.filter(model=headline)
    )
    first, *rest = (figure for figure in figures if figure.title in _FIGURES)
    sums = tables["attribution"].group_by("model", maintain_order=True).agg(pl.col(PARTS).sum())
    return run.result(
        title="Rich and cheap options, delta-hedged",
        models=models,
        highlights=_MEASURES[:7],
        comparisons=[
            {"model": name, "baseline": "cash"} | evaluator.evidence(ledger.returns)
            for name, ledger in ledgers.items()
        ],
        verdict=_verdict(headline, ledgers[headline], evaluator, market),
        notes=list(_notes(quotes, ledgers[headline], settings)),
        tables=tables,
        figures=[first, _stated_figure(models), _parts_figure(quotes, parts[headline]), *rest],
        views=[
            ReportTable("Profit by Greek", "At the mid, in money.", sums, printed=True),
            ReportTable("Results by year", "After costs.", yearly),
        ],
    )


def joined(outputs: Sequence[Targets]) -> Targets:
    """Join consecutive days' targets."""
    return Targets(*map(np.concatenate, zip(*outputs, strict=True)))


def _verdict(name: str, ledger: Ledger, evaluator: Evaluator, market: np.ndarray) -> Verdict:
    """An edge must be left once any exposure to the underlying is taken out."""
    if ledger.ruined:
        day = plain_time(evaluator.times[len(ledger.equity) - 1])
        return Verdict(
            f"There is no evidence of an edge: {name} lost its capital on {day}.", "worse"
        )
    beta = evaluator.beta(ledger.returns, market)
    verdict, hedged = (
        on_strategy(name, evaluator.evidence(returns), trials=evaluator.trials)
        for returns in (ledger.returns, ledger.returns - beta * market)
    )
    if verdict.finding != "edge":
        return verdict
    if hedged.finding != "edge":
        return hedged.adding(f"That is after its beta of {beta:.2f} to the underlying.")
    return verdict.adding("It assumes that the whole of each order fills at the bid or the ask.")


def _forecasts(
    quotes: ClosingQuotes, targets: dict[str, Targets], settings: BacktestSettings
) -> pl.DataFrame:
    """The contracts that each rule wants at each close, with the edge that it states for one."""
    keys = pl.DataFrame({name: quotes[name] for name in (*KEYS, "price")})
    half = half_spreads(quotes, settings.spread)
    return pl.concat(
        keys.select(
            pl.lit(name).alias("model"),
            pl.all(),
            wanted=own.wanted,
            fair_value=own.fair,
            edge=np.sign(own.wanted) * (own.fair - quotes["price"]) - half,
        )
        .fill_nan(None)
        .filter(pl.col("wanted") != 0)
        for name, own in targets.items()
    )


def _with_stated_edges(
    trades: pl.DataFrame, forecasts: pl.DataFrame, dates: pl.Series, settings: BacktestSettings
) -> pl.DataFrame:
    """A trade's stated edge is how far beyond the quote its fair value lay, when it was ordered."""
    filled = pl.col("date").replace_strict(dates[:-1], dates[1:], default=None)
    stated = forecasts.select("model", "edge", asset="contract", opened=filled)
    trades = trades.join(stated, ["model", "asset", "opened"], "left", maintain_order="left")
    return trades.select(
        "model", "asset", "shares", "opened", "closed", "days",
        (pl.col("edge") * pl.col("shares").abs() * settings.multiplier).alias("stated_edge"),
        "gross", "fees", "spread", "net", settled=pl.col("reason") == SETTLEMENT,
    )  # fmt: skip


def _notes(quotes: ClosingQuotes, ledger: Ledger, settings: BacktestSettings) -> Iterator[str]:
    yield (
        f"Orders fill on the next day's quotes, across the spread, and pay "
        f"{settings.contract_fee:g} for each contract of {settings.multiplier:,g} units. The hedge "
        f"is Black's delta, and pays {settings.fee_bps:g} bp. Financing is the interest and carry "
        "on what is held."
    )
    premium = float(np.median(quotes["price"])) * settings.multiplier
    if settings.contract_fee > _HEAVY_FEE * premium:
        yield f"The median contract costs only {premium:.3g}. Check --multiplier."
    if lapsed := ledger.unfilled["blocked_no_price"]:
        yield f"{lapsed:,} of the headline's orders lapsed for want of a quote."
    if unmarked := int(ledger.halted.sum()):
        yield f"Holdings had no quote on {unmarked:,} contract-days, and kept their volatility."


def _stated_figure(models: dict[str, dict[str, Any]]) -> Figure:
    stages = {"stated_edge": "stated edge", "gross": "earned at the mid", "net": "after costs"}
    traces = [
        charts.bars(list(stages.values()), [own[key] for key in stages], name)
        for name, own in models.items()
    ]
    caption = "In money. A mispricing that has gone by the next day's quotes is stated, not earned."
    return Figure("Stated and earned", caption, traces)


def _parts_figure(quotes: ClosingQuotes, parts: dict[str, np.ndarray]) -> Figure:
    traces = [
        charts.line(quotes.times[: len(values)], values.cumsum(), name)
        for name, values in parts.items()
    ]
    caption = "The headline's, at the mid. A mispricing that closes shows as vega."
    return Figure("Profit by Greek", caption, traces)
