"""From a finished walk to the result of ``pairs run``."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import polars as pl

from relval.data import Prices
from relval.engine import Result, WalkForwardOutput
from relval.pairs import plots
from relval.pairs.forecast_page import with_forecasts
from relval.pairs.record_page import with_record
from relval.pairs.selection.selector import PairSelection
from relval.pairs.selection_page import with_selection
from relval.pairs.settings import BacktestSettings, RunSettings
from relval.report import Figure, charts
from relval.trading import Decisions, Orders, TradingTerms, settle_models, trading_results

StudyOutput = WalkForwardOutput[Prices, RunSettings]


def assess(run: StudyOutput) -> Result:
    """Settle every model's decisions, and describe how the pairs were chosen."""
    prices, settings, first = run.history, run.settings, run.folds[0].first
    terms, steps = (
        TradingTerms.of(settings),
        {name: track.flat() for name, track in run.tracks.items()},
    )
    ledgers = settle_models(prices, first, steps, terms, settings.capital)
    shared = trading_results(
        prices, first, ledgers, run.headline, terms, trials=run.trials, seed=settings.seed
    )
    result = run.result(title="Pairs trading, walking forward", **shared)

    paired = [
        name
        for name in dict.fromkeys((run.headline, *run.tracks))
        if isinstance(run.tracks[name].details[0], PairSelection)
    ]
    entries = {name: _entries(steps[name], prices.rows(slice(first, None))) for name in paired}
    trades = plots.named_trades(result.trades, entries)
    result = result.adding(tables={"trades": trades}, figures=[_timeline(run)])
    if paired:
        result = with_selection(result, run, paired[0])
    if "learned" in run.tracks:
        result = with_record(result, run)
    if run.headline in paired:
        result = with_trade_size(result, settings)
    return with_forecasts(result, run, paired).adding(
        notes=[*_idle_filters(result), *_limited(steps[run.headline])],
        views=[plots.trades_view(trades.filter(model=run.headline))],
    )


def with_trade_size(result: Result, settings: RunSettings | BacktestSettings) -> Result:
    """Say in the verdict that the trades kept their usual size, if only the capital was changed."""
    usual = type(settings)
    if settings.capital == usual.capital or settings.gross != usual.gross:
        return result
    size = (
        f"Each trade is still at most {settings.gross:,.0f}, since --capital doesn't size them: "
        f"add --gross {usual.gross * settings.capital / usual.capital:.0f} to scale them with it."
    )
    return replace(result, verdict=result.verdict.adding(size))


def _entries(steps: Sequence[Decisions], prices: Prices) -> pl.DataFrame:
    books = {seen.book: seen.legs for step in steps for seen in step.extra["pairs"]}
    starts = np.cumsum([0, *(step.days for step in steps[:-1])])
    return plots.entry_table(Orders.joined([step.orders for step in steps], starts), books, prices)


def _limited(steps: Sequence[Decisions]) -> list[str]:
    cut, dropped = np.sum([step.extra.get("limited", (0, 0)) for step in steps], axis=0).tolist()
    note = f"The limits on exposure cut {cut:,} of the headline's entries, and put off {dropped:,}."
    return [note] if cut or dropped else []


def _idle_filters(result: Result) -> list[str]:
    """Say why a forecast's row is nearly the rule's, where it is."""
    rule = result.models.get("zscore", {}).get("trades")
    alike = [
        name
        for name in ("ar1", "ridge")
        if rule and name in result.models and result.models[name]["trades"] > 0.95 * rule
    ]
    why = "the forecast nearly always exceeds the round trip's cost when the rule wants to enter"
    return (
        [f"With {' and '.join(alike)} the trades are much as with zscore: {why}."] if alike else []
    )


def _timeline(run: StudyOutput) -> Figure:
    times, numbers = run.history.times, np.arange(1, len(run.folds) + 1)
    start, cut, first, stop = np.array([(f.start, f.cut, f.first, f.stop) for f in run.folds]).T
    width = float(np.clip(200 / len(numbers), 1, 14))
    traces = [
        charts.spans(
            numbers, times[start], times[cut - 1], "fitted on", color="#b9c3d0", width=width
        ),
        charts.spans(
            numbers, times[first], times[stop - 1], "traded", color=charts.BLUE, width=width
        ),
    ]
    caption = "Each fold trades only days that come after all that it was fitted on."
    return Figure(
        "Timeline of folds", caption, traces, y="fold", layout={"yaxis": {"autorange": "reversed"}}
    )
