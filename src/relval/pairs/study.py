"""``pairs run``: the whole study, on the core."""

from dataclasses import replace

import numpy as np
import polars as pl

from relval import trading
from relval.data import Prices, Provenance, Source
from relval.engine import PredictContext, Prediction, Result, Study, UserModel, run_study
from relval.errors import DataError
from relval.pairs.format_1 import seen_pair
from relval.pairs.models.learned import LearnedModel
from relval.pairs.models.model import PairsModel
from relval.pairs.models.rule import ENTRY, REASONS
from relval.pairs.results import assess
from relval.pairs.settings import GroupingSettings, RunSettings
from relval.settings import with_settings
from relval.simulation.stock_market import example_market
from relval.walkforward import Model, Schedule

_OWN_SETTINGS = {
    "learned": {"learned_horizon", "watch"},
    "zscore": {"entry", "stop"},
    "ar1": {"entry", "stop", "horizon"},
    "ridge": {"entry", "stop", "horizon"},
    "ou": {"stop"},
    "copula": {"copula_entry", "copula_stop"},
    "regressor": {"entry", "stop", "horizon", "seed"},
}
"""The settings that only some models read."""


@with_settings(RunSettings)
def run(prices: Source, settings: RunSettings) -> Result:
    """Choose pairs and trade them, walking forward.

    Each fold chooses its universe, groups, pairs and hedges from its past alone, and trades the
    period that follows, with fills on the next bar and costs.

    Parameters
    ----------
    prices : a file, a folder, or a pandas or polars frame of closes or whole bars.

    Returns
    -------
    A result with ``returns``, ``positions``, ``trades``, ``forecasts``, ``selections``, ``folds``.

    Examples
    --------
    >>> from relval.simulation import stocks
    >>> run(stocks.prices(), models="zscore").verdict.finding
    'edge'
    """
    return run_study(STUDY, prices, settings)


def _read(source: Source, settings: RunSettings) -> tuple[Prices, Provenance]:
    prices, provenance = trading.read_market(source, settings)
    if len(prices.assets) < 2:
        raise DataError(
            f"{provenance.name} has one asset, and a pair needs two. Give a folder or a wider file."
        )
    if len(prices.assets) < settings.legs:
        raise DataError(
            f"{provenance.name} has {len(prices.assets)} assets, which is too few for --legs "
            f"{settings.legs}. Lower it, or give a wider file."
        )
    return trading.with_tags(prices, provenance, settings)


def _unused(model: str, settings: RunSettings) -> set[str]:
    if model == "stepper":
        others = {"horizon", "learned_horizon", "min_traded", "legs", "max_net", "max_weight"}
        return set(RunSettings.tunable - {"window"}) | others
    unused = settings.unused_by_hedge() | settings.unused_by_selection()
    if settings.sectors is not None:
        unused |= GroupingSettings.names()
    return unused | (set().union(*_OWN_SETTINGS.values()) - _OWN_SETTINGS[model])


def _resolve(settings: RunSettings, prices: Prices) -> RunSettings:
    """Work out durations, and put ``zscore`` beside ``learned`` as its baseline."""
    if "learned" in settings.models and "zscore" not in settings.models:
        settings = replace(settings, models=(*settings.models, "zscore"))
    return trading.on_calendar(settings, prices)


def _build(name: str, settings: RunSettings) -> Model:
    return LearnedModel(settings) if name == "learned" else PairsModel(settings, name)


def _adapt(user_model: UserModel, settings: RunSettings) -> Model:
    if user_model.is_regressor:
        return PairsModel(settings, user_model)
    return trading.UserSharesModel(
        user_model, trading.TradingTerms.of(settings), settings.capital, settings.price_limit
    )


def _predict_output(latest: PredictContext[Prices, RunSettings]) -> Prediction:
    """Orders by asset, beside its pair. Any other pairs that hold it are under ``also``."""
    assets, rows = latest.history.assets, []
    hedges: list[trading.HedgedPosition] = []
    absent = trading.absent_assets(latest)
    for seen in map(seen_pair, latest.output.extra.get("pairs", ())):
        trade, legs = seen.trade, np.array(seen.legs)
        parts = len(legs) if trade.is_unwinding and not absent[legs].any() else 1
        hedges += map(
            trading.HedgedPosition,
            *(np.split(each, parts) for each in (legs, np.array(trade.wanted))),
            strict=True,
        )
        if not trade.busy:
            continue
        names, z, reason = [assets[leg] for leg in legs], seen.z[-1], REASONS[trade.order]
        pair, age = "/".join(names), 0 if trade.order == ENTRY else trade.age
        also = f"{pair} z {z:.2f}, age {age}, {reason}"
        rows += [(name, pair, z, age, reason, also) for name in names]
    schema = {
        "asset": pl.String,
        "pair": pl.String,
        "z": pl.Float64,
        "age": pl.Int64,
        "reason": pl.String,
        "also": pl.String,
    }
    about = (
        pl.DataFrame(rows, schema, orient="row")
        .sort(pl.col("reason") == "hold", maintain_order=True)
        .group_by("asset", maintain_order=True)
        .agg(pl.exclude("also").first(), pl.col("also").slice(1).str.join("; "))
    )
    return trading.order_sheet(latest, capital=latest.settings.capital, about=about, hedges=hedges)


STUDY: Study[Prices, RunSettings] = Study(
    name="pairs",
    settings=RunSettings,
    models=("learned", "zscore", "ar1", "ridge", "ou", "copula"),
    headline="learned",
    baselines=(),
    read=_read,
    resolve=_resolve,
    schedule=lambda s: Schedule(window=s.window, refit=s.refit, expanding=s.expanding),
    build=_build,
    adapt=_adapt,
    assess=assess,
    score=trading.validation_score,
    predict_output=_predict_output,
    simulate=example_market,
    decisions=trading.decision_tables("a", "b"),
    market_series=trading.market_series,
    unused=_unused,
    restore=trading.restore,
    anomalies=trading.price_anomalies,
    remember=trading.remember,
    align=trading.align,
)
