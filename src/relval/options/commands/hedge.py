"""``options hedge``: which delta leaves the least risk, walking forward."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import polars as pl

from relval.data import Source
from relval.engine import DecisionTable, PredictContext, Prediction, Result, Study, run_study
from relval.options.commands.simulate import simulate
from relval.options.desk.deltas import BASELINE, MODELS, HedgeModel
from relval.options.desk.hedge_results import assess
from relval.options.desk.history import ClosingQuotes, read_closing
from relval.options.desk.study import DESK_STUDY
from relval.options.quotes import KEYS
from relval.options.settings import ChainSimulation, HedgeSettings
from relval.settings import with_settings
from relval.walkforward import Fold

_DEMO = ChainSimulation(days=165, assets=3, noise=0.0001)


@with_settings(HedgeSettings)
def hedge(quotes: Source, settings: HedgeSettings) -> Result:
    """Hedge every contract from each close to the next, beside Black's delta.

    Each model is fitted afresh at each close, on the days up to and including it.

    Parameters
    ----------
    quotes : a file, or a pandas or polars frame, with a row for each date and contract.

    Returns
    -------
    A result whose ``forecasts`` have each model's ``delta`` by ``date`` and ``contract``. A model's
    ``gain_share`` is the share of Black's squared errors that it removes.

    Examples
    --------
    >>> list(hedge(simulate(days=12), models="heston", jobs=1).models)
    ['heston', 'black']
    """
    return run_study(STUDY, quotes, settings)


def _score(
    past: ClosingQuotes, fold: Fold, outputs: Sequence[np.ndarray], settings: HedgeSettings
) -> float:
    quotes, delta = past.past(fold.first, fold.stop), np.concatenate(outputs)
    later, earlier = quotes.linked()
    errors = quotes["price_change"][later] - delta[earlier] * quotes["underlying_change"][later]
    return -float(np.nansum(errors**2))


def _predict(latest: PredictContext[ClosingQuotes, HedgeSettings]) -> Prediction:
    day = latest.history.recent(1)
    deltas = {"hedge_delta": latest.output, "black_delta": day["delta"]}
    table = pl.DataFrame({name: day[name] for name in KEYS} | deltas, nan_to_null=True)
    return Prediction(table, [f"These deltas hedge the move from the close of {day.times[0]}."])


STUDY: Study[ClosingQuotes, HedgeSettings] = replace(
    DESK_STUDY,
    command="hedge",
    settings=HedgeSettings,
    models=MODELS,
    baselines=(BASELINE,),
    read=read_closing,
    build=HedgeModel,
    adapt=HedgeModel,
    assess=assess,
    score=_score,
    predict_output=_predict,
    simulate=lambda seed, no_edge: simulate(_DEMO, seed=seed, no_edge=no_edge),
    demo_settings={"models": ("surface_br",)},
    decisions=(
        DecisionTable("forecasts", "date", ("contract",), "delta", is_blind=lambda _: False),
    ),
)
