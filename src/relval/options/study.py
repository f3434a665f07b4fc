"""``options run``: the whole study, on the core."""

from collections.abc import Sequence

import numpy as np

from relval.data import Rows, Source
from relval.engine import DecisionTable, ForecastLayout, Result, Study, run_study
from relval.options import format_1  # noqa: F401 (it lets runs of format 1 be read)
from relval.options.anomalies import daily_spots, quote_anomalies, remember
from relval.options.commands.predict import predict_output
from relval.options.commands.simulate import simulate
from relval.options.models.fits import PricingOutput
from relval.options.models.model import BASELINE, HEADLINE, MODELS, PricingModel, UserPricingModel
from relval.options.models.paper import NETWORKS
from relval.options.quotes import Quotes, read_history
from relval.options.results import assess
from relval.options.settings import ChainSimulation, NetworkSettings, RunSettings
from relval.settings import with_settings
from relval.store.trials import MarketSeries
from relval.walkforward import Fold, Schedule

_DEMO = ChainSimulation(days=65, assets=5, noise=0.001)
"""Noisier than the default, so that seven weeks are enough to show the edge."""


@with_settings(RunSettings)
def run(quotes: Source, settings: RunSettings) -> Result:
    """Price each day's options from earlier quotes and that day's spot, walking forward.

    Every model is fitted afresh each day, on the `window` trading days that end `horizon` days
    before, and scored beside ``last_iv``.

    Parameters
    ----------
    quotes : a file, or a pandas or polars frame, with a row for each date and contract.

    Returns
    -------
    A result with ``forecasts``, and ``fits``, which has a row for each model and day.

    Examples
    --------
    >>> run(simulate(), models="surface_br").verdict.finding
    'edge'
    """
    return run_study(STUDY, quotes, settings)


def _prices(past: Rows, fold: Fold) -> np.ndarray:
    return past["price"][past.bounds[fold.first] : past.bounds[fold.stop]]


def _score(
    past: Rows, fold: Fold, outputs: Sequence[PricingOutput], settings: RunSettings
) -> float:
    actual = _prices(past, fold)
    return -float(np.mean((np.concatenate([output.price for output in outputs]) - actual) ** 2))


def _unused(model: str, settings: RunSettings) -> set[str]:
    if model in NETWORKS:
        return set()
    return NetworkSettings.names() | ({"seed"} if model in MODELS else set())


STUDY: Study[Quotes, RunSettings] = Study(
    name="options",
    settings=RunSettings,
    models=MODELS,
    headline=HEADLINE,
    baselines=(BASELINE,),
    read=read_history,
    schedule=lambda s: Schedule(window=s.window, refit="day", gap=s.horizon - 1),
    build=lambda name, settings: PricingModel(name, settings, settings.horizon),
    adapt=lambda user_model, settings: UserPricingModel(user_model),
    assess=assess,
    score=_score,
    forecasts=ForecastLayout(field="price", actual=_prices, loss="mse"),
    predict_output=predict_output,
    simulate=lambda seed, no_edge: simulate(_DEMO, seed=seed, no_edge=no_edge),
    decisions=(DecisionTable("forecasts", "date", ("contract",), "predicted"),),
    market_series=lambda quotes: MarketSeries(quotes.times, np.log(daily_spots(quotes))[:, None]),
    unused=_unused,
    remember=remember,
    anomalies=quote_anomalies,
    backend="processes",
)
