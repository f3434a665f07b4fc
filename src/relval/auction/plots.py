"""The pictures in the auction's reports."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import polars as pl

from relval.evaluation import errors_by
from relval.report import Figure, charts

_BINS = 20
_GAIN = "Zero's MAE less the model's, bp"


def run_figures(
    forecasts: pl.DataFrame,
    headline: str,
    fits: Mapping[str, Mapping[str, Any]],
    weights: pl.DataFrame | None,
    payoff: pl.DataFrame,
) -> list[Figure]:
    """MAE against zero by day, second and stock; forecast against outcome; importance; weights."""
    rivals = [name for name in forecasts["model"].unique(maintain_order=True) if name != "zero"]
    rivals.sort(key=lambda name: name != headline)
    day, second, stock = (
        _gains(forecasts, key, rivals) for key in ("date_id", "seconds_in_bucket", "stock_id")
    )
    figures = [
        Figure(
            "MAE against zero, by day",
            "Above the axis, the model beat zero that day. A real edge is there on most.",
            [_series(rows["date_id"], rows["gain"], name) for name, rows in day.items()],
            x="Day",
            y=_GAIN,
            wide=True,
        ),
        Figure(
            "By second",
            "The auction's near and far prices are first published at second 300.",
            [_series(rows["seconds_in_bucket"], rows["gain"], n) for n, rows in second.items()],
            x="Seconds into the auction",
            y=_GAIN,
        ),
        Figure(
            "By stock",
            "One dot for each stock. An edge that a few stocks carry is a fragile one.",
            [_by_stock(rows, name) for name, rows in stock.items()],
            x="The stock's MAE under zero, bp",
            y=_GAIN,
        ),
        _calibration(forecasts, rivals),
    ]
    if len(payoff):
        figures.insert(0, _payoff(payoff, headline))
    alone = {name: fit for name, fit in fits.items() if "members" not in fit}
    if shares := {name: fit["importance"] for name, fit in alone.items() if "importance" in fit}:
        figures.append(_importance(shares))
    return [*(figures if rivals else []), *([] if weights is None else [weights_figure(weights)])]


def weights_figure(weights: pl.DataFrame) -> Figure:
    """Each stock's share of the index."""
    return Figure(
        "Index weights",
        "As the last fit had them.",
        [charts.bars(weights["stock_id"].cast(pl.String), weights["weight"])],
        x="Stock",
        y="Weight",
        wide=True,
    )


def ablation_figure(groups: pl.DataFrame) -> Figure:
    """What each group adds, with its interval."""
    dots = charts.dots(groups["group"], groups["adds"], size=9)
    dots["error_y"] = {"array": (groups["high"] - groups["adds"]).to_numpy(), "thickness": 1.4}
    return Figure(
        "What each group adds",
        "The MAE without the group less the MAE with it, and a 95% interval paired by day.",
        [dots],
        y="Basis points of MAE",
        wide=True,
    )


def _gains(forecasts: pl.DataFrame, key: str, names: list[str]) -> dict[str, pl.DataFrame]:
    """For each model, by `key`: ``zero``'s MAE, and the ``gain`` on it."""
    errors = errors_by(forecasts, key)
    zero = errors.filter(model="zero")["mae"]
    return {
        name: errors.filter(model=name).select(key, zero=zero, gain=zero - pl.col("mae"))
        for name in names
    }


def _series(x: pl.Series, y: pl.Series, name: str) -> charts.Trace:
    return (charts.line if len(x) > 3 else charts.dots)(x, y, name)


def _by_stock(rows: pl.DataFrame, name: str) -> charts.Trace:
    rows = rows.head(charts.MOST_POINTS)
    labels = [f"Stock {stock}" for stock in rows["stock_id"]]
    return charts.dots(rows["zero"], rows["gain"], name, opacity=0.75) | {"text": labels}


def _calibration(forecasts: pl.DataFrame, names: list[str]) -> Figure:
    scored = {name: forecasts.filter(pl.col("actual").is_not_null(), model=name) for name in names}
    columns = {
        name: (rows["predicted"].to_numpy(), rows["actual"].to_numpy())
        for name, rows in scored.items()
    }
    return Figure(
        "Forecast against outcome",
        "Medians of each twentieth of the forecasts. Well-sized ones lie on the dotted line.",
        charts.calibration(columns, np.median),
        x="Forecast, bp",
        y="Target, bp",
    )


def _payoff(table: pl.DataFrame, headline: str) -> Figure:
    names = {
        "realised": "Realised move",
        "half_spread": "Half the spread",
        "round_trip": "Round trip",
    }
    return Figure(
        "Would it pay?",
        f"What followed {headline}'s forecasts, in their direction, beside the cost of trading.",
        [charts.bars(table["band"], table[column], name) for column, name in names.items()],
        x="Size of forecast",
        y="Basis points",
        wide=True,
    )


def _importance(shares: Mapping[str, Mapping[str, float]]) -> Figure:
    traces = []
    for name, share in shares.items():
        groups = sorted(share, key=share.__getitem__, reverse=True)
        traces.append(charts.bars(groups, [share[group] for group in groups], name))
    return Figure(
        "Importance by group",
        "Each group's share of the last fit's split gains. That is what the trees use; "
        "ablate measures what helps.",
        traces,
        y="Share of gain",
        layout={"yaxis": {"tickformat": ".0%"}},
    )
