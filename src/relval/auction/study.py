"""``auction run``: the whole study, on the core."""

import itertools
import math
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np
import polars as pl

from relval.auction.commands.simulate import simulate
from relval.auction.day import TICK_SECONDS, ByStock, Day
from relval.auction.feature_groups.feature_set import chosen_groups
from relval.auction.history import AuctionData, closed_day
from relval.auction.live.session import Live
from relval.auction.live.ticks import row_ids
from relval.auction.models.model import FORECASTS, MODELS, AuctionModel, build, schedule
from relval.auction.reading import read_auction_data, require_targets
from relval.auction.results import assess
from relval.auction.settings import BoostingSettings, ModelSettings, RunSettings
from relval.data import Provenance, Source
from relval.engine import DecisionTable, PredictContext, Prediction, Result, Study, run_study
from relval.errors import DataError, join_names
from relval.settings import with_settings
from relval.store import storable
from relval.store.trials import MarketSeries
from relval.walkforward import Fold


@with_settings(RunSettings)
def run(rows: Source, settings: RunSettings) -> Result:
    """Forecast each stock's next minute against the index, beside zero and the public notebook.

    By default one fit is scored on the last tenth of the days. The index weights, the stocks'
    statistics and early stopping all use only the days before those scored.

    Parameters
    ----------
    rows : files, or a pandas or polars frame, in the layout of the competition's train.csv.

    Returns
    -------
    A result with ``forecasts``, ``daily``, ``folds`` and, where they are known, ``weights``.

    Examples
    --------
    >>> result = run(simulate(days=30, assets=10), models="imbalance", start=10)
    >>> result.verdict.finding
    'edge'
    """
    return run_study(STUDY, rows, settings)


def last_tenth(days: int) -> int:
    """The position of the first day that is scored by default."""
    return days - math.ceil(days / 10)


@storable("auction.Memory")
@dataclass(frozen=True)
class AuctionMemory:
    """What a run keeps of its data: its last days, its stocks, and any weights that it was given.

    Format 1 has no `days`, and only the last one's targets, as `earlier`.
    """

    weights: ByStock | None
    stocks: np.ndarray
    days: dict[int, Day] = field(default_factory=dict)
    earlier: dict[int, ByStock] = field(default_factory=dict)

    def closed_days(self) -> dict[int, Day]:
        """The last days by date, read-only."""
        targets = {date: ByStock(day.stock_id, day["target"]) for date, day in self.days.items()}
        return {
            date: closed_day(date, self.days.get(date), known)
            for date, known in (self.earlier | targets).items()
        }


def _read(source: Source, settings: RunSettings) -> tuple[AuctionData, Provenance]:
    history, provenance = read_auction_data(source, settings)
    for names in (settings.groups, (*settings.groups, *settings.more_groups)):
        chosen_groups(names, history.user_groups)  # a wrong name is refused before any fit
    return history, provenance


def _start(history: AuctionData, settings: RunSettings) -> int:
    require_targets(history)
    if len(history.times) < 2:
        raise DataError(
            f"The rows hold one day, {history.times[0]}. A run needs at least two: "
            "one to learn from, and a later one to score."
        )
    return last_tenth(len(history.times))


def _score(
    past: AuctionData, fold: Fold, outputs: Sequence[ByStock], settings: RunSettings
) -> float:
    errors = FORECASTS.flat(outputs) - FORECASTS.actual(past, fold)
    errors = errors[~np.isnan(errors)]
    return -float(np.abs(errors).mean()) if len(errors) else math.nan


def _remember(history: AuctionData) -> AuctionMemory:
    days = history.before(int(history.times[-1]) + 1)
    return AuctionMemory(history.weights, np.unique(history["stock_id"]), days)


def _align(memory: AuctionMemory, history: AuctionData) -> tuple[AuctionData, list[str]]:
    today = history["stock_id"][history.bounds[-2] :]
    new = np.setdiff1d(today, memory.stocks)
    notes = [f"These stocks are new since the run: {join_names(new)}."] if len(new) else []
    return replace(history, earlier=memory.closed_days()), notes


def _market_series(history: AuctionData) -> MarketSeries:
    """Each stock's target at each day's first tick."""
    ticks = [
        history["seconds_in_bucket"][start:stop]
        for start, stop in itertools.pairwise(history.bounds)
    ]
    sizes = [np.searchsorted(each, each[0], side="right") for each in ticks]
    rows = np.concatenate(
        [np.arange(n) + start for n, start in zip(sizes, history.bounds, strict=False)]
    )
    stocks, column = np.unique(history["stock_id"][rows], return_inverse=True)
    levels = np.full((len(sizes), len(stocks)), np.nan)
    levels[np.repeat(np.arange(len(sizes)), sizes), column] = history["target"][rows]
    return MarketSeries(history.times, levels)


def _unused(model: str, settings: RunSettings) -> set[str]:
    trees = BoostingSettings.names() - {"groups", "most_rows"}
    fixed = ModelSettings.names() - {"weight_method"}
    unused = {
        "ensemble": {"steps"},
        "mirrored": {"steps"},
        "network": trees,
        "lightgbm": {"steps", "more_groups"},
        "regressor": trees | {"steps", "more_groups"},
        "imbalance": fixed | {"seed"},
    }
    return unused.get(model, fixed)


def _predict_output(latest: PredictContext[AuctionData, RunSettings]) -> Prediction:
    """The newest day's forecasts."""
    made, date = latest.output, int(latest.history.times[-1])
    ticks, places = np.nonzero(~np.isnan(made.values))
    table = pl.DataFrame(
        {
            "date_id": np.full(len(ticks), date),
            "seconds_in_bucket": ticks * TICK_SECONDS,
            "stock_id": made.stock_id[places],
            "predicted": made.values[ticks, places],
        }
    )
    notes = []
    if len(latest.outputs) > 1:
        notes.append(
            f"These are day {date}'s forecasts. `relval auction replay` gives every day's."
        )
    return Prediction(table.insert_column(3, row_ids()), notes)


STUDY: Study[AuctionData, RunSettings] = Study(
    name="auction",
    settings=RunSettings,
    models=MODELS,
    headline="ensemble",
    baselines=("zero",),
    read=_read,
    schedule=schedule,
    build=build,
    adapt=AuctionModel,
    assess=assess,
    score=_score,
    forecasts=FORECASTS,
    predict_output=_predict_output,
    simulate=lambda seed, no_edge: simulate(days=200, assets=4, seed=seed, no_edge=no_edge),
    start=_start,
    decisions=(
        DecisionTable("forecasts", "date_id", ("seconds_in_bucket", "stock_id"), "predicted"),
    ),
    market_series=_market_series,
    unused=_unused,
    restore=lambda memory, history: replace(history, weights=history.weights or memory.weights),
    remember=_remember,
    align=_align,
    live=Live,
)
