"""What a run's result says of its models' forecasts of each spread."""

import numpy as np
import polars as pl

from relval.data import Prices, forward_filled
from relval.engine import Result, WalkForwardOutput
from relval.pairs import plots
from relval.pairs.settings import RunSettings
from relval.report import Figure, charts


def with_forecasts(
    result: Result, run: WalkForwardOutput[Prices, RunSettings], models: list[str]
) -> Result:
    """Add the table ``forecasts`` and its figure, if any of the `models` makes some."""
    if (forecasts := _forecasts(run, models)) is None:
        return result
    return result.adding(tables={"forecasts": forecasts}, figures=[_forecast_figure(forecasts)])


def _forecasts(
    run: WalkForwardOutput[Prices, RunSettings], models: list[str]
) -> pl.DataFrame | None:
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
