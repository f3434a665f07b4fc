"""``pairs replicate``: the source chapter's forecast study, rebuilt from its seed."""

from dataclasses import replace

import numpy as np
import polars as pl

from relval.engine import Result, compute_and_save
from relval.pairs import plots
from relval.pairs.commands.backtest import backtest_pair
from relval.pairs.commands.forecast import forecast_pair
from relval.pairs.commands.one_pair import read_pair
from relval.pairs.selection.clusters import cut_level, structure
from relval.pairs.settings import BacktestSettings, ForecastSettings, GroupingSettings
from relval.report import ReportTable
from relval.settings import OutputSettings, with_settings
from relval.simulation import stocks
from relval.simulation.processes import autoregression

_PUBLISHED = {"zero": (1.3178, 1.6165), "ar1": (1.1035, 1.3798), "ridge": (1.1344, 1.4068)}
"""The chapter's test MAE and RMSE, as it prints them."""


def chapter_pair() -> pl.DataFrame:
    """The chapter's 1,200 rows: B is a random walk, and A is 18 + 1.15 B plus an AR(1)."""
    rng = np.random.default_rng(260920)
    b = 100 + rng.normal(0, 0.55, 1200).cumsum()
    spread = autoregression(rng.normal(0, 0.8, 1200), 0.91)
    return pl.DataFrame({"t": np.arange(1200), "A": 18 + 1.15 * b + spread, "B": b})


@with_settings(OutputSettings)
def replicate(settings: OutputSettings) -> Result:
    """Run the chapter's forecast study, with its printed figures beside ours.

    The report also backtests that pair, and shows the chapter's grouping on six simulated stocks.

    >>> round(replicate().models["ridge"]["mae"], 10)
    1.1343515014
    """
    return compute_and_save(settings, lambda _: _replicate(settings))


def _replicate(settings: OutputSettings) -> Result:
    pair = read_pair(chapter_pair(), ForecastSettings())
    result = forecast_pair(pair, ForecastSettings(), recorded=False)
    traded = backtest_pair(pair, BacktestSettings(train=720), recorded=False)
    rows = [
        {"model": name, "chapter_mae": mae, "our_mae": result.models[name]["mae"]}
        | {"chapter_rmse": rmse, "our_rmse": result.models[name]["rmse"]}
        for name, (mae, rmse) in _PUBLISHED.items()
    ]
    six = stocks.prices(days=721, assets=6, groups=2, pairs=0)
    groups = plots.structure_figures(
        structure(six), cut_level(GroupingSettings()), "six simulated stocks"
    )
    after_costs = replace(
        traded.scoreboard(traded.highlights), title="Backtest", caption=traded.verdict.text
    )
    return replace(
        result,
        command="replicate",
        title="The chapter's pair, rebuilt",
        settings=settings,
        provenance=replace(result.provenance, name="the chapter's simulated pair"),
        views=[
            ReportTable.of("The chapter and ours", "Errors on the test rows.", rows, printed=True),
            *result.views,
            after_costs,
        ],
    ).adding(figures=[traded.figures[0], *groups], details={"source": rows})
