"""``statarb run``: the whole study, on the core."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import polars as pl

from relval import trading
from relval.data import Origin, Prices, Source
from relval.engine import Custom, Latest, Outlook, Result, Study, run_study
from relval.simulation import stocks
from relval.statarb.assessment import assess
from relval.statarb.markets import index_returns, stamp_duty, terms_of
from relval.statarb.model import StatArbModel
from relval.statarb.own import OwnModel
from relval.statarb.settings import BASELINE, HEADLINE, MODELS, OWN_SETTINGS, RunSettings
from relval.walkforward import Fold, Model, Schedule


def run(prices: Source, settings: RunSettings | None = None, /, **changes: Any) -> Result:
    """Give every stock a twin and trade the difference, walking forward.

    Each fold fits its universe, scaling, twins and forecaster on its past alone, and trades the
    period that follows, with next-close fills and costs.

    Parameters
    ----------
    prices : a file, a folder, or a pandas or polars frame of daily closes.
    settings, **changes : `RunSettings`, by their names.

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
    return run_study(STUDY, prices, RunSettings.of(settings, changes))


def _read(source: Source, settings: RunSettings) -> tuple[Prices, Origin]:
    """Read the prices, and refuse now what would otherwise fail after the folds are fitted."""
    prices, origin = trading.read_traded(source, settings)
    stamp_duty(settings.market, prices.times)
    if settings.benchmark is not None:
        index_returns(settings, prices.times)
    return prices, origin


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


def _adapt(custom: Custom, settings: RunSettings) -> Model:
    if custom.is_regressor:
        return StatArbModel(settings, "ridge", "learned", custom)
    return OwnModel(custom, settings)


def _score(
    past: Prices, fold: Fold, outputs: Sequence[trading.Decisions], settings: RunSettings
) -> float:
    terms = terms_of(settings, past.times[fold.first : fold.stop])
    return trading.validation_score(trading.settle_steps(past, fold.first, outputs, terms))


def _present(latest: Latest[Prices, RunSettings]) -> Outlook:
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
    return Outlook(sheet.table, [*sheet.notes, sized])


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
    present=_present,
    simulate=lambda seed, no_edge: stocks.prices(days=1150, seed=seed, no_edge=no_edge),
    decisions=trading.decision_tables("asset"),
    market_series=trading.market_series,
    unused=_unused,
    doubts=trading.price_doubts,
    remember=trading.remember,
    align=trading.align,
)
