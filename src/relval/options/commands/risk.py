"""``options risk``: a book's value, Greeks, scenarios, hedge and value at risk."""

import math
from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import polars as pl

from relval.data import Source, read_option_positions, read_side_file
from relval.engine import Result, compute_and_save
from relval.evaluation import Verdict
from relval.evaluation.verdict import LEVEL
from relval.options.desk.book import EXPOSURES, Book
from relval.options.desk.marking import LEFT_OUT, marked_book
from relval.options.desk.neutralising import delta_hedge, full_hedge
from relval.options.desk.value_at_risk import (
    SurfaceMoves,
    coverage,
    expected_shortfall,
    fewest_moves,
    value_at_risk,
)
from relval.options.quotes import Quotes, read_days
from relval.options.settings import RiskSettings
from relval.options.surfaces.surface import surface_of
from relval.report import Figure, ReportTable, charts
from relval.settings import with_settings
from relval.walkforward import single_threaded_blas

_BOOK = "book"
_LEAST_VOL = 0.001


@with_settings(RiskSettings)
def risk(positions: Source, quotes: Source, settings: RiskSettings) -> Result:
    """Value a book of options on the newest quotes, and measure its risk.

    Parameters
    ----------
    positions : a broker's export, a frame, or a dict of quantities by symbol. A short is negative.
    quotes : a file or a frame. Its earlier days, if it has any, give the value at risk.

    Returns
    -------
    A result whose ``models`` are the ``book``, and the book ``delta_hedged`` and ``fully_hedged``.
    Its tables are ``positions``, ``by_expiry``, ``by_strike``, ``scenarios``, ``hedges``, and
    ``profits`` under each past day's move.

    Examples
    --------
    >>> from relval.options import simulate
    >>> book = risk({"2015-03-06-call0": -10}, simulate(days=1, noise=0))
    >>> book.hedges.row(0)
    ('delta_hedged', 'underlying', 540.0, 0.0)
    """
    with single_threaded_blas():
        return compute_and_save(settings, lambda _: _report(positions, quotes, settings))


def _report(positions: Source, source: Source, settings: RiskSettings) -> Result:
    history, provenance = read_days(source, settings, settings.end, settings.window + 1, fewer=True)
    day = history.past(len(history.times) - 1, len(history.times))
    held, read = read_side_file(
        "positions",
        settings,
        lambda own: read_option_positions(
            positions, day["contract"].tolist(), own, settings.account
        ),
    )
    surface, moves = surface_of(day), SurfaceMoves.of(history)
    book, read = marked_book(held, read, day, surface, settings.multiplier)
    hedges = {"delta_hedged": delta_hedge(book)}
    if hedge := full_hedge(book, day, settings.multiplier):
        hedges["fully_hedged"] = hedge
    books = {_BOOK: book} | {name: hedge.book for name, hedge in hedges.items()}
    profits = {_BOOK: moves.profits(book, surface.prices)}
    for name, hedge in hedges.items():
        trade = replace(
            book,
            options=hedge.book.options[book.options.height :],
            shares=hedge.book.shares - book.shares,
        )
        profits[name] = profits[_BOOK] + moves.profits(trade, surface.prices)
    models = {
        name: each.totals() | _risks(profits[name], settings.level) for name, each in books.items()
    }
    for name, hedge in hedges.items():  # a trade is paid for in cash, and loses only its spread
        models[name]["value"] = models[_BOOK]["value"] - float(hedge.trade["spread_cost"].sum())
    each, grid = book.positions(), _grid(book, settings)
    tables = {
        "positions": each,
        "by_expiry": each.group_by("expiry").agg(pl.col(EXPOSURES).sum()).sort("expiry"),
        "by_strike": each.group_by("strike").agg(pl.col(EXPOSURES).sum()).sort("strike"),
        "scenarios": grid,
        "hedges": pl.concat(
            hedge.trade.select(pl.lit(name).alias("hedge"), pl.all())
            for name, hedge in hedges.items()
        ),
        "profits": pl.DataFrame({"date": moves.dates.astype("M8[D]"), **profits}),
    }
    units = "Gamma is the change in delta when the spot rises by 1%. The shares held are left out."
    verdict = _verdict(models[_BOOK], profits[_BOOK], settings.level)
    if left_out := read.dropped.get(LEFT_OUT):
        verdict = verdict.adding(f"That leaves out {left_out:,} of {held.height:,} positions.")
    return Result(
        study="options",
        command="risk",
        title=f"The risk of a book on {surface.date}",
        settings=settings,
        provenance=provenance.with_side_file("positions", read),
        scored=(str(history.times[0]), str(surface.date)),
        headline=_BOOK,
        models=models,
        highlights=(*EXPOSURES, "value_at_risk", "expected_shortfall"),
        verdict=verdict,
        notes=[
            f"The options are priced as {surface.exercise.title()}, beside "
            f"{book.shares:,g} shares, at a spot of {book.carry.spot:,.6g}. Where the file "
            f"doesn't say, a contract is on {settings.multiplier:,g} units.",
            "Value at risk is for one day. It moves the spot and the surface as past days did, and "
            "leaves out a single quote's noise, and the cost of closing.",
            *_cautions(history, book),
        ],
        tables=tables,
        figures=_figures(tables, profits, models[_BOOK]["value_at_risk"]),
        views=[
            ReportTable("Hedges", "What to trade. A sale is negative.", tables["hedges"], True),
            ReportTable("Greeks by expiry", units, tables["by_expiry"], True),
            ReportTable("Greeks by strike", units, tables["by_strike"]),
            ReportTable("Positions", "Vega and rho are for 1.00, and theta for a year.", each),
        ],
    )


def _cautions(history: Quotes, book: Book) -> Iterator[str]:
    times = history.times
    sessions = np.searchsorted(history.calendar.sessions(times[0], times[-1]), times, "right")
    if longer := int(np.sum(np.diff(sessions) > 1)):
        yield (
            f"{longer:,} of the {len(times) - 1:,} moves span a holiday or a missing day, and are "
            "still taken as one day's."
        )
    if book.carry.on_future:
        yield (
            "Deltas on different futures are added up, and every scenario moves all the futures by "
            "the same share. So the risk of a spread between them is left out."
        )


def _risks(profits: np.ndarray, level: float) -> dict[str, Any]:
    return {
        "value_at_risk": float(value_at_risk(profits, level)),
        "expected_shortfall": expected_shortfall(profits, level),
        "worst_loss": float(-profits.min()) if len(profits) else math.nan,
        **coverage(profits, level)._asdict(),
    }


def _grid(book: Book, settings: RiskSettings) -> pl.DataFrame:
    """The profit if the spot and every volatility moved at once."""
    axes = np.meshgrid(np.unique(settings.spot_moves), np.unique(settings.vol_moves))
    spot, vol = (axis.ravel() for axis in axes)
    vols = np.maximum(book.options["iv"].to_numpy() + vol[:, None], _LEAST_VOL)
    profit = book.profits(1 + spot, vols, np.zeros(len(spot)))
    return pl.DataFrame({"spot_move": spot, "vol_move": vol, "profit": profit})


def _verdict(book: Mapping[str, Any], profits: np.ndarray, level: float) -> Verdict:
    worth, share = f"The book is worth {book['value']:,.0f}.", f"{100 * level:g}%"
    if math.isnan(book["value_at_risk"]):
        text = (
            f"{worth} A {share} value at risk needs {fewest_moves(level):,} days' moves, and the "
            f"quotes have {len(profits):,}."
        )
        if len(profits):
            loss = book["worst_loss"]
            text += f" The worst of them would {'lose' if loss > 0 else 'make'} {abs(loss):,.0f}."
        return Verdict(text)
    text = (
        f"{worth} Its {share} value at risk for a day is {book['value_at_risk']:,.0f}, and its "
        f"expected shortfall {book['expected_shortfall']:,.0f}, from {len(profits):,} days' moves."
    )
    if not (days := book["tested_days"]):
        return Verdict(text)
    if book["coverage_p"] < LEVEL:
        fits = "so it can't be trusted"
    elif level**days >= LEVEL:  # even no exceedance at all would be no surprise
        fits = "which are too few to test it"
    else:
        fits = "as it should be"
    return Verdict(
        f"{text} Walking forward it was exceeded on {book['exceedances']:,} of {days:,} days, "
        f"{fits} (p = {book['coverage_p']:.2g})."
    )


def _figures(
    tables: Mapping[str, pl.DataFrame], profits: Mapping[str, np.ndarray], limit: float
) -> list[Figure]:
    grid = tables["scenarios"]
    spot, vol = (grid[name].unique(maintain_order=True) for name in ("spot_move", "vol_move"))
    profit = grid["profit"].to_numpy().reshape(len(vol), len(spot))
    heat = charts.heatmap(
        [f"{100 * each:+g}%" for each in spot],
        [f"{100 * each:+g}" for each in vol],
        profit,
        limit=float(np.abs(profit).max()),
    )
    categories = {axis: {"type": "category"} for axis in ("xaxis", "yaxis")}
    figures = [
        Figure(
            "Profit by spot and volatility",
            "If both moved at once, with every option revalued in full.",
            [heat | {"texttemplate": "%{z:.3~s}"}],
            "spot",
            "volatility, points",
            wide=True,
            layout=categories,
        ),
        *(
            Figure(
                f"Vega by {key}",
                "The profit if volatility rose by a point.",
                [charts.bars(tables[f"by_{key}"][key], tables[f"by_{key}"]["vega_per_point"])],
                layout={"xaxis": categories["xaxis"]},
            )
            for key in ("expiry", "strike")
        ),
    ]
    if len(dates := tables["profits"]["date"]):
        traces = [charts.dots(dates, values, name, size=4) for name, values in profits.items()]
        if not math.isnan(limit):
            ends = dates.gather([0, -1])
            traces.append(charts.line(ends, [-limit] * 2, "value at risk", color=charts.RED))
        caption = "What today's book would make under each past day's move, at today's volatility."
        figures.append(Figure("Profit by past day", caption, traces, wide=True))
    return figures
