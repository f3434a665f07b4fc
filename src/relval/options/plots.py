"""The pictures and tables of every options report."""

import itertools
from collections.abc import Sequence
from typing import Any

import numpy as np
import polars as pl

from relval.data import Rows
from relval.errors import join_names
from relval.evaluation import errors_by
from relval.options.chain import YEAR, Chain
from relval.options.models.effects import EFFECTS
from relval.options.models.model import BASELINE, HEADLINE
from relval.options.pricing.implied import implied
from relval.report import Figure, ReportTable, charts, label

LOG_SCALE: dict[str, Any] = {"yaxis": {"type": "log", "tickformat": ".0e", "dtick": "D2"}}
_MOST_SMILES = 5


def of_run(
    quotes: Rows, forecasts: pl.DataFrame, daily: pl.DataFrame, fits: pl.DataFrame, headline: str
) -> tuple[list[Figure], list[ReportTable]]:
    """The exhibits for the `forecasts` of `quotes`."""
    names = forecasts["model"].unique(maintain_order=True).to_list()
    last = Chain.of(quotes.past(len(quotes.times) - 1, len(quotes.times)))
    prices = forecasts.filter(model=headline)["predicted"].to_numpy()[-len(last) :]
    figures, views = breakdowns(Chain.of(quotes), forecasts)
    figures = [
        _lead(daily, headline),
        _daily(daily, names),
        smiles(last, prices, headline),
        *figures,
    ]
    if set(EFFECTS) <= set(fits.columns):
        figures.append(_weights(fits.filter(model=HEADLINE)))
    return figures, views


def smiles(day: Chain, prices: np.ndarray, name: str) -> Figure:
    """One day's implied volatilities, with a model's drawn over them, on the market's forwards."""
    terms, model = day.terms, implied(day.terms, prices - day.premium)
    outside = (terms.strike >= terms.forward) == terms.call
    expiries, traces = day.slices(), []
    chosen = np.unique(np.linspace(0, len(expiries) - 1, _MOST_SMILES).round().astype(int))
    for colour, index in zip(charts.PALETTE, chosen, strict=False):
        rows = np.arange(len(day))[expiries[index]]
        if len(set(terms.call[rows])) > 1:
            rows = rows[outside[rows]]
        rows = rows[np.argsort(terms.strike[rows], kind="stable")]
        expiry, strikes = str(day.expiry[expiries[index]][0]), terms.strike[rows]
        traces.append(charts.dots(strikes, day.iv[rows], expiry, color=colour))
        traces.append(charts.line(strikes, model[rows], color=colour))
    return Figure(
        f"Smiles on {day.date[0]}",
        f"Dots are the market, and lines are {name}. Where an expiry has both calls and puts, "
        "those out of the money are shown. A price outside its bounds has no volatility.",
        traces,
        x="strike",
        y="implied volatility",
        layout={"yaxis": {"tickformat": ".0%"}},
    )


def breakdowns(quotes: Chain, forecasts: pl.DataFrame) -> tuple[list[Figure], list[ReportTable]]:
    """Errors by moneyness and by maturity. `forecasts` holds all of `quotes` for each model."""
    terms = quotes.terms
    cuts = {
        "moneyness": ("strike over forward", terms.strike / terms.forward, (0.9, 0.97, 1.03, 1.1)),
        "maturity": ("days left", np.round(terms.maturity * YEAR), (30, 90, 180)),
    }
    names = forecasts["model"].unique(maintain_order=True).to_list()
    figures, views = [], []
    for title, (axis, values, edges) in cuts.items():
        band = np.tile(np.searchsorted(edges, values), len(names))
        errors = errors_by(forecasts.with_columns(band=band), "band")
        own = [errors.filter(model=name) for name in names]
        bands, counts = _bands(edges)[own[0]["band"].to_numpy()], own[0]["rows"]
        bars = [charts.bars(bands, each["rmse"], each["model"][0]) for each in own]
        figures.append(Figure(f"Errors by {title}", "Over all the days.", bars, x=axis, y="RMSE"))
        rows = [
            {"model": each["model"][0]} | dict(zip(bands, each["mse"], strict=True)) for each in own
        ]
        caption = (
            f"By {axis}. The bands hold {join_names(f'{count:,}' for count in counts)} quotes."
        )
        views.append(ReportTable.of(f"MSE by {title}", caption, rows))
    return figures, views


def _bands(edges: Sequence[float]) -> np.ndarray:
    between = [f"{low} to {high}" for low, high in itertools.pairwise(edges)]
    return np.array([f"up to {edges[0]}", *between, f"over {edges[-1]}"])


def _lead(daily: pl.DataFrame, headline: str) -> Figure:
    own, baseline = (daily.filter(model=name) for name in (headline, BASELINE))
    lines = [charts.line(own["date"], own["mse"].cum_sum(), headline, color=charts.BLUE)]
    lines += [charts.line(own["date"], baseline["mse"].cum_sum(), BASELINE, color=charts.GREY)]
    return Figure(
        f"{headline} beside the baseline",
        "Each day's MSE, added up. The lower line is the better model; a lead that comes from one "
        "step owes everything to one day.",
        lines,
        y="cumulative MSE",
        wide=True,
    )


def _daily(daily: pl.DataFrame, names: Sequence[str]) -> Figure:
    """The first model is drawn last, on top of the others."""
    lines = [
        charts.line(own["date"], own["mse"], name, width=1, color=colour)
        for name, colour in zip(names, itertools.cycle(charts.PALETTE))
        for own in [daily.filter(model=name)]
    ]
    layout = LOG_SCALE | {"legend": {"traceorder": "reversed"}}
    return Figure("Error by day", "On a log scale.", lines[::-1], y="MSE", layout=layout)


def _weights(fits: pl.DataFrame) -> Figure:
    weights = fits.select(*EFFECTS).to_numpy().T
    step = -(-fits.height // 400)
    names = [label(name) for name in EFFECTS]
    return Figure(
        f"What {HEADLINE} learnt",
        "The weight of each effect in each day's fit. It starts from what is usual, and moves as "
        "far as the window supports.",
        [charts.heatmap(fits["date"][::step], names, weights[:, ::step], limit=4)],
        wide=True,
        layout={"yaxis": {"autorange": "reversed"}},
    )
