"""What a run's result says of how its pairs were chosen."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import polars as pl

from relval.data import Prices
from relval.engine import Result, WalkForwardOutput
from relval.pairs import plots
from relval.pairs.selection.clusters import Structure, cut_level
from relval.pairs.selection.selector import LEVEL, PairSelection, SelectedPair
from relval.pairs.selection.window import FormationWindow
from relval.pairs.settings import RunSettings
from relval.report import Figure, ReportTable, charts


def with_selection(
    result: Result, run: WalkForwardOutput[Prices, RunSettings], model: str
) -> Result:
    """Add the tables ``folds`` and ``selections`` of one `model`, with their notes and figures."""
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


def _structure(run: WalkForwardOutput[Prices, RunSettings]) -> list[Figure]:
    fold, settings = run.folds[-1], run.settings
    panel = FormationWindow.tradable(run.history.past(fold.start, fold.cut), settings.min_traded)
    if len(panel.columns) < 2:
        return []
    structure = Structure.of(panel, run.history.assets, settings)
    cut = None if settings.sectors is not None or settings.legs > 2 else cut_level(settings)
    return plots.structure_figures(structure, cut, "the last fold's past")


def _busiest_spread(
    run: WalkForwardOutput[Prices, RunSettings], model: str, trades: pl.DataFrame
) -> list[Figure]:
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
