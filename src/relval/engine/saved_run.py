"""A finished run, opened to be used. Opening runs no code but what the caller passes again."""

import functools
import warnings
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import polars as pl

from relval.data import Calendar, History, Source, first_reading, plain_time
from relval.engine.anomalies import refuse_anomalies
from relval.engine.incremental import ModelUpdate, RefitPlan, first_new, update_models
from relval.engine.loaded import LoadedResult
from relval.engine.models.model_set import ModelSet
from relval.engine.models.naming import resolve_models
from relval.engine.models.saved_models import SavedModels
from relval.engine.models.user_model import UserModel, restoring_user_models
from relval.engine.result import MODEL
from relval.engine.runner import parallel_config
from relval.engine.study import PredictContext, Prediction, Study
from relval.engine.user_code import code_files, side_files
from relval.errors import DataError, DataWarning, ModelError, SettingsError, StoreError, suggest
from relval.settings import (
    FileOptions,
    PredictSettings,
    WorkerSettings,
    flag,
    with_settings,
)
from relval.store import (
    FORMAT,
    read_model,
    read_summary,
    resolved,
    workspace,
    write_model,
    write_summary,
)
from relval.walkforward import ModelState, single_threaded_blas


class SavedRun(LoadedResult):
    """A run folder: all that a fresh `Result` has, and its models as they stand for the next day.

    `settings` are the run's, with the built-in models and those of yours that were passed again.
    """

    definition: Study[Any, Any]
    settings: Any
    _settings: Any  # those of a run, even where another command saved the model

    def __init__(
        self,
        folder: Path,
        summary: dict[str, Any],
        definition: Study[Any, Any],
        settings: Any,
        saved: SavedModels | None,
    ) -> None:
        is_own = settings is not None and summary["command"] == definition.command
        own = settings if is_own else SimpleNamespace(**summary["settings"])
        super().__init__(folder, summary, own)
        vars(self).update(definition=definition, saved=saved, _settings=settings)

    @with_settings(PredictSettings)
    def predict(self, data: Source, settings: PredictSettings) -> pl.DataFrame:
        """Return the output for the newest date in `data`: orders, fair values or forecasts.

        It equals what a longer run would give, until the next scheduled refit. A stale model or a
        changed universe is named in a `DataWarning`. Data that looks wrong is refused.

        Parameters
        ----------
        data : a file or a frame that reaches from the run's last day to the newest.

        Examples
        --------
        >>> import relval, tempfile
        >>> from relval.simulation import stocks
        >>> prices = stocks.prices(days=600)
        >>> with tempfile.TemporaryDirectory() as folder:
        ...     _ = relval.pairs.run(prices.head(599), out=f"{folder}/run")
        ...     relval.load(f"{folder}/run").predict(prices, capital=250_000).columns[:6]
        ['date', 'asset', 'price', 'held', 'target', 'order']
        """
        prediction = self.prediction(data, settings)
        for note in prediction.notes:
            warnings.warn(note, DataWarning, stacklevel=3)
        return prediction.table

    def step(self, tick: Any, revealed: Any = None) -> Any:
        """Forecast one live tick, in a study that has ticks."""
        return self._live.step(tick, revealed)

    def model_state(self, name: str | None = None) -> ModelState:
        """A model's standing, or the reason why it can't be used. The headline's by default."""
        name = name or self.headline
        if self.saved is None:
            raise StoreError(
                f"{self.folder} was made by {self.study} {self.command}, and holds no model. "
                f"Use a folder from {self.study} run."
            )
        if name in self.saved.unsaved:
            raise ModelError(
                f"{name} wasn't saved: {self.saved.unsaved[name]}. Give it to_arrays() and "
                "from_arrays(arrays) and repeat the run, or choose another --model."
            )
        if name not in self.saved.model_states:
            raise SettingsError(
                f"The run has no model {name!r}. {suggest(name, self.saved.model_states)}"
            )
        if name not in self._usable:
            raise ModelError(
                f"{name} is your code, which a run never holds. Add --models FILE.py:{name}, "
                "or whatever you gave the run for it."
            )
        return self.saved.model_states[name]

    def prediction(self, data: Source, options: PredictSettings) -> Prediction:
        """What `predict` gives, with its notes as text."""
        name = options.model or self.headline
        model_states = {name: self.model_state(name)}
        if options.refit and resolved(options.refit).is_relative_to(self.folder.resolve()):
            raise StoreError(
                f"--refit {options.refit} lies within the run itself. Name a new folder beside it."
            )
        history, notes = self._read(data, options)
        anomalies = self.definition.anomalies(self.saved, history)
        notes += refuse_anomalies(anomalies, history.times, options.accept)
        last, calendar = history.times[-1], getattr(history, "calendar", Calendar())
        refits_next = self.saved.schedule.opens_period(last, calendar.next_time(last))
        with single_threaded_blas():
            if options.refit:
                update = self._refit(history, options.refit, options)
            else:
                update = update_models(self.saved, model_states, history)
            model_state = update.model_states[name]
            latest = PredictContext(
                history=history,
                settings=self._settings,
                options=options,
                first=update.first,
                outputs=update.outputs.get(name, []),
                output=model_state.output,
                fitted=(refits_next and model_state.upcoming) or model_state.fitted,
                state=model_state.state,
                verdict=self.verdict.text,
                memory=self.saved.memory,
            )
            prediction = self.definition.predict_output(latest)
        if update.stale_since is not None:
            notes.append(
                f"The model is stale: a refit fell due on {plain_time(update.stale_since)}, so "
                "this differs from what a longer run gives. Add --refit NEW_FOLDER."
            )
        return Prediction(prediction.table, [*notes, *prediction.notes])

    @functools.cached_property
    def _live(self) -> Any:
        if self.definition.live is None:
            raise SettingsError(f"A {self.definition.name} run has no ticks. Use predict.")
        return self.definition.live(self)

    @property
    def _usable(self) -> set[str]:
        passed = {model.name for model in self._settings.models if isinstance(model, UserModel)}
        return self.saved.model_states.keys() - (self.details["code"].keys() - passed)

    def _read(self, data: Source, options: PredictSettings) -> tuple[History, list[str]]:
        """Read new data with the run's own options, and any that `options` change.

        The new file may be laid out otherwise than the run's, and is then read without those.
        """
        changes = self._reading_changes(options)
        layout = {name: getattr(options, name) for name in FileOptions.names()}
        history, provenance = first_reading(
            functools.partial(self.definition.read, data),
            replace(self._settings, **changes),
            replace(self._settings, **changes | layout),
        )
        first_new(self.saved, history)
        history, notes = self.definition.align(self.saved.memory, history)
        return self.definition.restore(self.saved.memory, history), [*provenance.remarks(), *notes]

    def _reading_changes(self, options: PredictSettings) -> dict[str, Any]:
        """The settings that differ from the run's for new data. Most side files serve only fits."""
        reading = self._settings.reading_names() | self._settings.dated_files
        sides = self.provenance.side_files
        changes: dict[str, Any] = dict.fromkeys(self._settings.outdated())
        for name in reading:
            value = getattr(options, name, None)
            if not (value is None or (isinstance(value, tuple) and not value)):
                changes[name] = value
            elif name in sides and not sides[name]["path"]:
                raise DataError(f"The run's {name} was given in Python. Give {name} again.")
        if not options.refit:
            changes |= dict.fromkeys(side_files(self._settings) - reading)
        return changes

    def _refit(self, history: History, folder: Path, workers: WorkerSettings) -> ModelUpdate:
        model_set = ModelSet.of(self.definition, self._settings)
        models = {name: model for name, model in model_set.models.items() if name in self._usable}
        refit_plan = RefitPlan(
            models, self._settings.seed, parallel_config(self.definition, workers, model_set)
        )
        with workspace(folder) as work:
            update = update_models(
                self.saved, {name: self.model_state(name) for name in models}, history, refit_plan
            )
            left = dict.fromkeys(
                self.saved.model_states.keys() - models.keys(), "its code wasn't passed at a refit"
            )
            saved = replace(
                self.saved,
                last=history.times[-1],
                memory=self.definition.remember(history),
                model_states=update.model_states,
                unsaved={**self.saved.unsaved, **left},
            )

            def write(staged: Path) -> None:
                self.write(staged)
                write_model(saved, staged / MODEL)
                carried = {"format": FORMAT, "carried_to": plain_time(saved.last)}
                write_summary({**self.summary(), **carried}, staged)

            work.publish(write)
        return update


def open_run(
    study: Study[Any, Any],
    folder: str | Path,
    models: Sequence[Any] | Mapping[str, Any] | str = (),
    **code: Any,
) -> SavedRun:
    """Open a finished run of `study`.

    `models` and `code` (such as ``features=FILE``) pass the user's own code again. Each must have
    the hash that the run recorded.
    """
    folder = Path(folder)
    summary = read_summary(folder)
    if summary["study"] != study.name:
        raise StoreError(
            f"{folder} is a {summary['study']} run. Use a folder from {study.name} run."
        )
    if summary["command"] != study.command and "code" not in summary:  # it saved no model
        return SavedRun(folder, summary, study, None, None)
    hashes = summary["code"]
    passed = {name: each for name, each in resolve_models(models) if isinstance(each, UserModel)}
    _check_passed(passed, summary)
    with restoring_user_models(passed):
        saved = read_model(folder / MODEL)
    code = {name: value for name, value in code.items() if value}
    files = hashes.keys() - summary["models"].keys()
    for name in files - code.keys():
        spec = "".join(("FILE.py", *hashes[name].partition(":")[1:]))
        raise ModelError(
            f"The run used your {name}, and a run never holds code. Add {flag(name)} {spec}."
        )
    recorded = {**study.settings.earlier_values, **summary["settings"]}
    recorded = {name: value for name, value in recorded.items() if name not in files}
    if summary["command"] != study.command:
        recorded = {name: recorded[name] for name in recorded.keys() & study.settings.names()}
    for name, file in summary["data"].get("side_files", {}).items():
        if not file["path"]:
            recorded.pop(name, None)
        elif Path(file["path"]).exists():
            recorded[name] = file["path"]
    built_in = [name for name in summary["models"] if name not in hashes and ".py" not in name]
    settings = study.settings.of(
        None, recorded | code | {"models": (*built_in, *{**saved.recipes, **passed}.values())}
    )
    if ran := code_files(settings).keys() - code.keys():
        raise StoreError(f"{folder} is damaged: it names code for {', '.join(ran)} with no hash.")
    for name, digest in code_files(settings).items():
        _check_hash(name, digest, summary)
    return SavedRun(folder, summary, study, settings, saved)


def _check_passed(user_models: Mapping[str, UserModel], summary: Mapping[str, Any]) -> None:
    for name, user_model in user_models.items():
        _check_hash(name, user_model.hash, summary)
        recorded = summary.get("parameters", {}).get(name)
        if user_model.parameters and recorded not in (None, user_model.parameters):
            raise ModelError(
                f"Your {name} has other parameters than the one that this run used. Pass an equal "
                "one, or repeat the run."
            )


def _check_hash(name: str, digest: str, summary: Mapping[str, Any]) -> None:
    if summary["code"].get(name) != digest:
        raise ModelError(
            f"Your {name} is not the code that this run used. Restore it, or repeat the run."
        )
