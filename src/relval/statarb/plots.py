"""The figures and tables that ``run`` and ``replicate`` both show."""

from collections.abc import Mapping, Sequence

import numpy as np
import polars as pl

from relval.report import Figure, ReportTable, charts
from relval.statarb.measures import mean_correlations
from relval.statarb.universe import in_sample_order

_SHOWN = 4


def examples(assets: Sequence[str], columns: np.ndarray) -> list[int]:
    """A few of these columns to draw, chosen by name and never by result."""
    return columns[in_sample_order([assets[column] for column in columns])[:_SHOWN]].tolist()


def twin_figure(
    asset: str, times: np.ndarray, closes: np.ndarray, twins: Mapping[str, np.ndarray]
) -> Figure:
    """One stock's closes, and the prices of its twins by name."""
    traces = [charts.line(times, closes, asset, color="#222c3a")]
    traces += [
        charts.line(times, prices, name, width=1, color=colour)
        for (name, prices), colour in zip(twins.items(), charts.PALETTE, strict=False)
    ]
    caption = "Prices flatter a twin, since it is scaled by the stock's own. Judge it by returns."
    return Figure(f"{asset} and its twin", caption, traces)


def cumulative_figure(
    title: str, caption: str, times: np.ndarray, excess: Mapping[str, np.ndarray]
) -> Figure:
    """Running sums of daily excess returns, by name."""
    traces = [
        charts.line(times[: len(values)], np.nancumsum(values), name)
        for name, values in excess.items()
    ]
    return Figure(title, caption, traces, layout=charts.PERCENT)


def correlation_tables(table: pl.DataFrame, by: str, shown: Sequence[str]) -> list[ReportTable]:
    """The correlation table: means for each value of `by`, then the stocks that are drawn."""
    return [
        ReportTable(
            "Twins against their stocks",
            "Means over the stocks, on days that no fit had seen. The last column is the share "
            "whose returns correlate at the 5% level.",
            mean_correlations(table, by),
            printed=True,
        ),
        ReportTable(
            "Correlation by stock",
            "Pearson's test. Prices wander, so their p-values overstate the evidence. Every stock "
            "is in twins.parquet.",
            table.filter(pl.col("asset").is_in(shown)),
        ),
    ]
