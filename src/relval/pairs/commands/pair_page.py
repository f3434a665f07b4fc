"""What a backtest's page shows of the pair itself: its hedge, its stability and its costs."""

from typing import Any

import numpy as np
import polars as pl

from relval.data import Prices, forward_filled
from relval.pairs.models.hedges import MEMORY, SpreadSeries, least_squares
from relval.pairs.selection.cointegration import centred_series, engle_granger, p_values
from relval.pairs.selection.johansen import Johansen
from relval.pairs.selection.selector import LEVEL
from relval.report import Figure, ReportTable, charts

_MOST_WINDOWS, _FEWEST_BARS = 200, 21


def stability(pair: Prices, window: int) -> pl.DataFrame:
    """Fit and test the legs afresh on the `window` bars up to each of some evenly spaced dates.

    A pair gets the Engle-Granger test, and a basket Johansen's.
    """
    closes, rows = forward_filled(pair.closes), []
    step = -(-(len(closes) - window + 1) // _MOST_WINDOWS)
    stops = np.arange(window, len(closes) + 1 if window >= _FEWEST_BARS else 0, step)
    for stop in stops:
        own = np.array(closes[stop - window : stop], order="C")
        line = least_squares(own)
        rows.append(((-line[1:-1]).tolist(), line[-1], *_test(own)))
    schema: dict[str, Any] = {"weights": pl.List(pl.Float64)}
    schema |= dict.fromkeys(("sd", "p_value", "half_life"), pl.Float64)
    return (
        pl.DataFrame(rows, schema, orient="row")
        .with_columns(weights=pl.concat_list(pl.lit(1.0), "weights"))
        .insert_column(0, pair.calendar.stamps(pair.times[stops - 1]))
        .fill_nan(None)
    )


def _test(closes: np.ndarray) -> tuple[float, float]:
    legs = np.arange(closes.shape[1])
    if len(legs) == 2:
        pair = engle_granger(centred_series(closes), legs[:1], legs[1:])
        return p_values(pair.statistic).item(), pair.half_life.item()
    johansen = Johansen.of(closes)
    basket = johansen.test(legs[None])
    return johansen.p_values(basket.trace, len(legs)).item(), basket.half_life.item()


def pair_figures(
    pair: Prices, series: SpreadSeries, windows: pl.DataFrame, window: int
) -> list[Figure]:
    """The first leg beside its hedge, and how the hedge and the test change over time."""
    times, own = pair.times[-len(series.sd) :], series.closes[MEMORY:, 0]
    prices = [
        charts.line(times, own, pair.assets[0]),
        charts.line(times, own - series.spread, "its hedge"),
    ]
    caption = "The hedge is the fitted constant, plus the other legs. The gap is the spread."
    figures = [Figure(f"{pair.assets[0]} beside its hedge", caption, prices, y="price")]
    if windows.is_empty():
        return figures
    ends, refitted = windows["date"].to_numpy(), np.array(windows["weights"].to_list())
    hedges = []
    for leg, (name, colour) in enumerate(zip(pair.assets[1:], charts.PALETTE, strict=False)):
        hedges.append(charts.line(times, series.hedge[:, leg], f"{name}, traded", color=colour))
        hedges.append(
            charts.line(ends, -refitted[:, leg + 1], "refitted", color=colour, dash="dot")
        )
    p_value = [
        charts.line(ends, windows["p_value"].to_numpy()),
        charts.line(ends[[0, -1]], [LEVEL, LEVEL], color=charts.RED, dash="dot", width=1),
    ]
    each = f"the {window:,} bars up to each date"
    passed = (windows["p_value"] < LEVEL).sum() / windows.height
    return [
        *figures,
        Figure(
            "The hedge over time",
            f"Shares for one of {pair.assets[0]}: as traded, and refitted on {each}.",
            hedges,
        ),
        Figure(
            "Cointegration over time",
            f"The test on {each}. It is under {LEVEL} in {passed:.0%} of those windows.",
            p_value,
            y="p-value",
        ),
        Figure(
            "Half-life over time",
            f"Of the spread, refitted on {each}. There is none where it doesn't revert.",
            [charts.line(ends, windows["half_life"].to_numpy())],
            y="bars",
        ),
    ]


def cost_view(costs: dict[str, float]) -> ReportTable:
    """What a trade costs beside the size of the spread."""
    caption = (
        "In SDs of the spread, on the last training bar. The levels are optimal if it is an "
        "Ornstein-Uhlenbeck process with that half-life; the exit is past the mean."
    )
    return ReportTable.of("Costs against the spread", caption, [costs], printed=True)
