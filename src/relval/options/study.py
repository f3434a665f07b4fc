"""``options run``: the whole study, on the core."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from relval.data import Rows, Source
from relval.engine import DecisionTable, Result, Study, run_study
from relval.options.assessment import assess
from relval.options.doubts import daily_spots, quote_doubts, remember
from relval.options.models.fits import Output
from relval.options.models.paper import NETWORKS
from relval.options.models.recipes import BASELINE, HEADLINE, MODELS, BuiltIn, Own
from relval.options.quotes import read_history
from relval.options.settings import ChainSimulation, NetworkSettings, RunSettings
from relval.options.simulation import simulate
from relval.options.tomorrow import present
from relval.store.trials import MarketSeries
from relval.walkforward import Fold, Schedule

_DEMO = ChainSimulation(days=65, assets=5, noise=0.001)
"""Noisier than the default, so that seven weeks are enough to show the edge."""


def run(quotes: Source, settings: RunSettings | None = None, /, **changes: Any) -> Result:
    """Price each day's options from earlier quotes and that day's spot, walking forward.

    Every model is fitted afresh each day, on the `window` trading days that end `horizon` days
    before, and scored beside ``last_iv``.

    Parameters
    ----------
    quotes : a file, or a pandas or polars frame, with a row for each date and contract.
    settings, **changes : `RunSettings`, by their names.

    Returns
    -------
    A result with ``forecasts``, and ``fits``, which has a row for each model and day.

    Examples
    --------
    >>> run(simulate(days=70), models="surface_br").verdict.finding
    'edge'
    """
    return run_study(STUDY, quotes, RunSettings.of(settings, changes))


def _score(past: Rows, fold: Fold, outputs: Sequence[Output], settings: RunSettings) -> float:
    actual = past["price"][past.bounds[fold.first] : past.bounds[fold.stop]]
    return -float(np.mean((np.concatenate([output.price for output in outputs]) - actual) ** 2))


def _unused(model: str, settings: RunSettings) -> set[str]:
    if model in NETWORKS:
        return set()
    return NetworkSettings.names() | ({"seed"} if model in MODELS else set())


STUDY: Study[Rows, RunSettings] = Study(
    name="options",
    settings=RunSettings,
    models=MODELS,
    headline=HEADLINE,
    baselines=(BASELINE,),
    read=read_history,
    schedule=lambda s: Schedule(window=s.window, refit="day", gap=s.horizon - 1),
    build=lambda name, settings: BuiltIn(name, settings, settings.horizon),
    adapt=lambda custom, settings: Own(custom),
    assess=assess,
    score=_score,
    present=present,
    simulate=lambda seed, no_edge: simulate(_DEMO, seed=seed, no_edge=no_edge),
    decisions=(DecisionTable("forecasts", "date", ("contract",), "predicted"),),
    market_series=lambda quotes: MarketSeries(quotes.times, np.log(daily_spots(quotes))[:, None]),
    unused=_unused,
    remember=remember,
    doubts=quote_doubts,
    backend="processes",
)
