"""``auction run``: the whole study, on the core."""

import itertools
import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import polars as pl

from relval.auction.assessment import assess
from relval.auction.day import TICK_SECONDS, ByStock
from relval.auction.live import Live
from relval.auction.models import MODELS, AuctionModel
from relval.auction.reading import read_tape, require_targets
from relval.auction.recipe import chosen_groups
from relval.auction.settings import Boosting, RunSettings
from relval.auction.simulator import simulate
from relval.auction.tape import Tape
from relval.auction.ticks import row_ids
from relval.data import Origin, Source
from relval.engine import DecisionTable, Latest, Outlook, Result, Study, run_study
from relval.errors import DataError, listed
from relval.store import storable
from relval.store.trials import MarketSeries
from relval.walkforward import Fold, Schedule


def run(rows: Source, settings: RunSettings | None = None, /, **changes: Any) -> Result:
    """Forecast each stock's next minute against the index, beside zero and the public notebook.

    By default one fit is scored on the last tenth of the days. The index weights, the stocks'
    statistics and early stopping all use only the days before those scored.

    Parameters
    ----------
    rows : files, or a pandas or polars frame, in the layout of the competition's train.csv.
    settings, **changes : `RunSettings`, by their names.

    Returns
    -------
    A result with ``forecasts``, ``daily``, ``folds`` and, where they are known, ``weights``.

    Examples
    --------
    >>> result = run(simulate(days=30, assets=10), models="imbalance", start=10)
    >>> result.verdict.finding
    'edge'
    """
    return run_study(STUDY, rows, RunSettings.of(settings, changes))


def last_tenth(days: int) -> int:
    """The position of the first day that is scored by default."""
    return days - math.ceil(days / 10)


@storable("auction.Memory")
@dataclass(frozen=True)
class Memory:
    """What a run keeps of its data: its last day's targets, and any weights that it was given."""

    earlier: dict[int, ByStock]
    weights: ByStock | None
    stocks: np.ndarray


def _read(source: Source, settings: RunSettings) -> tuple[Tape, Origin]:
    tape, origin = read_tape(source, settings)
    chosen_groups(settings.groups, tape.custom)  # a wrong name is refused before any fit
    return tape, origin


def _start(tape: Tape, settings: RunSettings) -> int:
    require_targets(tape)
    if len(tape.times) < 2:
        raise DataError(
            f"The rows hold one day, {tape.times[0]}. A run needs at least two: "
            "one to learn from, and a later one to score."
        )
    return last_tenth(len(tape.times))


def _score(past: Tape, fold: Fold, outputs: Sequence[ByStock], settings: RunSettings) -> float:
    days = past.days[fold.first : fold.stop]
    errors = np.concatenate(
        [(made.values - day["target"]).ravel() for made, day in zip(outputs, days, strict=True)]
    )
    errors = errors[~np.isnan(errors)]
    return -float(np.abs(errors).mean()) if len(errors) else math.nan


def _remember(tape: Tape) -> Memory:
    last = int(tape.times[-1])
    targets = tape.targets_of(last)
    return Memory({last: targets} if targets else {}, tape.weights, np.unique(tape["stock_id"]))


def _align(memory: Memory, tape: Tape) -> tuple[Tape, list[str]]:
    today = tape["stock_id"][tape.bounds[-2] :]
    new = np.setdiff1d(today, memory.stocks)
    notes = [f"These stocks are new since the run: {listed(new)}."] if len(new) else []
    return replace(tape, earlier=memory.earlier), notes


def _market_series(tape: Tape) -> MarketSeries:
    """Each stock's target at each day's first tick."""
    ticks = [
        tape["seconds_in_bucket"][start:stop] for start, stop in itertools.pairwise(tape.bounds)
    ]
    sizes = [np.searchsorted(each, each[0], side="right") for each in ticks]
    rows = np.concatenate(
        [np.arange(n) + start for n, start in zip(sizes, tape.bounds, strict=False)]
    )
    stocks, column = np.unique(tape["stock_id"][rows], return_inverse=True)
    levels = np.full((len(sizes), len(stocks)), np.nan)
    levels[np.repeat(np.arange(len(sizes)), sizes), column] = tape["target"][rows]
    return MarketSeries(tape.times, levels)


def _unused(model: str, settings: RunSettings) -> set[str]:
    trees = Boosting.names() - {"groups", "most_rows"}
    fixed = Boosting.names() | {"neutral"}
    return {"lightgbm": set(), "regressor": trees, "imbalance": fixed | {"seed"}}.get(model, fixed)


def _present(latest: Latest[Tape, RunSettings]) -> Outlook:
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
    return Outlook(table.insert_column(3, row_ids()), notes)


STUDY: Study[Tape, RunSettings] = Study(
    name="auction",
    settings=RunSettings,
    models=MODELS,
    headline="lightgbm",
    baselines=("zero",),
    read=_read,
    schedule=lambda s: Schedule(window=1, refit=s.refit_every or "never", expanding=True),
    build=AuctionModel,
    adapt=AuctionModel,
    assess=assess,
    score=_score,
    present=_present,
    simulate=lambda seed, no_edge: simulate(days=200, assets=4, seed=seed, no_edge=no_edge),
    start=_start,
    decisions=(
        DecisionTable("forecasts", "date_id", ("seconds_in_bucket", "stock_id"), "predicted"),
    ),
    market_series=_market_series,
    unused=_unused,
    restore=lambda memory, tape: replace(tape, weights=tape.weights or memory.weights),
    remember=_remember,
    align=_align,
    live=Live,
)
