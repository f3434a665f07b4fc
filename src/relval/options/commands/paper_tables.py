"""The paper's five tables and its figure, rebuilt from one result for each window and horizon."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import polars as pl

from relval.engine import Result
from relval.evaluation import compare, errors_by
from relval.options.models.model import PAPER
from relval.options.models.paper import NETWORKS
from relval.options.plots import LOG_SCALE
from relval.options.results import MEASURES
from relval.report import Figure, ReportTable, charts

# MSE, MAE, NRMSE and R2 as the paper's text gives them, all for a window of 30 days.
_IN_SAMPLE = {
    "nn": (3.71e-4, 0.01455, 0.174803, 0.969774),
    "lm": (1.48e-5, 0.002811, 0.03349, 0.998821),
    "bs_br": (1.48e-5, 0.002775, 0.033167, 0.99882),
    "hs_br": (1.44e-5, 0.002744, 0.032874, 0.998853),
}
_OUT_OF_SAMPLE = {
    (1, "nn"): (4.45e-4, 0.015974, 0.206887, 0.957757),
    (1, "lm"): (9.27e-5, 0.006001, 0.070324, 0.98966),
    (1, "br"): (7.46e-5, 0.006149, 0.068543, 0.993102),
    (1, "bs_br"): (6.56e-5, 0.00557, 0.063276, 0.994138),
    (1, "hs_br"): (6.13e-5, 0.005457, 0.062485, 0.994116),
    (2, "bs_br"): (1.25e-4, 0.007665, 0.087088, 0.988138),
    (2, "hs_br"): (1.1e-4, 0.00737, 0.083402, 0.989441),
}
_PAIRS = [
    *((rival, "bs_br") for rival in ("bs", "nn", "lm", "br")),
    *((rival, "hs_br") for rival in ("hs", "nn", "lm", "br", "bs_br")),
]
_THEIRS = "The paper's figures are for its own sample, SSE 50ETF calls of July to December 2018."
_TEST_COLUMNS = ("model", "baseline", "loss_ratio", "dm_statistic", "dm_p", "wilcoxon_p")
_ROUNDS = 20

Row = dict[str, Any]
Models = Mapping[str, Mapping[str, Any]]


def plots(
    results: Sequence[Result], rounds: Mapping[str, Any], by_seed: Mapping[int, Models]
) -> dict[str, Any]:
    """What to add to the first of `results`: tables, views, figures and details.

    `rounds` is each network's loss by round in the first window, and `by_seed` each seed's
    measures.
    """
    cases = [(result.settings.record(), result) for result in results]
    keyed = [({key: own[key] for key in ("window", "horizon")}, result) for own, result in cases]
    windows = {key["window"]: result for key, result in reversed(keyed)}
    out = [row for key, result in keyed for row in _out_of_sample(key, result)]
    views = {
        "in_sample": ReportTable.of(
            "In sample",
            f"Over each window's quotes, and then averaged. {_THEIRS}",
            [row for window in sorted(windows) for row in _in_sample(window, windows[window])],
        ),
        "out_of_sample": ReportTable.of(
            "Out of sample", f"By day, and then averaged. {_THEIRS}", out
        ),
        "ratios": ReportTable(
            "Ratios",
            "A rival's measure over the fusion's, so the fusion is better where an error's ratio "
            "is above 1. The rows with no window are the averages.",
            _ratios(keyed),
        ),
        "weights": ReportTable.of(
            "Range and variance of the weights",
            "Across a network's weights, averaged over the rounds and the windows.",
            [row for window in sorted(windows) for row in _weights(window, windows[window])],
        ),
        "tests": ReportTable.of(
            "Diebold-Mariano and Wilcoxon",
            "On squared errors; a negative statistic favours the fusion. The tests by row are the "
            "paper's. They treat a day's quotes as independent, which overstates the evidence, so "
            "the verdict uses those by day.",
            [key | row for key, result in keyed for row in _tests(result, key["horizon"])],
        ),
    }
    brief = views["out_of_sample"].frame.select(
        "window", "horizon", "model", "mse", "paper_mse", "mae", "paper_mae"
    )
    printed = [ReportTable("The paper and ours", _THEIRS, brief, printed=True)]
    tables, figures = {name: view.frame for name, view in views.items()}, [_by_round(rounds)]
    details: dict[str, Any] = {"source": out}
    if len(by_seed) > 1:
        tables["seeds"], summary, figure = _seeds(by_seed)
        printed, figures = [*printed, summary], [*figures, figure]
        details["seeds"] = summary.frame.to_dicts()
    notes = [
        f"With window {key['window']} and horizon {key['horizon']}: {note}"
        for key, result in keyed[1:]
        for note in result.notes
        if "could not be fitted" in note
    ]
    return {
        "tables": tables,
        "views": [*printed, *views.values()],
        "figures": figures,
        "details": details,
        "notes": notes,
    }


def _beside(ours: Mapping[str, Any], theirs: Sequence[Any] | None) -> Row:
    row: Row = {}
    for name, value in zip(MEASURES, theirs or [None] * len(MEASURES), strict=True):
        row |= {name: ours[name], f"paper_{name}": value}
    return row


def _mean(result: Result, model: str, column: str) -> Any:
    """The mean over the fits that succeeded."""
    fits = result.fits.filter(model=model)
    return fits[column].mean() if column in fits.columns else None


def _in_sample(window: int, result: Result) -> list[Row]:
    rows = []
    for name in PAPER:
        ours = {key: _mean(result, name, f"in_sample_{key}") for key in MEASURES}
        theirs = _IN_SAMPLE.get(name) if window == 30 else None
        rows.append({"window": window, "model": name} | _beside(ours, theirs))
    return rows


def _out_of_sample(key: Row, result: Result) -> list[Row]:
    theirs = _OUT_OF_SAMPLE if key["window"] == 30 else {}
    return [
        key | {"model": name} | _beside(ours, theirs.get((key["horizon"], name)))
        for name, ours in result.models.items()
    ]


def _weights(window: int, result: Result) -> list[Row]:
    return [
        {"window": window, "model": name}
        | {key: _mean(result, name, f"weight_{key}") for key in ("range", "variance")}
        for name in NETWORKS
    ]


def _ratios(keyed: Sequence[tuple[Row, Result]]) -> pl.DataFrame:
    table = pl.DataFrame(
        key
        | {"ratio": f"{rival} / {fusion}"}
        | {
            name: result.models[rival][name] / (result.models[fusion][name] or math.nan)
            for name in MEASURES
        }
        for key, result in keyed
        for rival, fusion in _PAIRS
    )
    means = table.group_by("ratio", maintain_order=True).agg(pl.col(MEASURES).mean())
    return pl.concat([table, means], how="diagonal")


def _tests(result: Result, horizon: int) -> list[Row]:
    def losses(table: pl.DataFrame) -> dict[str, np.ndarray]:
        return {name: table.filter(model=name)["mse"].to_numpy() for name in PAPER}

    by_day = losses(errors_by(result.forecasts, "date"))
    by_row = losses(
        result.forecasts.with_columns(mse=(pl.col("predicted") - pl.col("actual")) ** 2)
    )
    return [
        {"by": unit} | {key: test[key] for key in _TEST_COLUMNS}
        for unit, own, overlap in (("day", by_day, horizon), ("row", by_row, 1))
        for test in (compare(fusion, rival, own, horizon=overlap) for rival, fusion in _PAIRS)
    ]


def _by_round(rounds: Mapping[str, Any]) -> Figure:
    curves = {name: losses[:_ROUNDS] for name, losses in rounds.items() if losses is not None}
    return Figure(
        "Loss by round",
        "The training MSE in the first window; for bsy and hsy, against their formula's prices.",
        [charts.line(np.arange(len(losses)) + 1, losses, name) for name, losses in curves.items()],
        x="round",
        y="MSE",
        wide=True,
        layout=LOG_SCALE,
    )


def _seeds(by_seed: Mapping[int, Models]) -> tuple[pl.DataFrame, ReportTable, Figure]:
    table = pl.DataFrame(
        {"seed": seed, "model": name} | {key: models[name][key] for key in MEASURES}
        for seed, models in by_seed.items()
        for name in PAPER
    ).with_columns(rank=pl.col("mse").rank("min").over("seed"))
    mse, rank = pl.col("mse"), pl.col("rank")
    summary = table.group_by("model", maintain_order=True).agg(
        median_mse=mse.median(),
        lowest_mse=mse.min(),
        highest_mse=mse.max(),
        median_mae=pl.col("mae").median(),
        best_rank=rank.min(),
        worst_rank=rank.max(),
        times_first=(rank == 1).sum(),
    )
    title = f"Over {len(by_seed)} seeds"
    caption = (
        "For the first window and horizon. Where ranges overlap, the seed decides the ranking."
    )
    dots = [charts.dots(table["model"], table["mse"], opacity=0.6, size=8)]
    figure = Figure(title, caption, dots, y="MSE", wide=True, layout=LOG_SCALE)
    return table, ReportTable(title, caption, summary, printed=True), figure
