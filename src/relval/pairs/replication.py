"""``pairs replicate``: the source chapter's forecast study, rebuilt from its seed."""

from dataclasses import replace
from typing import Any

import numpy as np
import polars as pl

from relval.engine import Result, deliver
from relval.pairs import exhibits
from relval.pairs.backtesting import backtest_pair
from relval.pairs.forecasting import forecast_pair
from relval.pairs.groups import cut_level, structure
from relval.pairs.settings import BacktestSettings, ForecastSettings, Grouping
from relval.pairs.single import read_pair
from relval.report import View
from relval.settings import Destination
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


def replicate(settings: Destination | None = None, /, **changes: Any) -> Result:
    """Run the chapter's forecast study, with its printed figures beside ours.

    The report also backtests that pair, and shows the chapter's grouping on six simulated stocks.

    >>> round(replicate().models["ridge"]["mae"], 10)
    1.1343515014
    """
    settings = Destination.of(settings, changes)
    return deliver(settings, lambda _: _replicate(settings))


def _replicate(settings: Destination) -> Result:
    pair = read_pair(chapter_pair(), ForecastSettings())
    result = forecast_pair(pair, ForecastSettings(), recorded=False)
    traded = backtest_pair(pair, BacktestSettings(train=720), recorded=False)
    rows = [
        {"model": name, "chapter_mae": mae, "our_mae": result.models[name]["mae"]}
        | {"chapter_rmse": rmse, "our_rmse": result.models[name]["rmse"]}
        for name, (mae, rmse) in _PUBLISHED.items()
    ]
    six = stocks.prices(days=721, assets=6, groups=2, pairs=0)
    groups = exhibits.structure_figures(
        structure(six), cut_level(Grouping()), "six simulated stocks"
    )
    after_costs = replace(
        traded.scoreboard(traded.highlights), title="Backtest", caption=traded.verdict.text
    )
    return replace(
        result,
        command="replicate",
        title="The chapter's pair, rebuilt",
        settings=settings,
        origin=replace(result.origin, name="the chapter's simulated pair"),
        views=[
            View.of("The chapter and ours", "Errors on the test rows.", rows, printed=True),
            *result.views,
            after_costs,
        ],
    ).adding(figures=[traded.figures[0], *groups], details={"source": rows})
