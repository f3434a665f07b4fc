"""From a finished walk to the result of ``pairs run``."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import polars as pl

from relval.data import Prices, forward_filled
from relval.engine import Result, WalkForwardOutput
from relval.pairs import plots
from relval.pairs.record_page import with_record
from relval.pairs.selection.clusters import Structure, cut_level
from relval.pairs.selection.selector import LEVEL, PairSelection, SelectedPair
from relval.pairs.selection.window import FormationWindow
from relval.pairs.settings import RunSettings
from relval.report import Figure, ReportTable, charts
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
        result = _with_selection(result, run, paired[0])
    if "learned" in run.tracks:
        result = with_record(result, run)
    if (forecasts := _forecasts(run, paired)) is not None:
        result = result.adding(
            tables={"forecasts": forecasts}, figures=[_forecast_figure(forecasts)]
        )
    return result.adding(
        notes=[*_idle_filters(result), *_limited(steps[run.headline])],
        views=[plots.trades_view(trades.filter(model=run.headline))],
    )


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


def _with_selection(result: Result, run: StudyOutput, model: str) -> Result:
    choices: list[PairSelection] = run.tracks[model].details
    counts = ("universe", "candidates", "discoveries", "by_chance")
    folds = run.fold_table(
        **{name: [getattr(choice, name) for choice in choices] for name in counts},
        pairs=[len(choice.picks) for choice in choices],
    )
    picks = _picks_table(folds["cutoff"], [each.picks for each in choices], run.history.assets)
    tables = {"folds": folds, "selections": picks}
    if model == "learned":
        watched = [each.picks + each.reserves for each in choices]
        tables["watchlist"] = _picks_table(folds["cutoff"], watched, run.history.assets)
    found, chance, idle = (
        folds["discoveries"].sum(),
        folds["by_chance"].sum(),
        (folds["pairs"] == 0).sum(),
    )
    notes = [
        f"Over {folds.height:,} folds the scan found {found:,} pairs with q under {LEVEL}. With "
        f"each day's returns given a random sign, where nothing reverts, it found {chance:,}."
    ]
    if idle:
        notes.append(
            f"In {idle:,} of {folds.height:,} folds no pair qualified, so new money stayed in cash."
        )
    if pruned := [each.neighbours for each in choices if each.neighbours is not None]:
        notes.append(
            f"In {len(pruned):,} folds there were over --max-sets baskets, so each asset was tried "
            f"only with those most correlated with it: {min(pruned)} or more."
        )
    left_out = sum((Counter(choice.left_out) for choice in choices), Counter())
    reasons = [{"left_out": why, "in_all_folds": count} for why, count in left_out.most_common()]
    discoveries = [
        charts.bars(folds["start"], folds["discoveries"], "real returns"),
        charts.bars(folds["start"], folds["by_chance"], "random signs", color=charts.GREY),
    ]
    result = replace(
        result,
        figures=[
            result.figures[0],
            *_busiest_spread(run, model, result.trades),
            *result.figures[1:],
        ],
    )
    return result.adding(
        notes=notes,
        tables=tables,
        details={
            "selection": {
                "folds": folds.height,
                "folds_in_cash": idle,
                "discoveries": found,
                "by_chance": chance,
                "left_out": left_out,
            }
        },
        figures=[
            Figure(
                "Discoveries against chance",
                f"Pairs with q under {LEVEL} by fold, and the same scan where nothing reverts.",
                discoveries,
            ),
            *_structure(run),
        ],
        views=[
            ReportTable(
                "The latest pairs",
                "Those of the last fold.",
                picks.filter(cutoff=folds["cutoff"][-1]).drop("assets", "hedge"),
            ),
            ReportTable("Folds", "Each is fitted on rows up to its cutoff.", folds),
            ReportTable.of("Left out of selection", "Summed over the folds.", reasons),
        ],
    )


def _picks_table(
    cutoffs: pl.Series, picks: Sequence[Sequence[SelectedPair]], assets: Sequence[str]
) -> pl.DataFrame:
    """A row for each fold's pick. Only a pair has a ``hedge``; ``weights`` serve any basket."""
    figures = ("correlation", "p_value", "q_value", "half_life")
    schema: dict[str, Any] = {"cutoff": cutoffs.dtype, "a": pl.String, "b": pl.String}
    schema |= dict.fromkeys(("hedge", *figures), pl.Float64)
    schema |= {"assets": pl.List(pl.String), "weights": pl.List(pl.Float64)}
    rows = [
        (
            cutoff,
            *plots.pair_names(pick.legs, assets),
            -pick.weights[1] if len(pick.legs) == 2 else None,
            *(getattr(pick, name) for name in figures),
            [assets[leg] for leg in pick.legs],
            list(pick.weights),
        )
        for cutoff, chosen in zip(cutoffs, picks, strict=True)
        for pick in chosen
    ]
    return pl.DataFrame(rows, schema, orient="row")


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


def _structure(run: StudyOutput) -> list[Figure]:
    fold, settings = run.folds[-1], run.settings
    panel = FormationWindow.tradable(run.history.past(fold.start, fold.cut), settings.min_traded)
    if len(panel.columns) < 2:
        return []
    structure = Structure.of(panel, run.history.assets, settings)
    cut = None if settings.sectors or settings.legs > 2 else cut_level(settings)
    return plots.structure_figures(structure, cut, "the last fold's past")


def _busiest_spread(run: StudyOutput, model: str, trades: pl.DataFrame) -> list[Figure]:
    """The pair with the most trades, over the folds that chose it."""
    if trades.filter(model=model).is_empty() and "zscore" in run.tracks:
        model = "zscore"
    if (trades := trades.filter(model=model)).is_empty():
        return []
    a, b, _ = (
        trades.group_by("a", "b")
        .len()
        .sort("len", "a", "b", descending=[True, False, False])
        .row(0)
    )
    assets, z = run.history.assets, np.full(len(run.history.times), np.nan)
    for fold, [output] in zip(run.folds, run.tracks[model].outputs, strict=True):
        for seen in reversed(output.extra["pairs"]):  # a trade that is seen out shows its own z
            if plots.pair_names(seen.legs, assets) == (a, b):
                z[fold.first : fold.first + len(seen.z)] = seen.z
    shown = slice(*np.flatnonzero(~np.isnan(z))[[0, -1]] + [0, 1])
    rule = None if model in ("learned", "ou", "copula") else run.settings
    why = f"The pair that {model} traded most, while it was chosen. "
    return [
        plots.spread_figure(
            (a, b), run.history.times[shown], z[shown], trades.filter(a=a, b=b), rule, why
        )
    ]


def _forecasts(run: StudyOutput, models: list[str]) -> pl.DataFrame | None:
    """Each day's forecast for each chosen pair, beside the spread's change from the fill on."""
    watched = [
        (name, fold, seen)
        for name in models
        for fold, [output] in zip(run.folds, run.tracks[name].outputs, strict=True)
        for seen in output.extra["pairs"]
        if seen.forecast is not None
    ]
    if not watched:
        return None
    names, folds, seen = zip(*watched, strict=True)
    which = np.repeat(np.arange(len(watched)), [fold.stop - fold.first for fold in folds])
    day = np.concatenate([np.arange(fold.first, fold.stop) for fold in folds])
    legs = np.array([each.legs for each in seen])[which]
    predicted = np.concatenate([each.forecast for each in seen])
    weights = np.insert(-np.concatenate([each.hedge for each in seen]), 0, 1.0, axis=1)
    times, stamps, settings = run.history.times, run.history.calendar.stamps, run.settings
    horizons = [
        settings.learned_horizon if name == "learned" else settings.horizon for name in names
    ]
    marks = np.pad(
        forward_filled(run.history.closes), ((0, max(horizons) + 1), (0, 0)), constant_values=np.nan
    )
    now, filled, later = (
        marks[at[:, None], legs] for at in (day, day + 1, day + 1 + np.array(horizons)[which])
    )
    a, b = zip(*(plots.pair_names(each.legs, run.history.assets) for each in seen), strict=True)
    return pl.DataFrame(
        {
            "model": pl.Series(names).gather(which),
            "date": stamps(times[day]),
            "a": pl.Series(a).gather(which),
            "b": pl.Series(b).gather(which),
            "cutoff": stamps(np.array([fold.cutoff for fold in folds])[which]),
            "predicted": predicted,
            "actual": (weights * (later - filled)).sum(axis=1),
            "pair_value": (np.abs(weights) * now).sum(axis=1),
        },
        nan_to_null=True,
    )


def _forecast_figure(forecasts: pl.DataFrame) -> Figure:
    relative = forecasts.drop_nulls("actual").select(
        "model", pl.col("predicted", "actual") / pl.col("pair_value")
    )
    by_model = relative.partition_by("model", as_dict=True).items()
    traces = charts.calibration(
        {
            str(name): (rows["predicted"].to_numpy(), rows["actual"].to_numpy())
            for (name,), rows in by_model
        }
    )
    percent = {"tickformat": ".1~%"}
    caption = (
        "The spread's change in each model's horizon from the fill, over the pair's "
        "value; means of 20 bins."
    )
    return Figure(
        "Forecasts against what happened",
        caption,
        traces,
        "forecast",
        "what happened",
        layout={"xaxis": percent, "yaxis": percent},
    )
