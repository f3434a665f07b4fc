"""The pairs study's own figures and tables."""

from collections.abc import Mapping, Sequence

import numpy as np
import polars as pl
lazy from scipy.cluster.hierarchy import dendrogram, leaves_list

from relval.data import Prices
from relval.pairs.models.rule import ENTRY, REASONS
from relval.pairs.selection.clusters import Structure
from relval.pairs.settings import RuleSettings
from relval.report import Figure, ReportTable, charts
from relval.trading import COSTS, Orders

MOST_SHOWN = 60


def pair_names(legs: Sequence[int], assets: Sequence[str]) -> tuple[str, str]:
    """Return the columns ``a`` and ``b``: the first leg, and the others joined by slashes."""
    return assets[legs[0]], "/".join(assets[leg] for leg in legs[1:])


def entry_table(orders: Orders, books: Mapping[int, Sequence[int]], prices: Prices) -> pl.DataFrame:
    """Each entry's ``book``, ``a``, ``b``, whether it ``is_long``, and when it would be ``opened``.

    `books` has each book's legs, and `prices` start on the orders' first day.
    """
    rows = np.flatnonzero((orders.reason == ENTRY) & (orders.day + 1 < len(prices.times)))
    rows = rows[orders.asset[rows] == [books[book][0] for book in orders.book[rows].tolist()]]
    names = [pair_names(books[book], prices.assets) for book in orders.book[rows].tolist()]
    return pl.DataFrame(names, {"a": pl.String, "b": pl.String}, orient="row").with_columns(
        book=pl.Series(orders.book[rows], dtype=pl.Int64),
        opened=prices.calendar.stamps(prices.times[orders.day[rows] + 1]),
        is_long=pl.Series(orders.shares[rows] > 0),
    )


def named_trades(trades: pl.DataFrame, entries: Mapping[str, pl.DataFrame]) -> pl.DataFrame:
    """Name each round trip's pair, side and exit. A model with no `entries` holds single legs."""
    if entries:
        known = pl.concat(rows.with_columns(model=pl.lit(name)) for name, rows in entries.items())
        trades = trades.cast({"book": pl.Int64}).join(
            known, on=["model", "book", "opened"], how="left", maintain_order="left"
        )
    else:
        blank = pl.lit(None, pl.String)
        trades = trades.with_columns(a=blank, b=blank, is_long=pl.lit(None, pl.Boolean))
    is_long = pl.coalesce("is_long", pl.col("shares") > 0)
    reason = pl.Series(REASONS).gather(trades["reason"])
    return trades.select(
        "model",
        pl.coalesce("a", "asset"),
        "b",
        pl.when(is_long).then(pl.lit("long")).otherwise(pl.lit("short")).alias("side"),
        "opened",
        "closed",
        "days",
        pl.when(pl.col("b").is_not_null()).then(reason).alias("reason"),
        *("gross", *COSTS, "net"),
    )


def trades_view(trades: pl.DataFrame) -> ReportTable:
    """The round trips, newest first."""
    caption = "Newest first. A long spread holds A and is short B."
    return ReportTable("Trades", caption, trades.drop("model").reverse())


def spread_figure(
    pair: Sequence[str],
    times: np.ndarray,
    z: np.ndarray,
    trades: pl.DataFrame,
    rule: RuleSettings | None,
    why: str = "",
) -> Figure:
    """A pair's z-score, with its fills and any levels of the z-score `rule`."""
    traces = [charts.line(times, z, "z-score")]
    for level, colour in ((rule.entry, charts.GREY), (rule.stop, charts.RED)) if rule else ():
        for side in (level, -level):
            traces.append(
                charts.line(times[[0, -1]], [side, side], color=colour, dash="dot", width=1)
            )
    fills = (
        ("long", trades.filter(side="long")["opened"], charts.GREEN, "triangle-up"),
        ("short", trades.filter(side="short")["opened"], charts.RED, "triangle-down"),
        ("exit", trades["closed"].drop_nulls(), "#39424e", "x-thin-open"),
    )
    for name, days, colour, symbol in fills:
        shown = np.isin(times, days.to_numpy())
        traces.append(
            charts.dots(times[shown], z[shown], name, color=colour, symbol=symbol, size=10)
        )
    caption = f"{why}Marks are fills, a bar after their signals."
    caption += " Dotted are the entry and stop." if rule else ""
    return Figure(f"The spread of {' against '.join(pair)}", caption, traces, y="SDs", wide=True)


def structure_figures(structure: Structure, cut: float | None, where: str) -> list[Figure]:
    """The correlation heatmap, the dendrogram, and PCA's shares and weights."""
    names, order = np.array(structure.assets), leaves_list(structure.merges)
    shown = order[np.unique(np.linspace(0, len(order) - 1, MOST_SHOWN).round().astype(int))]
    some = (
        f" {len(shown)} of {len(order):,} assets, evenly spaced." if len(shown) < len(order) else ""
    )
    small = {"tickfont": {"size": 9 if len(shown) > 20 else 12}}
    heat = charts.heatmap(
        names[shown], names[shown], structure.correlation[np.ix_(shown, shown)], limit=1
    )
    shares = charts.bars([f"PC{i + 1}" for i in range(len(structure.shares))], structure.shares)
    weights = [
        charts.bars(names[shown], vector[shown], f"PC{i + 1}")
        for i, vector in enumerate(structure.weights.T[:2])
    ]
    return [
        Figure(
            "Correlation of returns",
            f"On {where}, in the tree's order.{some}",
            [heat],
            layout={"height": 460, "xaxis": small, "yaxis": small | {"autorange": "reversed"}},
        ),
        _dendrogram(structure, cut, where),
        Figure(
            "Variance explained",
            f"By each principal component, on {where}.",
            [shares],
            layout={"yaxis": {"tickformat": ".0%"}},
        ),
        Figure(
            "Weights of the first components",
            f"Unit vectors; a sign carries no forecast.{some}",
            weights,
            layout={"xaxis": small},
        ),
    ]


def _dendrogram(structure: Structure, cut: float | None, where: str) -> Figure:
    drawn = dendrogram(
        structure.merges, MOST_SHOWN, "lastp", labels=list(structure.assets), no_plot=True
    )
    x, y = (
        np.pad(drawn[key], ((0, 0), (0, 1)), constant_values=np.nan).ravel()
        for key in ("icoord", "dcoord")
    )
    traces, width = [charts.line(x, y, width=1.2)], 10 * len(drawn["ivl"])
    if cut is not None:
        traces.append(charts.line([0, width], [cut, cut], "cut", color=charts.RED, dash="dot"))
    leaves = {
        "tickvals": np.arange(5, width, 10),
        "ticktext": drawn["ivl"],
        "showgrid": False,
        "zeroline": False,
    }
    caption = f"The height of a join is the distance between two groups, on {where}."
    if len(drawn["ivl"]) < len(structure.assets):
        caption += " Brackets count the assets in a branch."
    layout = {"height": 460, "xaxis": leaves | {"tickfont": {"size": 9 if width > 200 else 12}}}
    return Figure("The tree", caption, traces, y="distance", layout=layout)
