"""From a walk to a result: the forecasts, their scores, and what the fits found."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import polars as pl

from relval.auction import plots
from relval.auction.day import KEYS
from relval.auction.history import AuctionData
from relval.auction.index import weight_table
from relval.auction.payoff import CAPTION, payoff_sentence, payoff_table
from relval.auction.reading import require_targets
from relval.auction.settings import RunSettings
from relval.engine import Result, WalkForwardOutput
from relval.evaluation import Scores, Scoring, Verdict, score_forecasts
from relval.report import ReportTable

SCORING = Scoring(time="date_id", baseline="zero", loss="mae")


def assess(run: WalkForwardOutput[AuctionData, RunSettings]) -> Result:
    """Score every model against zero, and the headline against the notebook."""
    require_targets(run.history)
    forecasts, headline = _forecasts(run), run.headline
    scores = score_forecasts(
        forecasts, SCORING, headline=headline, trials=run.trials, seed=run.settings.seed
    )
    fits = {
        name: track.details
        for name, track in run.tracks.items()
        if "index" in (track.details[-1] or {})
    }
    last = {name: details[-1] for name, details in fits.items()}
    index: Mapping[str, Any] = next(iter(last.values()), {})
    tables = {"forecasts": forecasts, "daily": scores.daily, "folds": _folds(run, fits)}
    if weights := index.get("weights"):
        tables["weights"] = weight_table(weights)
    payoff = tables["payoff"] = payoff_table(forecasts.filter(model=headline), run.history)
    unscored = forecasts.filter(model="zero")["actual"].null_count()
    return run.result(
        title="The closing auction",
        provenance=run.provenance.adding(
            {"forecasts that have no target to be scored on": unscored}
        ),
        models=_measures(scores, forecasts),
        highlights=("mae", "mae_ratio", "correlation"),
        comparisons=scores.comparisons,
        verdict=_verdict(scores, headline).adding(payoff_sentence(payoff)),
        notes=_notes(last, headline),
        tables=tables,
        figures=plots.run_figures(forecasts, headline, last, tables.get("weights"), payoff),
        views=[
            *([ReportTable("Would it pay?", CAPTION, payoff, printed=True)] if len(payoff) else []),
            ReportTable("Fits", "What each fit learned from, and what it chose.", tables["folds"]),
        ],
        details={"index": index.get("index"), "payoff": payoff.to_dicts()},
    )


def _forecasts(run: WalkForwardOutput[AuctionData, RunSettings]) -> pl.DataFrame:
    history, folds = run.history, run.folds
    first = history.bounds[folds[0].first]
    rows = pl.DataFrame({name: history[name][first:] for name in KEYS})
    sizes = [history.bounds[fold.stop] - history.bounds[fold.first] for fold in folds]
    cutoff = pl.Series(np.repeat([int(fold.cutoff) for fold in folds], sizes))
    actual = pl.Series(history["target"][first:], nan_to_null=True)
    return pl.concat(
        rows.select(
            pl.lit(name).alias("model"),
            *KEYS,
            cutoff=cutoff,
            predicted=np.concatenate([day.values[~np.isnan(day.values)] for day in track.flat()]),
            actual=actual,
        )
        for name, track in run.tracks.items()
    )


def _measures(scores: Scores, forecasts: pl.DataFrame) -> dict[str, dict[str, Any]]:
    """The core's measures, with each MAE over zero's and the correlation with the target."""
    zero = scores.models["zero"]["mae"] or math.nan
    pearson = dict(forecasts.group_by("model").agg(pl.corr("predicted", "actual")).iter_rows())
    return {
        name: {"mae": found["mae"], "mae_ratio": found["mae"] / zero, "correlation": pearson[name]}
        | found
        for name, found in scores.models.items()
    }


def _verdict(scores: Scores, headline: str) -> Verdict:
    """The verdict against zero, and then the standing against the notebook."""
    for row in scores.comparisons:
        if (row["model"], row["baseline"]) == (headline, "notebook"):
            gap, error = row["difference"], row["standard_error"]
            doubt = "" if math.isnan(error) else f", with a standard error of {error:.4f}"
            side = "lower" if gap < 0 else "higher"
            return scores.verdict.adding(
                f"Its daily MAE is {abs(gap):.4f} bp {side} than notebook's{doubt}."
            )
    return scores.verdict


def _notes(last: Mapping[str, Mapping[str, Any]], headline: str) -> list[str]:
    notes = []
    if fit := next(iter(last.values()), None):
        without = (
            " The features that need them and the index-neutral step are left out; "
            "--weights FILE supplies them."
        )
        notes.append(fit["index"]["statement"] + ("" if fit["weights"] else without))
    own = last.get(headline, {})
    if own.get("trusted") is False and len(own.get("members", ())) <= 1:
        notes.append(
            f"{headline} showed no edge on the last days of its past, so it forecasts zero."
        )
    return notes


def _folds(
    run: WalkForwardOutput[AuctionData, RunSettings],
    fits: Mapping[str, Sequence[Mapping[str, Any]]],
) -> pl.DataFrame:
    rows = [
        {
            "model": name,
            "cutoff": int(fold.cutoff),
            "index_known": fit.get("weights") is not None,
            **fit,
        }
        for name, details in fits.items()
        for fold, fit in zip(run.folds, details, strict=True)
    ]
    schema = {"model": pl.String, "cutoff": pl.Int64, "rows": pl.Int64, "trees": pl.Int64}
    return pl.DataFrame(rows, schema | {"trusted": pl.Boolean, "index_known": pl.Boolean})
