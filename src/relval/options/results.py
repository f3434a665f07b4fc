"""From a walk's outputs to its result: the tables, the scores, and what went wrong."""

import functools
import warnings
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np
import polars as pl

from relval.data import Rows
from relval.engine import Result, WalkForwardOutput
from relval.errors import ConvergenceWarning, join_names
from relval.evaluation import Scoring, Verdict, score_forecasts
from relval.options import plots
from relval.options.accuracy import quote_errors
from relval.options.chain import Chain
from relval.options.models.effects import EFFECTS
from relval.options.models.model import BASELINE, OK, UNSETTLED
from relval.options.pricing.black import black
from relval.options.pricing.implied import implied
from relval.options.quotes import KEYS, Quotes
from relval.options.settings import RunSettings
from relval.walkforward import Fold, ModelOutputs

MEASURES = ("mse", "mae", "nrmse", "r2")
_TRADERS = ("vol_error", "inside_share")
_FAILED = pl.col("status").str.starts_with("failed")


def assess(run: WalkForwardOutput[Quotes, RunSettings]) -> Result:
    """Score every model on every quote of every day, and average over the days."""
    history, folds, settings = run.history, run.folds, run.settings
    quotes = history.past(folds[0].first, len(history.times))
    forecasts, fits = forecast_table(quotes, folds, run.tracks), _fit_table(run)
    score = functools.partial(
        score_forecasts,
        scoring=Scoring(time="date", baseline=BASELINE, horizon=settings.horizon, average="days"),
        headline=run.headline,
        trials=run.trials,
        seed=settings.seed,
    )
    scores = score(forecasts)
    verdict = scores.verdict
    if verdict.finding == "edge" and "spot" not in history.labels:
        verdict = _beyond_the_spot(verdict, score(_on_true_forwards(forecasts, quotes)).verdict)
    failed = fits.group_by("model").agg(failed_fits=_FAILED.sum())
    failures = dict(failed.iter_rows())
    chain = Chain.of(quotes)
    models = {
        name: own
        | quote_errors(chain, forecasts.filter(model=name)["predicted"].to_numpy())
        | {"failed_fits": failures[name]}
        for name, own in scores.models.items()
    }
    figures, views = plots.of_run(quotes, forecasts, scores.daily, fits, run.headline)
    days = "days" if settings.horizon > 1 else "day"
    return run.result(
        title=f"Option prices, {settings.horizon} trading {days} ahead",
        models=models,
        highlights=(*MEASURES, *(key for key in _TRADERS if np.isfinite(models[BASELINE][key]))),
        comparisons=scores.comparisons,
        verdict=verdict,
        notes=[*_troubles(fits), "A lower pricing error is not a trading edge."],
        tables={"forecasts": forecasts, "fits": fits},
        figures=figures,
        views=views,
    )


def forecast_table(
    quotes: Rows, folds: Sequence[Fold], tracks: Mapping[str, ModelOutputs]
) -> pl.DataFrame:
    """Every model's price for each of `quotes`, whose days are the folds'."""
    cutoff = np.repeat([fold.cutoff for fold in folds], np.diff(quotes.bounds))
    keys = pl.DataFrame({name: quotes[name] for name in KEYS} | {"cutoff": cutoff})
    return pl.concat(
        keys.select(
            pl.lit(name).alias("model"),
            pl.all(),
            predicted=np.concatenate([output.price for output in track.flat()]),
            actual=quotes["price"],
            forward=np.concatenate([output.forward for output in track.flat()]),
        )
        for name, track in tracks.items()
    )


def _on_true_forwards(forecasts: pl.DataFrame, quotes: Rows) -> pl.DataFrame:
    """Move each forecast, at its own volatility, to the forward that parity showed on its day."""
    chain, moved = Chain.of(quotes), []
    terms, has_parity = chain.terms, ~np.isclose(chain.terms.forward, chain.carried, rtol=1e-12)
    for _, own in forecasts.group_by("model", maintain_order=True):
        european = own["predicted"].to_numpy() - chain.premium
        vol = implied(terms._replace(forward=own["forward"].to_numpy()), european)
        price = black(terms, np.nan_to_num(vol)).price + chain.premium
        moved.append(np.where(has_parity, price, own["predicted"].to_numpy()))
    return forecasts.with_columns(predicted=np.concatenate(moved))


def _beyond_the_spot(verdict: Verdict, on_forwards: Verdict) -> Verdict:
    """A model can seem better just by undoing errors in the file's spot, which is no edge."""
    if on_forwards.finding == "edge":
        return verdict
    return Verdict(
        f"{on_forwards.text} That is at the forwards that put-call parity shows. Its lead at the "
        "file's spot comes only from where that spot disagrees with the quotes."
    )


def _fit_table(run: WalkForwardOutput[Quotes, RunSettings]) -> pl.DataFrame:
    """One row for each model and day: how its fit went, and what it found."""
    dates = run.history.times[[fold.first for fold in run.folds]].tolist()
    rows = [
        {"model": name, "date": date, "cutoff": fold.cutoff.item(), "status": OK}
        | {"floored": output.floored, "replaced": output.replaced}
        | _columns(details or {})
        for name, track in run.tracks.items()
        for date, fold, output, details in zip(
            dates, run.folds, track.flat(), track.details, strict=True
        )
    ]
    return pl.DataFrame(rows, infer_schema_length=None)


def _columns(details: Mapping[str, Any]) -> dict[str, Any]:
    columns = {
        name: value for name, value in details.items() if isinstance(value, str | float | bool)
    }
    columns |= details.get("parameters", {})
    columns |= {
        f"in_sample_{key}": details["errors"][key] for key in MEASURES if "errors" in details
    }
    if "weights" in details:
        columns |= dict(zip(EFFECTS, details["weights"].tolist(), strict=True))
    return columns


def _troubles(fits: pl.DataFrame) -> Iterator[str]:
    for (name,), own in fits.group_by("model", maintain_order=True):
        failed = own.filter(_FAILED)
        if failed.height:
            yield (
                f"{name} could not be fitted for {failed.height:,} of {own.height:,} days "
                f"({join_names(failed['date'], 3)}), and is scored there on {BASELINE}'s prices. "
                f"The first {failed['status'][0]}"
            )
        if unsettled := own.filter(status=UNSETTLED).height:
            note = (
                f"The calibration of {name} stopped before converging for {unsettled:,} of "
                f"{own.height:,} days. Its best parameters so far were used."
            )
            warnings.warn(note, ConvergenceWarning, stacklevel=2)
            yield note
        if "repairs" in own.columns and (kept := own.filter(repairs=False).height):
            yield (
                f"On {kept:,} of {own.height:,} days {name} kept any arbitrage in the last prices: "
                "the window showed that it lasts, as in stale marks, or was too short to tell."
            )
        if replaced := own.filter(~_FAILED)["replaced"].sum():
            yield f"{name} had no price for {replaced:,} quotes, and was given {BASELINE}'s."
    floored = fits.group_by("model", maintain_order=True).agg(pl.col("floored").sum())
    if counts := [f"{count:,} of {name}'s" for name, count in floored.iter_rows() if count]:
        yield f"Negative prices were raised to zero: {join_names(counts, 20)}."
