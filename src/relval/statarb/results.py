"""From a finished walk to the result of ``statarb run``."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import polars as pl

from relval.data import Prices, simple_returns
from relval.engine import Result, WalkForwardOutput
from relval.errors import join_names
from relval.report import Figure, ReportTable, charts
from relval.statarb import attribution, plots
from relval.statarb.benchmark import index_returns
from relval.statarb.measures import (
    excess_stats,
    held_returns,
    twin_correlations,
)
from relval.statarb.models.model import FitDetails
from relval.statarb.rules import risk_control
from relval.statarb.rules.examples import forward_labels
from relval.statarb.rules.learned import SHOWN_HORIZON
from relval.statarb.settings import MOST_NETWORKS, RunSettings
from relval.statarb.universe import FEWEST_RETURNS
from relval.statarb.user_signals.verdicts import with_screening
from relval.trading import (
    Evaluator,
    Ledger,
    TradingTerms,
    settle_models,
    trading_results,
    universe_returns,
)
from relval.trading.results.measures import ACCOUNT_TABLES

StudyOutput = WalkForwardOutput[Prices, RunSettings]

EQUAL = "equal weights in the same stocks"


def accounts(
    run: StudyOutput, tables: Sequence[str] = ACCOUNT_TABLES
) -> tuple[dict[str, Ledger], np.ndarray, dict[str, Any]]:
    """Return each model's ledger, the returns of equal weights, and the fields of a result."""
    prices, settings, first = run.history, run.settings, run.folds[0].first
    terms, steps = (
        TradingTerms.of(settings),
        {name: track.flat() for name, track in run.tracks.items()},
    )
    ledgers = settle_models(prices, first, steps, terms, settings.capital)
    market = _equally_weighted(run)
    shared = trading_results(
        prices,
        first,
        ledgers,
        run.headline,
        terms,
        trials=run.trials,
        seed=settings.seed,
        market=market,
        against=EQUAL if settings.long_only else None,
        tables=tables,
    )
    if settings.long_only:
        for row in shared["comparisons"]:
            if row["baseline"] == EQUAL:
                shared["models"][row["model"]]["excess_sharpe"] = row["sharpe"]
        shared["highlights"] = ("excess_sharpe", *shared["highlights"])
    return ledgers, market, shared


def assess(run: StudyOutput) -> Result:
    """Settle every model's decisions, and describe its twins and its risks."""
    ledgers, market, shared = accounts(run)
    returns = held_returns(run.history.closes)[run.folds[0].first :]
    result = run.result(title="Stat-arb, walking forward", **shared)
    result = _with_attribution(result, run, ledgers[run.headline], market)
    has_signals = _details(run, run.headline)[0].rule in ("learned", "")
    result = with_screening(result, run.history, used=has_signals)
    result = _against_the_market(result, run, ledgers, returns, market)
    result = _with_forecasts(_with_twins(result, run), run)
    return result.adding(
        notes=_notes(run),
        tables={"folds": (folds := _folds(run))},
        views=[ReportTable("Folds", "Each is fitted on rows up to its cutoff.", folds)],
    )


def _with_attribution(
    result: Result, run: StudyOutput, ledger: Ledger, market: np.ndarray
) -> Result:
    prices, first, steps = run.history, run.folds[0].first, run.tracks[run.headline].flat()
    hurdle = market[: len(ledger.equity)] if run.settings.long_only else None
    parts = attribution.attribution(prices, first, ledger, steps, hurdle)
    late = attribution.delays(ledger, steps, Evaluator(prices.times[first:], prices.calendar))
    result = result.adding(
        tables={"attribution": parts, "delays": late},
        **attribution.exhibits(run.headline, parts, late),
    )
    if "risk_limits" not in steps[0].extra:
        return result
    limits, risk = _extra(run, run.headline, "risk_limits"), run.settings.risk
    active = ledger.returns if hurdle is None else ledger.returns - hurdle
    reached = float(np.std(active) * prices.calendar.bars_per_year**0.5)
    return result.adding(notes=risk_control.shortfall_notes(risk, reached, limits))


def _details(run: StudyOutput, model: str) -> list[FitDetails]:
    return run.tracks[model].details


def _extra(run: StudyOutput, model: str, name: str) -> np.ndarray:
    return np.concatenate([output.extra[name] for output in run.tracks[model].flat()])


def _equally_weighted(run: StudyOutput) -> np.ndarray:
    """The returns of each fold's targets."""
    first = run.folds[0].first
    chosen = np.zeros(run.history.closes[first:].shape, bool)
    for fold, details in zip(run.folds, _details(run, run.headline), strict=True):
        chosen[fold.first - first : fold.stop - first, details.targets] = True
    return universe_returns(run.history, first, chosen)


def _against_the_market(
    result: Result,
    run: StudyOutput,
    ledgers: Mapping[str, Ledger],
    returns: np.ndarray,
    market: np.ndarray,
) -> Result:
    """The paper's view of the result: returns over an index, and the exposure to it."""
    first, assets, lead = run.folds[0].first, run.history.assets, ledgers[run.headline]
    times, lines = run.history.times[first:], {"equal weights": market}
    if run.settings.benchmark is not None:
        name, index = index_returns(run.settings, run.history.times)
        lines[name] = index[first:]
        if blank := int(np.isnan(index[first:]).sum()):
            result = result.adding(notes=[f"{name} doesn't cover {blank:,} of the scored days."])
    rows = [
        {"model": name, "against": line}
        | excess_stats(
            run.history.calendar.by_day(times, ledger.returns - daily[: len(ledger.equity)])
        )
        for line, daily in {"cash": np.zeros(len(market)), **lines}.items()
        for name, ledger in ledgers.items()
    ]
    hurdle = market if run.settings.long_only else np.zeros(len(market))
    excess = {name: each.returns - hurdle[: len(each.equity)] for name, each in ledgers.items()}
    marks = {line: daily - hurdle for line, daily in lines.items() if (daily != hurdle).any()}
    days = len(lead.equity)
    hedged = np.sign(lead.held[:-1]) * (returns[1:days] - market[1:days, None])
    shown = plots.examples(assets, _details(run, run.headline)[-1].targets)
    figures = [
        plots.cumulative_figure(
            "Cumulative excess return",
            f"Net daily returns less {'equal weights' if hurdle.any() else 'cash'}, summed.",
            times,
            excess | marks,
        ),
        plots.cumulative_figure(
            "Cumulative excess return by stock",
            f"The side that {run.headline} held, times the stock's return less the market's, "
            "before costs. The stocks are chosen by name.",
            times[1:],
            {assets[column]: hedged[:, column] for column in shown},
        ),
    ]
    view = ReportTable.of("Information ratio and win rate by rule", "Daily, after costs.", rows)
    return result.adding(figures=figures, views=[view], details={"daily": rows})


def _with_twins(result: Result, run: StudyOutput) -> Result:
    prices, first = run.history, run.folds[0].first
    models = {_details(run, name)[0].twin: name for name in run.tracks}
    models.pop("", None)
    twins = {twin: _extra(run, model, "twin_price") for twin, model in models.items()}
    table = pl.concat(
        twin_correlations(
            prices.assets,
            prices.closes[first - 1 :],
            _extra(run, model, "twin_return"),
            twins[twin],
        ).select(pl.lit(twin).alias("twin"), pl.all())
        for twin, model in models.items()
    )
    shown = plots.examples(prices.assets, _details(run, run.headline)[-1].targets)
    recent = slice(-min(len(prices.times) - first, 504), None)
    figures = [
        plots.twin_figure(
            prices.assets[column],
            prices.times[recent],
            prices.closes[recent, column],
            {twin: values[recent, column] for twin, values in twins.items()},
        )
        for column in shown
    ]
    views = plots.correlation_tables(table, "twin", [prices.assets[column] for column in shown])
    return result.adding(
        tables={"twins": table},
        figures=figures,
        views=views,
        details={"twins": views[0].frame.to_dicts()},
    )


def _with_forecasts(result: Result, run: StudyOutput) -> Result:
    """The learned rule's forecasts beside the residuals that followed, and what it has learned."""
    models = [name for name in run.tracks if _details(run, name)[0].rule == "learned"]
    if not models:
        return result
    prices, first, tables = run.history, run.folds[0].first, []
    cutoffs = np.repeat([f.cutoff for f in run.folds], [f.stop - f.first for f in run.folds])
    horizon = run.settings.horizon_days or SHOWN_HORIZON
    for name in models:
        residuals = simple_returns(prices.closes)[first:] - _extra(run, name, "twin_return")
        predicted = _extra(run, name, "signal")
        day, asset = np.nonzero(np.isfinite(predicted))
        columns = {
            "date": prices.calendar.stamps(prices.times[first + day]),
            "asset": pl.Series(prices.assets).gather(asset),
            "cutoff": prices.calendar.stamps(cutoffs[day]),
            "predicted": predicted[day, asset],
            "actual": forward_labels(residuals, horizon)[day, asset].astype(np.float32),
        }
        table = pl.DataFrame(columns, nan_to_null=True)
        tables.append(table.select(pl.lit(name).alias("model"), pl.all()))
    result = result.adding(tables={"forecasts": pl.concat(tables)})
    if not (taught := _details(run, run.headline)[-1].coefficients):
        return result
    figure = Figure(
        "What the forecaster has learned",
        "The last fold's coefficients, in SDs of a day's residual. Numbers are half-lives in bars. "
        "Below zero, a move reverts.",
        [charts.bars(list(taught), list(taught.values()))],
        wide=True,
    )
    return result.adding(figures=[figure], details={"coefficients": taught})


def _folds(run: StudyOutput) -> pl.DataFrame:
    details = _details(run, run.headline)
    return run.fold_table(
        universe=[each.universe for each in details],
        targets=[len(each.targets) for each in details],
        price_limit=[float(outputs[0].limit.usual) for outputs in run.tracks[run.headline].outputs],
    )


def _notes(run: StudyOutput) -> list[str]:
    settings, folds, notes = run.settings, _folds(run), []
    if len(limits := folds["price_limit"].filter(folds["price_limit"] > 0)):
        how = "was recognised" if settings.price_limit is None else "applies"
        notes.append(
            f"A price limit of {join_names(f'{each:.0%}' for each in limits.unique().sort())} "
            f"{how} in {len(limits):,} of {folds.height:,} folds: nothing is bought at the upper "
            "limit, or sold at the lower."
        )
        if not settings.long_only:
            notes.append("Markets with price limits often bar shorts. Try --long-only or --market.")
    if settings.long_only:
        notes.append(
            f"The verdict is on the excess Sharpe ratio: that of returns less those of {EQUAL}, "
            "which pay no costs."
        )
    if settings.market:
        notes.append(f"Stamp duty is charged by date, and orders are in lots of {settings.lot:g}.")
    if left_out := len(run.history.assets) - folds["universe"][-1]:
        notes.append(
            f"The last fold left out {left_out:,} stocks, which were not members, traded too "
            f"little, had under {FEWEST_RETURNS} returns in the window, or had not moved of late."
        )
    if any(name.startswith("stacked/") for name in run.tracks) and not settings.targets:
        notes.append(f"stacked has a network for at most {MOST_NETWORKS} stocks. See --targets.")
    cuts = {name: sum(o.extra["cuts"] for o in t.flat()) for name, t in run.tracks.items()}
    if cut := [f"{name} ({days:,} days)" for name, days in cuts.items() if days]:
        notes.append(
            "--max-weight, --leverage, --shortable or --long-only cut the weights of "
            f"{join_names(cut)}."
        )
    return notes
