"""A finished run, opened to be used. Opening runs no code but what the caller passes again."""

import functools
import shutil
import warnings
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from relval.data import History, Source, first_reading, plain_time
from relval.engine.custom import Custom, restoring
from relval.engine.doubts import refuse_doubts
from relval.engine.lineup import Lineup
from relval.engine.onward import Onward, Refitting, carry_on, first_new
from relval.engine.result import MODEL
from relval.engine.runner import effort_for
from relval.engine.saved import Saved
from relval.engine.study import Latest, Outlook, Study
from relval.engine.usercode import code_files, side_files
from relval.errors import DataError, DataWarning, ModelError, SettingsError, StoreError, suggest
from relval.settings import FileOptions, Prediction, QuoteOptions, Run, Workers, flag
from relval.store import (
    FORMAT,
    listed_files,
    read_model,
    read_summary,
    resolved,
    workspace,
    write_model,
    write_summary,
)
from relval.walkforward import Carry, steady_blas


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class SavedRun:
    """A run folder: its summary, its tables, and its models as they stand for the next day.

    `settings` are the run's, with the built-in models and those of yours that were passed again.
    """

    study: Study[Any, Any]
    folder: Path
    summary: Mapping[str, Any]
    settings: Any
    saved: Saved

    def __repr__(self) -> str:
        return f"<relval {self.study.name} run in {self.folder}: {self.summary['verdict']}>"

    def table(self, name: str) -> pl.DataFrame:
        """One of the run's tables, such as ``"returns"`` or ``"forecasts"``."""
        files = [Path(file) for file in listed_files(self.folder)]
        names = sorted(file.stem for file in files if file.suffix == ".parquet")
        if name not in names:
            raise StoreError(f"{self.folder} has no table {name!r}. {suggest(name, names)}")
        path = self.folder / f"{name}.parquet"
        try:
            return pl.read_parquet(path, glob=False)
        except (OSError, pl.exceptions.PolarsError) as error:
            raise StoreError(f"{path} is missing or damaged. Repeat the run.") from error

    def predict(
        self, data: Source, options: Prediction | None = None, /, **changes: Any
    ) -> pl.DataFrame:
        """The output for the newest date in `data`: orders, fair values or forecasts.

        It equals what a longer run would give, until the next scheduled refit. A stale model or a
        changed universe is named in a `DataWarning`.

        Parameters
        ----------
        options, **changes : `Prediction`, by their names: ``model``, ``holdings``, ``capital``,
            ``lot``, ``accept``, ``refit``, ``jobs``, and those that describe the file.
        """
        outlook = self.outlook(data, Prediction.of(options, changes))
        for note in outlook.notes:
            warnings.warn(note, DataWarning, stacklevel=2)
        return outlook.table

    def step(self, tick: Any, revealed: Any = None) -> Any:
        """Forecast one live tick, in a study that has ticks."""
        return self._live.step(tick, revealed)

    def carry(self, name: str | None = None) -> Carry:
        """A model's standing, or the reason why it can't be used. The headline's by default."""
        name = name or self.summary["headline"]
        if name in self.saved.unsaved:
            raise ModelError(
                f"{name} wasn't saved: {self.saved.unsaved[name]}. Give it to_arrays() and "
                "from_arrays(arrays) and repeat the run, or choose another --model."
            )
        if name not in self.saved.carries:
            raise SettingsError(
                f"The run has no model {name!r}. {suggest(name, self.saved.carries)}"
            )
        if name not in self._usable:
            raise ModelError(
                f"{name} is your code, which a run never holds. Add --models FILE.py:{name}."
            )
        return self.saved.carries[name]

    def outlook(self, data: Source, options: Prediction) -> Outlook:
        """What `predict` gives, with its notes as text."""
        name = options.model or self.summary["headline"]
        carries = {name: self.carry(name)}
        if options.refit and resolved(options.refit).is_relative_to(self.folder.resolve()):
            raise StoreError(
                f"--refit {options.refit} lies within the run itself. Name a new folder beside it."
            )
        history, notes = self._read(data, options)
        doubts = self.study.doubts(self.saved, history)
        notes += refuse_doubts(doubts, history.times, options.accept)
        with steady_blas():
            if options.refit:
                onward = self._refit(history, options.refit, options)
            else:
                onward = carry_on(self.saved, carries, history)
            carry = onward.carries[name]
            latest = Latest(
                history=history,
                settings=self.settings,
                options=options,
                first=onward.first,
                outputs=onward.outputs.get(name, []),
                output=carry.output,
                fitted=(self._refits_next(history.times) and carry.upcoming) or carry.fitted,
                state=carry.state,
                verdict=self.summary["verdict"],
                memory=self.saved.memory,
            )
            outlook = self.study.present(latest)
        if onward.stale_since is not None:
            notes.append(
                f"The model is stale: a refit fell due on {plain_time(onward.stale_since)}, so "
                "this differs from what a longer run gives. Add --refit NEW_FOLDER."
            )
        return Outlook(outlook.table, [*notes, *outlook.notes])

    @functools.cached_property
    def _live(self) -> Any:
        if self.study.live is None:
            raise SettingsError(f"A {self.study.name} run has no ticks. Use predict.")
        return self.study.live(self)

    @property
    def _usable(self) -> set[str]:
        passed = {model.name for model in self.settings.models if isinstance(model, Custom)}
        return self.saved.carries.keys() - (self.summary["code"].keys() - passed)

    def _refits_next(self, times: np.ndarray) -> bool:
        following = (
            np.busday_offset(times[-1], 1, roll="backward")
            if times.dtype.kind == "M"
            else times[-1] + 1
        )
        return len(set(self.saved.schedule.period(np.array([times[-1], following])))) > 1

    def _read(self, data: Source, options: Prediction) -> tuple[History, list[str]]:
        """Read new data with the run's own options, and any that `options` change.

        The new file may be laid out otherwise than the run's, and is then read without those.
        """
        changes = self._reading_changes(options)
        layout = {name: getattr(options, name) for name in FileOptions.names()}
        history, origin = first_reading(
            functools.partial(self.study.read, data),
            replace(self.settings, **changes),
            replace(self.settings, **changes | layout),
        )
        first_new(self.saved, history)
        history, notes = self.study.align(self.saved.memory, history)
        return self.study.restore(self.saved.memory, history), [*origin.remarks(), *notes]

    def _reading_changes(self, options: Prediction) -> dict[str, Any]:
        """The run's date and a spot that was a number are stale. Side files serve only fitting."""
        known, sides = self.settings.names(), self.summary["data"].get("side_files", {})
        changes: dict[str, Any] = dict.fromkeys(known & {"date"})
        if "spot" in known and not Path(self.settings.spot or "").is_file():
            changes["spot"] = None
        for name in known & QuoteOptions.names():
            value = getattr(options, name)
            if not (value is None or (isinstance(value, tuple) and not value)):
                changes[name] = value
            elif name in sides and not sides[name]["path"]:
                raise DataError(f"The run's {name} was given in Python. Give {name} again.")
        if not options.refit:
            changes |= dict.fromkeys(side_files(self.settings) - QuoteOptions.names())
        return changes

    def _refit(self, history: History, folder: Path, workers: Workers) -> Onward:
        lineup = Lineup.of(self.study, self.settings)
        models = {name: model for name, model in lineup.models.items() if name in self._usable}
        refitting = Refitting(models, self.settings.seed, effort_for(self.study, workers, lineup))
        with workspace(folder) as work:
            onward = carry_on(
                self.saved, {name: self.carry(name) for name in models}, history, refitting
            )
            left = dict.fromkeys(
                self.saved.carries.keys() - models.keys(), "its code wasn't passed at a refit"
            )
            saved = replace(
                self.saved,
                last=history.times[-1],
                memory=self.study.remember(history),
                carries=onward.carries,
                unsaved={**self.saved.unsaved, **left},
            )

            def write(staged: Path) -> None:
                for name in listed_files(self.folder):
                    shutil.copyfile(self.folder / name, staged / name)
                write_model(saved, staged / MODEL)
                carried = {"format": FORMAT, "carried_to": plain_time(saved.last)}
                write_summary({**self.summary, **carried}, staged)

            work.publish(write)
        return onward


def open_run(
    study: Study[Any, Any], folder: str | Path, models: Sequence[Any] | str = (), **code: Any
) -> SavedRun:
    """Open a finished run of `study`.

    `models` and `code` (such as ``features=FILE``) pass the user's own code again. Each must have
    the hash that the run recorded.
    """
    folder = Path(folder)
    summary = read_summary(folder)
    if (summary["study"], summary["command"]) != (study.name, "run"):
        raise StoreError(
            f"{folder} was made by {summary['study']} {summary['command']}, and holds no "
            f"{study.name} model. Use a folder from {study.name} run."
        )
    hashes = summary["code"]
    customs = {custom.name: custom for custom in map(Custom.of, Run(models=models).models)}  # type: ignore[arg-type]
    code = {name: value for name, value in code.items() if value}
    for name in hashes.keys() - summary["models"].keys() - code.keys():
        raise ModelError(
            f"The run used your {name}, and a run never holds code. Add {flag(name)} FILE.py."
        )
    recorded = {name: value for name, value in summary["settings"].items() if name not in hashes}
    for name, file in summary["data"].get("side_files", {}).items():
        if file["path"] and Path(file["path"]).exists():
            recorded[name] = file["path"]
    built_in = [name for name in summary["models"] if name not in hashes and ".py" not in name]
    settings = study.settings.of(None, recorded | code | {"models": (*built_in, *customs.values())})
    if ran := code_files(settings).keys() - code.keys():
        raise StoreError(f"{folder} is damaged: it names code for {', '.join(ran)} with no hash.")
    for name, digest in (
        code_files(settings) | {name: each.hash for name, each in customs.items()}
    ).items():
        if hashes.get(name) != digest:
            raise ModelError(
                f"Your {name} is not the code that this run used. Restore it, or repeat the run."
            )
    for name, custom in customs.items():
        if custom.parameters and summary.get("parameters", {}).get(name) not in (
            None,
            custom.parameters,
        ):
            raise ModelError(
                f"Your {name} has other parameters than the one that this run used. Pass an equal "
                "one, or repeat the run."
            )
    with restoring(customs):
        saved = read_model(folder / MODEL)
    return SavedRun(study=study, folder=folder, summary=summary, settings=settings, saved=saved)
