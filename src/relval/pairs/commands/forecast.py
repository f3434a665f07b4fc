"""``pairs forecast``: one pair's spread, split 60/20/20 into train, validation and test."""

import numpy as np
import polars as pl

from relval.data import Source, forward_filled, plain_time
from relval.engine import Result, compute_and_save, variant_key
from relval.errors import DataError
from relval.evaluation import Scoring, score_forecasts
from relval.pairs.commands.one_pair import Pair, check_spread, read_pair
from relval.pairs.models import forecasters
from relval.pairs.models.hedges import MEMORY, Hedge
from relval.pairs.settings import ForecastSettings, HedgeSettings
from relval.report import Figure, ReportTable, charts
from relval.settings import with_settings
from relval.trading import on_calendar


@with_settings(ForecastSettings)
def forecast(prices: Source, settings: ForecastSettings) -> Result:
    """Forecast the change in a pair's spread with ``ridge`` and ``ar1``, beside ``zero``.

    The hedge, the scaling and both models are fitted on the first 60% of the rows, and Ridge's
    penalty is chosen on the next 20%. Origins whose labels would cross a boundary are purged.

    Parameters
    ----------
    prices : a file, a folder, or a pandas or polars frame of closes or whole bars.

    Examples
    --------
    >>> from relval.simulation import stocks
    >>> result = forecast(stocks.prices(assets=2))
    >>> result.models["ar1"]["rmse"] < result.models["zero"]["rmse"]
    True
    """
    return compute_and_save(
        settings, lambda _: forecast_pair(read_pair(prices, settings), settings)
    )


def _splits(days: int, horizon: int) -> dict[str, np.ndarray]:
    edges = (0, days * 3 // 5, days * 4 // 5, days)
    names = ("train", "validation", "test")
    return {
        name: forecasters.origins(edges[i], edges[i + 1], horizon) for i, name in enumerate(names)
    }


def forecast_pair(picked: Pair, settings: ForecastSettings, *, recorded: bool = True) -> Result:
    """Study a pair that has been read. If `recorded`, that counts as a trial on its market."""
    pair, provenance = picked.prices, picked.provenance
    settings = on_calendar(settings, pair)
    days, horizon, times = len(pair.times), settings.horizon, pair.times
    needed = max(5 * (horizon + 3), -(-5 * (MEMORY + horizon + len(forecasters.FEATURES) + 2) // 3))
    if days < needed:
        raise DataError(
            f"A forecast at --horizon {horizon} needs at least {needed} rows; this pair has {days}."
        )
    splits, train = _splits(days, horizon), days * 3 // 5
    closes = forward_filled(pair.closes)
    check_spread(closes[:train], pair.assets)
    start = Hedge.start(closes[:train], HedgeSettings())
    series, _ = start.follow(closes)
    x, y = forecasters.features(series), forecasters.labels(series, horizon)
    ridge, penalty, mse = forecasters.validated_ridge(x, y, splits["train"], splits["validation"])
    ar1, phi = forecasters.fit_ar1(series, train, horizon)

    test = splits["test"]
    predicted = {
        "zero": np.zeros(len(test)),
        "ar1": ar1.predict(x[test]),
        "ridge": ridge.predict(x[test]),
    }
    cutoffs = {"zero": train - 1, "ar1": train - 1, "ridge": test[0] - 1}
    forecasts = pl.concat(
        pl.DataFrame({"date": times[test], "cutoff": times[[cutoffs[name]] * len(test)]}).select(
            pl.lit(name).alias("model"), pl.all(), predicted=values, actual=y[test]
        )
        for name, values in predicted.items()
    )
    trials, notes = 2, list[str]()
    if recorded:
        keys = [variant_key(name, settings, set(), pair=pair.assets) for name in ("ar1", "ridge")]
        trials, notes = picked.count_trials("pairs forecast", test[0], dict.fromkeys(keys, 1))
    scoring = Scoring(time="date", baseline="zero", horizon=horizon)
    scores = score_forecasts(forecasts, scoring, headline="ridge", trials=trials)
    rival = score_forecasts(
        forecasts.filter(pl.col("model") != "zero"),
        Scoring(time="date", baseline="ar1", horizon=horizon),
        headline="ridge",
    )
    fit = dict(zip(("constant", "hedge", "sd"), start.line, strict=True))
    rows = [
        {
            "split": name,
            "start": plain_time(times[rows[0]]),
            "end": plain_time(times[rows[-1]]),
            "origins": len(rows),
        }
        for name, rows in splits.items()
    ]
    penalties = pl.DataFrame({"penalty": forecasters.PENALTIES, "validation_mse": mse})
    return Result(
        study="pairs",
        command="forecast",
        title=f"Forecasts of the spread of {' against '.join(pair.assets)}",
        settings=settings,
        provenance=provenance,
        scored=(rows[-1]["start"], rows[-1]["end"]),
        headline="ridge",
        models=scores.models,
        highlights=("mae", "rmse", "r2", "rows"),
        comparisons=scores.comparisons,
        verdict=scores.verdict.adding(rival.verdict.text),
        notes=[
            "A better forecast is not yet a profit: pairs run trades on forecasts, after costs.",
            *notes,
        ],
        tables={"forecasts": forecasts},
        figures=_figures(times, series.spread, splits, y[test], predicted),
        views=[
            ReportTable.of(
                "Splits", f"The {horizon} origins before each boundary are purged.", rows
            ),
            ReportTable(
                "Ridge's penalty", f"{penalty:g} was chosen, on the validation rows.", penalties
            ),
        ],
        details={
            "fit": fit | {"phi": phi, "penalty": penalty, "validation_mse": min(mse)},
            "splits": rows,
            "trials": trials,
        },
    )


def _figures(
    times: np.ndarray,
    spread: np.ndarray,
    splits: dict[str, np.ndarray],
    actual: np.ndarray,
    predicted: dict[str, np.ndarray],
) -> list[Figure]:
    test = times[splits["test"]]
    paths = [charts.line(test, actual, "what happened", color=charts.GREY)]
    paths += [
        charts.line(test, predicted[name], name, color=colour)
        for name, colour in (("ridge", charts.BLUE), ("ar1", charts.ORANGE))
    ]
    timeline = [
        charts.spans([name], times[rows[:1]], times[rows[-1:]]) for name, rows in splits.items()
    ]
    parts = [charts.line(times[rows], spread[rows], name) for name, rows in splits.items()]
    return [
        Figure(
            "Forecasts against what happened",
            "The spread's change, on the test rows. No change is the zero line.",
            paths,
            wide=True,
        ),
        Figure(
            "The spread",
            "Under the hedge that was frozen on the training rows.",
            parts,
            y="for each share of A",
        ),
        Figure(
            "Timeline of splits",
            "The gaps are purged, so that no label crosses a boundary.",
            timeline,
            layout={"yaxis": {"autorange": "reversed"}},
        ),
    ]
