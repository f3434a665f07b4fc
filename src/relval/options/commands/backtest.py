"""``options backtest``: what trading rich and cheap contracts would have earned."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import polars as pl

from relval.data import Provenance, Source
from relval.engine import DecisionTable, PredictContext, Prediction, Result, Study, run_study
from relval.errors import DataError
from relval.options.commands.simulate import simulate
from relval.options.desk.account import half_spreads, trade
from relval.options.desk.backtest_results import assess, joined
from relval.options.desk.contracts import Contracts
from relval.options.desk.history import ClosingQuotes, read_closing
from relval.options.desk.rules import HEADLINE, MODELS, Targets, TradingModel
from relval.options.desk.study import DESK_STUDY
from relval.options.quotes import KEYS
from relval.options.settings import BacktestSettings, ChainSimulation
from relval.settings import with_settings
from relval.walkforward import Fold

_DEMO = ChainSimulation(days=45, assets=7, noise=0.0002, mispricing=0.01)


@with_settings(BacktestSettings)
def backtest(quotes: Source, settings: BacktestSettings) -> Result:
    """Trade the contracts that a model finds rich or cheap, delta-hedged, after costs.

    A decision at one close fills on the next day's quotes, across the spread.

    Parameters
    ----------
    quotes : a file, or a pandas or polars frame, with a row for each date and contract.

    Returns
    -------
    A result with ``returns``, ``positions`` and ``trades``; ``forecasts``, which has the contracts
    wanted at each close; and ``attribution``, which splits each day's profit by Greek.

    Examples
    --------
    >>> backtest(simulate(days=45, assets=7, noise=0.0002, mispricing=0.01), jobs=1).verdict.finding
    'edge'
    """
    return run_study(STUDY, quotes, settings)


def _read(source: Source, settings: BacktestSettings) -> tuple[ClosingQuotes, Provenance]:
    """A held contract is marked up to its expiry, so only the rule heeds ``--min-days``."""
    quotes, provenance = read_closing(source, replace(settings, min_days=min(settings.min_days, 1)))
    if np.isnan(half_spreads(quotes, settings.spread)).all():
        raise DataError(
            f"{provenance.name} has closes, and no bids and asks to trade at. State the spread in "
            "the units of the price, as in --spread 0.05."
        )
    if any(carry.on_future for carry in quotes.carries):
        raise DataError(
            f"{provenance.name} has options on futures, and a backtest can hedge only with a spot. "
            "If they are on the spot, add --underlying-kind spot."
        )
    return quotes, provenance


def _score(
    past: ClosingQuotes, fold: Fold, outputs: Sequence[Targets], settings: BacktestSettings
) -> float:
    wanted = joined(outputs).wanted
    contracts = Contracts.of(past.past(fold.first, fold.stop), wanted != 0)
    return float(trade(contracts, wanted, settings).equity[-1])


def _predict(latest: PredictContext[ClosingQuotes, BacktestSettings]) -> Prediction:
    day, (wanted, fair) = latest.history.recent(1), latest.output
    names, delta = day["contract"][wanted != 0], np.zeros(len(day))
    held = Contracts.of(latest.history, np.isin(latest.history["contract"], names))
    delta[wanted != 0] = held.values["delta"][-1, np.searchsorted(held.names, names)]
    hedge = -wanted * delta * latest.settings.multiplier
    values = {"fair_value": fair, "target": wanted, "hedge_shares": hedge}
    table = pl.DataFrame({name: day[name] for name in (*KEYS, "price")} | values, nan_to_null=True)
    note = "These are the contracts to hold after the next fills. Keep any that has no quote today."
    return Prediction(table.filter(pl.col("target") != 0), [note, latest.verdict])


STUDY: Study[ClosingQuotes, BacktestSettings] = replace(
    DESK_STUDY,
    command="backtest",
    settings=BacktestSettings,
    models=MODELS,
    headline=HEADLINE,
    baselines=(),
    read=_read,
    build=TradingModel,
    adapt=TradingModel,
    assess=assess,
    score=_score,
    predict_output=_predict,
    simulate=lambda seed, no_edge: simulate(_DEMO, seed=seed, no_edge=no_edge),
    decisions=(
        DecisionTable("forecasts", "date", ("contract",), "wanted", is_blind=lambda _: False),
    ),
)
