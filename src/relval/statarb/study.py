"""``statarb run``: the whole study, on the core."""

from collections.abc import Sequence

import numpy as np
import polars as pl

from relval import trading
from relval.data import Prices, Provenance, Source
from relval.engine import PredictContext, Prediction, Result, Study, UserModel, run_study
from relval.settings import with_settings
from relval.simulation import stocks
from relval.statarb.markets import index_returns, stamp_duty, terms_of
from relval.statarb.models.model import StatArbModel
from relval.statarb.models.user_model import UserWeightsModel
from relval.statarb.results import assess
from relval.statarb.settings import BASELINE, HEADLINE, MODELS, OWN_SETTINGS, RunSettings
from relval.walkforward import Fold, Model, Schedule


@with_settings(RunSettings)
def run(prices: Source, settings: RunSettings) -> Result:
    """Give every stock a twin and trade the difference, walking forward.

    Each fold fits its universe, scaling, twins and forecaster on its past alone, and trades the
    period that follows, with next-close fills and costs.

    Parameters
    ----------
    prices : a file, a folder, or a pandas or polars frame of daily closes.

    Returns
    -------
    A result with ``returns``, ``positions``, ``trades``, ``twins``, ``folds`` and, for the learned
    rule, ``forecasts``.

    Examples
    --------
    >>> from relval.simulation import stocks
    >>> run(stocks.prices(days=1000), models="ridge/learned").verdict.finding
    'edge'
    """
    return run_study(STUDY, prices, settings)


def _read(source: Source, settings: RunSettings) -> tuple[Prices, Provenance]:
    """Read the prices, and refuse now what would otherwise fail after the folds are fitted."""
    prices, provenance = trading.read_traded(source, settings)
    stamp_duty(settings.market, prices.times)
    if settings.benchmark is not None:
        index_returns(settings, prices.times)
    return prices, provenance


def _unused(model: str, settings: RunSettings) -> set[str]:
    parts = {"stepper": [], "regressor": ["ridge", "learned"]}.get(model, model.split("/"))
    used = {"seed"} if "/" not in model else set()
    used = used.union(*(OWN_SETTINGS.get(part, ()) for part in parts))
    return {"benchmark"}.union(*OWN_SETTINGS.values()) - used


def _schedule(settings: RunSettings) -> Schedule:
    """Every fit gets all the past, since the forecaster learns from far more than the window."""
    return Schedule(window=settings.window, refit=settings.refit, expanding=True)


def _build(name: str, settings: RunSettings) -> Model:
    twin, rule = name.split("/")
    return StatArbModel(settings, twin, rule)


def _adapt(user_model: UserModel, settings: RunSettings) -> Model:
    if user_model.is_regressor:
        return StatArbModel(settings, "ridge", "learned", user_model)
    return UserWeightsModel(user_model, settings)


def _score(
    past: Prices, fold: Fold, outputs: Sequence[trading.Decisions], settings: RunSettings
) -> float:
    terms = terms_of(settings, past.times[fold.first : fold.stop])
    return trading.validation_score(trading.settle_steps(past, fold.first, outputs, terms))


def _predict_output(latest: PredictContext[Prices, RunSettings]) -> Prediction:
    """Orders by asset, beside each one's weight, its twin's move and the rule's signal."""
    extra, settings = latest.output.extra, latest.settings
    capital = extra["equity"] if extra["equity"] > 0 else settings.capital
    values = latest.output.wanted * trading.last_marks(latest.history.closes)
    about = {"asset": latest.history.assets, "weight": np.nan_to_num(values) / capital}
    about |= {name: extra[name][-1] for name in ("twin_return", "signal") if name in extra}
    table = pl.DataFrame(about, nan_to_null=True)
    sheet = trading.order_sheet(latest, capital=capital, lot=settings.lot or 1, about=table)
    if latest.options.capital:
        return sheet
    sized = f"Sized for the run's equity, now {capital:,.0f}. Give your own with --capital."
    return Prediction(sheet.table, [*sheet.notes, sized])


STUDY: Study[Prices, RunSettings] = Study(
    name="statarb",
    settings=RunSettings,
    models=MODELS,
    headline=HEADLINE,
    baselines=(BASELINE,),
    read=_read,
    schedule=_schedule,
    build=_build,
    adapt=_adapt,
    assess=assess,
    score=_score,
    predict_output=_predict_output,
    simulate=lambda seed, no_edge: stocks.prices(days=1150, seed=seed, no_edge=no_edge),
    decisions=trading.decision_tables("asset"),
    market_series=trading.market_series,
    unused=_unused,
    anomalies=trading.price_anomalies,
    remember=trading.remember,
    align=trading.align,
)
