"""``statarb run``: the whole study, on the core."""

import functools
import os
from dataclasses import replace

from relval import trading
from relval.data import Prices, Provenance, Source
from relval.durations import DAY, parse_duration
from relval.engine import Result, Study, UserModel, run_study
from relval.errors import SettingsError
from relval.settings import with_settings
from relval.simulation.stock_market import example_market
from relval.statarb import (
    format_1,  # noqa: F401  it lets older runs open
    memory,
)
from relval.statarb.attribution import OTHER_PARTS
from relval.statarb.benchmark import index_returns
from relval.statarb.models.model import StatArbModel
from relval.statarb.models.user_model import UserWeightsModel
from relval.statarb.prediction import orders
from relval.statarb.results import assess
from relval.statarb.rules.features import BUILT_IN, FRESH, built_in_names
from relval.statarb.settings import BASELINE, HEADLINE, MODELS, OWN_SETTINGS, RunSettings
from relval.statarb.user_signals.panel import read_tables, with_signals
from relval.statarb.user_signals.reader import SignalTable
from relval.statarb.user_signals.user_features import UserFeatures
from relval.trading.execution.terms import stamp_duty
from relval.walkforward import Model, Schedule

_SIGNAL_SETTINGS = {"signals", "features", "signal_life"}
_BYTES_OF_COPIES = 2 * 2**30
_WARM_UP = 1000  # bars, after which a volatility has forgotten where it began


@with_settings(RunSettings)
def run(prices: Source, settings: RunSettings) -> Result:
    """Give every stock a twin and trade the difference, walking forward.

    Each fold fits its universe, scaling, twins and forecaster on its past alone, and trades the
    period that follows, with fills on the next bar and costs.

    Parameters
    ----------
    prices : a file, a folder, or a pandas or polars frame of closes or whole bars.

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
    return run_study(replace(STUDY, read=functools.partial(_read, checked=True)), prices, settings)


def _read(
    source: Source, settings: RunSettings, *, checked: bool = False
) -> tuple[Prices, Provenance]:
    return with_signals(*read_inputs(source, settings, checked=checked))


def read_inputs(
    source: Source, settings: RunSettings, *, checked: bool
) -> tuple[Prices, Provenance, dict[str, SignalTable]]:
    """Read the prices and signals, and refuse now what would otherwise fail after the fits.

    If `checked`, as for a new run, the user's features go through the leak finder.
    """
    prices, provenance = trading.with_tags(*trading.read_market(source, settings), settings)
    stamp_duty(settings.market, prices.times)
    if settings.benchmark is not None:
        index_returns(settings, prices.times)
    if checked and settings.sector_neutral and settings.sectors is None:
        raise SettingsError("--sector-neutral needs each asset's sector. Add --sectors FILE.")
    if checked and settings.features is not None:
        provenance = provenance.adding(notes=UserFeatures.load(settings.features).check(prices))
    if settings.signals is None and settings.features is None:
        return prices, provenance, {}
    tables, provenance = read_tables(prices, provenance, settings, _is_reserved)
    return prices, provenance, tables


def _is_reserved(name: str) -> bool:
    """Whether a signal of this name would be taken for a feature, or a part of the profit."""
    return name in (*built_in_names(), *OTHER_PARTS) or name.endswith((FRESH, BUILT_IN))


def _resolve(settings: RunSettings, prices: Prices) -> RunSettings:
    """Each job holds a copy of the past, so a large panel gets fewer, unless ``--jobs`` says."""
    settings = trading.on_calendar(settings, prices)
    most = max(_BYTES_OF_COPIES // sum(each.nbytes for each in prices.arrays().values()), 1)
    if settings.jobs is None and settings.cluster is None and most < (os.process_cpu_count() or 1):
        return replace(settings, jobs=most)
    return settings


def _unused(model: str, settings: RunSettings) -> set[str]:
    parts = {"stepper": [], "regressor": ["ridge", "learned"]}.get(model, model.split("/"))
    used = {"seed"} if "/" not in model else set()
    used = used.union(*(OWN_SETTINGS.get(part, ()) for part in parts))
    if "learned" in parts or model == "stepper":
        used |= _SIGNAL_SETTINGS
    return {"benchmark", *_SIGNAL_SETTINGS}.union(*OWN_SETTINGS.values()) - used


def _schedule(settings: RunSettings) -> Schedule:
    """A fit gets all the past, as the forecaster learns from far more than the window.

    Intraday histories are so long that they are cut to what a fit can use.
    """
    is_cut = parse_duration(settings.bar or "1d") < DAY and not settings.expanding
    longest = settings.memory + settings.window + _WARM_UP if is_cut else None
    return Schedule(window=settings.window, refit=settings.refit, expanding=True, longest=longest)


def _build(name: str, settings: RunSettings) -> Model:
    twin, rule = name.split("/")
    return StatArbModel(settings, twin, rule)


def _adapt(user_model: UserModel, settings: RunSettings) -> Model:
    if user_model.is_regressor:
        return StatArbModel(settings, "ridge", "learned", user_model)
    return UserWeightsModel(user_model, settings)


STUDY: Study[Prices, RunSettings] = Study(
    name="statarb",
    settings=RunSettings,
    models=MODELS,
    headline=HEADLINE,
    baselines=(BASELINE,),
    read=_read,
    resolve=_resolve,
    schedule=_schedule,
    build=_build,
    adapt=_adapt,
    assess=assess,
    score=trading.validation_score,
    predict_output=orders,
    simulate=lambda seed, no_edge: example_market(seed, no_edge, days=1150),
    decisions=trading.decision_tables("asset"),
    market_series=trading.market_series,
    unused=_unused,
    restore=trading.restore,
    anomalies=trading.price_anomalies,
    remember=memory.remember,
    align=memory.align,
)
