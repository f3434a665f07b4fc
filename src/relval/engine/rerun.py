"""Auditing a finished run, by running its whole pipeline again on other futures."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import polars as pl

from relval import progress
from relval.data import Prices, Source
from relval.engine.lineup import Lineup
from relval.engine.reopened import SavedRun
from relval.engine.result import Result
from relval.engine.runner import run_history
from relval.engine.usercode import code_files, named_files
from relval.errors import DataError, RelvalError, SettingsError, listed
from relval.leaks import BLIND, Keyed, Leak, LeakReport, furthest, keyed, leaks_between
from relval.settings import QuoteOptions
from relval.walkforward import position

_DECIDED = {"positions": "shares", "forecasts": "predicted"}
_KEYS = ("asset", "a", "b", "contract", "seconds_in_bucket", "stock_id")
_AFTER = 63  # altered times that a rerun goes through
_NO_EDGE_SEEDS = 3  # chance alone claims an edge on one seed in 20, and on all three in 8,000

Tables = Mapping[str, pl.DataFrame]


def audit_run(run: SavedRun, data: Source = None, *, cuts: int = 3) -> LeakReport:
    """Cut and alter the data after `cuts` times, and compare with what the run stored."""
    if cuts < 1:
        raise SettingsError(f"--cuts must be at least 1, not {cuts}.")
    history, origin = _data_of(run, data)
    first, last = (position(history.times, str(time), "--start") for time in run.summary["scored"])
    settings = replace(run.settings, start=str(run.summary["scored"][0]), end=None, trials=1)
    stored = {n: run.table(n) for n in _DECIDED if (run.folder / f"{n}.parquet").exists()}
    times, lineup = pl.Series("date", history.times), Lineup.of(run.study, settings)

    def again(changed: Any) -> Result:
        with progress.reporting(None):
            return run_history(run.study, changed, origin, settings, lineup)

    found: list[Leak] = []
    steps = np.unique(np.linspace(first, last, cuts + 2)[1:-1].astype(int)).tolist()
    for step in progress.track(steps, "Changing the future", len(steps)):
        found += _moved(stored, again(history.past(0, step + 1)), step, times)
        altered = history.disturbed(step + 1, np.random.default_rng(step))
        other = again(altered.past(0, min(step + _AFTER, last) + 1))
        found += _moved(stored, other, step, times)
        found += _moved(_blind_to_the_day(run, history, stored, other), other, step + 1, times)
    random = []
    if found:
        repeated = _moved(stored, again(history.past(0, last + 1)), last, times)
        random = [leak.column for leak in repeated]
    leaks = furthest(leak for leak in found if leak.column not in random)
    invented, remark = _without_edge(run)
    notes = [f"The run was repeated with its future cut, and altered, after {len(steps)} times."]
    if absent := run.summary["models"].keys() - lineup.models.keys():
        notes.append(
            f"Not tested, since --models didn't pass their code: {listed(sorted(absent))}."
        )
    return LeakReport(leaks=leaks + invented, random=random, notes=[*notes, remark, BLIND])


def _data_of(run: SavedRun, data: Source) -> tuple[Any, Any]:
    source = run.summary["data"].get("path") if data is None else data
    if source is None:
        raise DataError(f"{run.folder} wasn't made from one file. Give its data after the folder.")
    history, origin = run.study.read(source, run.settings)
    if origin.fingerprint != run.summary["data"]["fingerprint"]:
        raise DataError(
            f"{origin.name} is not the data that {run.folder} was made from. Give that data."
        )
    return history, origin


def _blind_to_the_day(run: SavedRun, history: Any, stored: Tables, other: Result) -> Tables:
    """What even the first altered day can't move: its forecasts, made without its labels; and its
    positions, ordered the day before, unless that day's price can lock a fill."""
    if not isinstance(history, Prices):
        return stored
    measures = [*run.summary["models"].values(), *other.models.values()]
    free = not any(each.get("blocked_at_limit") for each in measures)
    return {"positions": stored["positions"]} if free else {}


def _moved(stored: Tables, result: Result, last: int, times: pl.Series) -> list[Leak]:
    return [
        replace(leak, column=f"{model} {name}")
        for name in stored.keys() & result.tables.keys()
        for model in result.models
        for leak in leaks_between(
            _keyed(stored[name], model, _DECIDED[name], times),
            _keyed(result.tables[name], model, _DECIDED[name], times),
            last,
            times,
        )[:1]
    ]


def _keyed(table: pl.DataFrame, model: str, value: str, times: pl.Series) -> Keyed:
    rows, keys = table.filter(model=model), [key for key in _KEYS if key in table.columns]
    when = rows["date_id" if "date_id" in rows.columns else "date"].cast(times.dtype)
    return keyed(rows.select(*keys, value), times.search_sorted(when).to_numpy(), keys)


def _without_edge(run: SavedRun) -> tuple[list[Leak], str]:
    """Run the same models and settings on simulated data in which nothing can be forecast."""
    own = named_files(run.settings).keys() - code_files(run.settings).keys()
    reset = {*own, *QuoteOptions().record(), "start", "end"} & run.settings.record().keys()
    defaults = run.study.settings()
    settings = replace(run.settings, trials=1, **{name: getattr(defaults, name) for name in reset})
    for seed in range(_NO_EDGE_SEEDS):
        try:
            history, origin = run.study.read(run.study.simulate(seed, True), settings)
            result = run_history(
                run.study, history, origin, settings, Lineup.of(run.study, settings)
            )
        except RelvalError as error:
            return [], f"These settings can't be run on simulated data with no edge: {error}"
        if result.verdict.finding != "edge":
            return [], f"On simulated data with no edge, it finds none: {result.verdict.text}"
    leak = Leak(
        column=f"{result.headline} verdict",
        reach=0,
        whole_sample=True,
        row={"data": "simulated, with no edge"},
        cut=None,
        was="no edge",
        became="edge",
    )
    return [leak], f"It claims an edge on all {_NO_EDGE_SEEDS} simulated markets that have none."
