"""Finished trading runs, opened by name, and their returns on the days that they share."""

from collections import Counter
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from relval.api.studies import STUDIES
from relval.data import plain_time, track_input
from relval.engine import Result
from relval.engine.loaded import LoadedResult
from relval.errors import DataError, join_names
from relval.store import read_summary

_PROFIT = pl.col("gross") - pl.col("costs")
_OPENING = pl.col("equity") - _PROFIT
_LONGEST_DAILY_STEP = 2  # days between a run's usual rows
_LEAST_MATCHED = 0.75  # of the longer bars, as holidays move a few of their dates


def open_runs(runs: Sequence[Any], taken: Sequence[str]) -> dict[str, Result]:
    """Return each run by its folder's name, or its study's. Equal or `taken` names are numbered."""
    results = [
        run if isinstance(run, Result) else LoadedResult(Path(run), read_summary(Path(run)), None)
        for run in runs
    ]
    folders = [getattr(result, "folder", None) for result in results]
    for folder in filter(None, folders):
        track_input(folder / "summary.json")
    names = [
        folder.resolve().name if folder else result.study
        for folder, result in zip(folders, results, strict=True)
    ]
    counts = Counter([*names, *taken])
    return {
        f"{name} {place}" if counts[name] > 1 else name: result
        for place, (name, result) in enumerate(zip(names, results, strict=True), 1)
    }


def starting_capital(run: Result) -> float:
    """Return the equity with which a trading run's headline began."""
    return run.table("returns").filter(model=run.headline).select(_OPENING.round(2)).item(0, 0)


def _daily_returns(name: str, run: Result) -> pl.DataFrame:
    """The headline's net returns, compounded to the market's own days."""
    if run.command == "signals":
        raise DataError(f"{name} is a study of signals. Give a folder from statarb run --signals.")
    if run.study not in STUDIES or "returns" not in run.tables:
        raise DataError(
            f"{name} is from {run.study} {run.command}, which doesn't trade. Leave it out."
        )
    rows = run.table("returns").filter(model=run.headline)
    date = (
        pl.col("date").dt.date()
        if rows["date"].dtype.is_temporal()
        else pl.col("date").cast(pl.Int64)
    )
    growth = (1 + _PROFIT / _OPENING).clip(0).product()
    return rows.group_by(date, maintain_order=True).agg((growth - 1).alias("net"))


def shared_returns(runs: Mapping[str, Result], needed: int) -> tuple[np.ndarray, np.ndarray]:
    """Return the days that every run spans, and the (days, runs) returns. A shut market earns 0."""
    tables = {name: _daily_returns(name, run) for name, run in runs.items()}
    days = {name: table["date"].to_numpy() for name, table in tables.items()}
    if len({each.dtype.kind for each in days.values()}) > 1:
        raise DataError(
            "Some runs have dates and others row numbers, so their days can't be matched."
        )
    steps = [np.median(np.diff(each).astype(float)) for each in days.values() if len(each) > 1]
    if steps and max(steps) > 2 * min(steps):
        raise DataError(
            "Some runs have daily returns and others longer ones. Use bars of one length."
        )
    ends = [  # a ruined run's returns end before its period does, and its ruin must count
        np.array(runs[name].scored[1], own.dtype)
        if runs[name].models[runs[name].headline].get("ruined")
        else own[-1]
        for name, own in days.items()
    ]
    times = np.unique(np.concatenate(list(days.values())))
    times = times[(times >= max(each[0] for each in days.values())) & (times <= min(ends))]
    if len(times) < needed:
        spans = [
            f"{name} from {plain_time(own[0])} to {plain_time(own[-1])}"
            for name, own in days.items()
        ]
        raise DataError(
            f"The runs share {len(times)} days, and a blend needs {needed}: "
            f"{join_names(spans)}. Repeat them over the same dates."
        )
    matched = max(np.isin(times, own).mean() for own in days.values())
    if min(steps) > _LONGEST_DAILY_STEP and matched < _LEAST_MATCHED:
        raise DataError(
            "The runs' bars are longer than a day and end on different dates, so their returns "
            "can't be matched. Date the bars alike."
        )
    returns = np.zeros((len(times), len(runs)))
    for column, (name, table) in enumerate(tables.items()):
        returns[np.isin(times, days[name]), column] = table["net"].to_numpy()[
            np.isin(days[name], times)
        ]
    return times, returns
