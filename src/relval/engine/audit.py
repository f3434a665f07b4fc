"""Auditing a finished run, by running its whole pipeline again on other futures."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import polars as pl

from relval import progress
from relval.data import History, Provenance, Source, plain_time, reading_until
from relval.engine.models.model_set import ModelSet
from relval.engine.result import Result
from relval.engine.runner import run_history
from relval.engine.saved_run import SavedRun
from relval.engine.study import DecisionTable
from relval.engine.user_code import side_files
from relval.errors import DataError, RelvalError, SettingsError
from relval.leaks import BLIND_SPOTS, KeyedOutput, Leak, LeakReport, furthest, keyed, leaks_between
from relval.store import listed_files
from relval.walkforward import position

_AFTER = 63  # altered times that a rerun goes through
_NO_EDGE_SEEDS = 3  # chance alone claims an edge on one seed in 20, and on all three in 8,000
_READER = "the reader"


def audit_run(run: SavedRun, data: Source = None, *, cuts: int = 3) -> LeakReport:
    """Cut and alter the data after `cuts` times, and compare with what the run stored."""
    if cuts < 1:
        raise SettingsError(f"--cuts must be at least 1, not {cuts}.")
    if run.saved is None:
        run.model_state()  # which says that there is no run to audit
    if run.command != run.definition.command:
        raise SettingsError(f"{run.folder} is a {run.command}. Use a folder from {run.study} run.")
    audit = _Audit.of(run, data)
    history = audit.history
    first, last = (
        position(history.times, str(time), "--start") for time in run.summary()["scored"]
    )
    untested = dict.fromkeys(
        sorted(run.summary()["models"].keys() - audit.model_set.models.keys()),
        "--models didn't pass the code",
    )
    found: list[Leak] = []
    steps = np.unique(np.linspace(first, last, cuts + 2)[1:-1].astype(int)).tolist()
    for step in progress.track(steps, "Changing the future", len(steps)):
        cut = history.past(0, step + 1)
        try:
            reread = audit.read(until=history.times[step])[0]
        except RelvalError as error:
            untested[_READER] = f"it refuses the data once that is cut ({error})"
        else:
            found += _misread(cut, reread)
        found += audit.moved(audit.rerun(cut), step)
        altered = history.disturbed(step + 1, np.random.default_rng(step))
        other = audit.rerun(altered.past(0, min(step + _AFTER, last) + 1))
        found += audit.moved(other, step)
        measures = [*run.summary()["models"].values(), *other.models.values()]
        found += audit.moved(
            other, step + 1, [each for each in audit.tables if each.is_blind(measures)]
        )
    random = []
    if found:
        random = [leak.column for leak in audit.moved(audit.rerun(history.past(0, last + 1)), last)]
    for model in audit.model_set.models:
        if not any(
            audit.keyed(each, rows, model).until(steps[-1] + 1).height
            for each, rows in audit.stored.items()
        ):
            untested[model] = "it had decided nothing by the last cut"
    if run.summary()["format"] == 1:
        untested |= dict.fromkeys(
            random, "this version doesn't repeat the stored result, so run it again"
        )
    invented, remark = _without_edge(run)
    note = (
        f"The data was read and run again with its future cut, and altered, after {len(steps)} "
        "times."
    )
    return LeakReport(
        leaks=furthest(leak for leak in found if leak.column not in random) + invented,
        random=[column for column in random if column not in untested],
        untested=untested,
        notes=[note, remark, BLIND_SPOTS],
    )


@dataclass(frozen=True)
class _Audit:
    """A run with its data, and the tables of decisions that it stored."""

    run: SavedRun
    source: Source
    history: Any
    provenance: Provenance
    settings: Any
    model_set: ModelSet
    stored: Mapping[DecisionTable, pl.DataFrame]

    @classmethod
    def of(cls, run: SavedRun, data: Source) -> _Audit:
        files, known = listed_files(run.folder), run.summary()["data"]
        stored = {
            each: run.table(each.name)
            for each in run.definition.decisions
            if each.always or f"{each.name}.parquet" in files
        }
        if (source := known.get("path") if data is None else data) is None:
            raise DataError(
                f"{run.folder} wasn't made from one file. Give its data after the folder."
            )
        for name, file in known.get("side_files", {}).items():
            if name in run.settings.dated_files and not file["path"]:
                raise DataError(
                    f"The run's {name} was given in Python, and an audit reads it again. Save it "
                    "to a file, and repeat the run with that."
                )
        history, provenance = _read(run, source)
        same_range = [provenance.first, provenance.last] == known.get("range")
        # Format 1's fingerprint left out the volume. Other data then fails to repeat the run.
        if provenance.fingerprint != known["fingerprint"] and not (
            run.summary()["format"] == 1 and same_range
        ):
            raise DataError(
                f"{provenance.name} is not the data that {run.folder} was made from. Give that "
                "data."
            )
        for name, file in known.get("side_files", {}).items():
            if provenance.side_files.get(name, file)["fingerprint"] != file["fingerprint"]:
                raise DataError(
                    f"{file['name']} has changed since {run.folder} was made. Restore it."
                )
        settings = replace(run.settings, start=str(run.summary()["scored"][0]), end=None, trials=1)
        return cls(
            run,
            source,
            history,
            provenance,
            settings,
            ModelSet.of(run.definition, settings),
            stored,
        )

    @property
    def tables(self) -> list[DecisionTable]:
        return list(self.stored)

    def read(self, until: Any) -> tuple[Any, Provenance]:
        with reading_until(until):
            return _read(self.run, self.source)

    def rerun(self, history: History) -> Result:
        with progress.reporting(None):
            return run_history(
                self.run.definition, history, self.provenance, self.settings, self.model_set
            )

    def moved(
        self, result: Result, last: int, tables: Sequence[DecisionTable] | None = None
    ) -> list[Leak]:
        """The first difference from the stored run, up to step `last`, of each model and table."""
        times = pl.Series("date", self.history.times)
        return [
            replace(leak, column=f"{model} {table.name}")
            for table in (self.tables if tables is None else tables)
            if table.name in result.tables
            for model in result.models
            for leak in leaks_between(
                self.keyed(table, self.stored[table], model),
                self.keyed(table, result.tables[table.name], model),
                last,
                times,
            )[:1]
        ]

    def keyed(self, table: DecisionTable, rows: pl.DataFrame, model: str) -> KeyedOutput:
        rows, times = rows.filter(model=model), pl.Series(self.history.times)
        steps = times.search_sorted(rows[table.time].cast(times.dtype)).to_numpy()
        return keyed(rows.select(*table.keys, table.value), steps, table.keys)


def _read(run: SavedRun, source: Source) -> tuple[Any, Provenance]:
    history, provenance = run.definition.read(source, run.settings)
    return run.definition.restore(run.saved.memory, history), provenance


def _misread(whole: History, cut: History) -> Iterator[Leak]:
    """The values that the reader gives otherwise when the file ends sooner."""
    was, became = whole.arrays(), cut.arrays()
    for name, values in was.items():
        other = became.get(name, np.empty(0))
        if values.shape != other.shape:
            example: tuple[Any, ...] = ("rows", len(values), len(other))
        else:
            same = values == other
            if values.dtype.kind == "f":
                same = np.isclose(values, other, rtol=1e-9, atol=0, equal_nan=True)
            if same.all():
                continue
            place = tuple(np.argwhere(~same)[0])
            example = (int(place[0]), values[place].item(), other[place].item())
        yield Leak(
            column=f"{_READER}'s {name}",
            reach=0,
            whole_sample=True,
            row={"row": example[0]},
            cut=plain_time(whole.times[-1]),
            was=example[1],
            became=example[2],
        )


def _without_edge(run: SavedRun) -> tuple[list[Leak], str]:
    """Run the same models and settings on simulated data in which nothing can be forecast."""
    reset = {
        *side_files(run.settings),
        *run.settings.reading_names(),
        "start",
        "end",
    } & run.settings.names()
    defaults = run.definition.settings()
    settings = replace(run.settings, trials=1, **{name: getattr(defaults, name) for name in reset})
    for seed in range(_NO_EDGE_SEEDS):
        try:
            history, provenance = run.definition.read(run.definition.simulate(seed, True), settings)
            own = run.definition.resolve(settings, history)
            result = run_history(
                run.definition, history, provenance, own, ModelSet.of(run.definition, own)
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
