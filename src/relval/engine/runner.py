"""A run of any study: read, walk forward, assess, save."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from relval.data import History, Provenance, Source
from relval.engine.models.ensemble import WeightedMembers
from relval.engine.models.model_set import ModelSet
from relval.engine.models.saved_models import SavedModels
from relval.engine.models.tuning import variants
from relval.engine.models.user_model import restoring_user_models
from relval.engine.result import Result, compute_and_save
from relval.engine.study import Study, WalkForwardOutput
from relval.engine.trials import count_trials, run_variants, scored_period
from relval.engine.user_code import code_files
from relval.errors import DataError
from relval.report import ReportTable
from relval.settings import WalkForwardSettings, WorkerSettings
from relval.store import Workspace, instances
from relval.store.trials import Trials
from relval.version import __version__
from relval.walkforward import (
    ModelOutputs,
    ModelState,
    ParallelConfig,
    Schedule,
    position,
    single_threaded_blas,
    walk,
)


def run_study(
    study: Study[Any, Any], source: Source, settings: WalkForwardSettings, *, recorded: bool = True
) -> Result:
    """Walk forward through `source`, and save the result if `settings` name a folder."""
    variants(settings)  # refuses a bad --tune before the data is read

    def compute(work: Workspace | None) -> Result:
        history, provenance = study.read(source, settings)
        resolved = study.resolve(settings, history)
        model_set = ModelSet.of(study, resolved)
        return run_history(study, history, provenance, resolved, model_set, work, recorded=recorded)

    return compute_and_save(settings, compute)


def run_history(
    study: Study[Any, Any],
    whole: History,
    provenance: Provenance,
    settings: WalkForwardSettings,
    model_set: ModelSet,
    work: Workspace | None = None,
    *,
    recorded: bool = False,
) -> Result:
    """Walk forward through data that has been read.

    A `recorded` run is the user's own attempt, and joins the durable count of trials. Any other,
    such as a demo or an audit's rerun, counts only its own models.
    """
    history, start = _scored_period(study, whole, settings)
    schedule = _schedule(study, settings)
    user_models = model_set.user_models.items()
    details: dict[str, Any] = {
        "baselines": list(study.baselines),
        "code": {name: user_model.hash for name, user_model in user_models} | code_files(settings),
        "parameters": {
            name: user_model.parameters for name, user_model in user_models if user_model.parameters
        },
    }
    if work:
        identity: dict[str, Any] = {
            "the data": provenance.fingerprint,
            "your code": [details["code"], details["parameters"]],
        }
        identity |= {
            f"the {name} file": file["fingerprint"] for name, file in provenance.side_files.items()
        }
        work.begin(settings.record() | identity | {"relval": __version__})
    with restoring_user_models(model_set.user_models), single_threaded_blas():
        parallel = parallel_config(study, settings, model_set, work)
        done = walk(
            history, model_set.models, schedule, start=start, seed=settings.seed, parallel=parallel
        )
        first, last = scored_period(history, done.folds[0].first)
        details["variants"] = keys = run_variants(
            study,
            settings,
            model_set,
            provenance,
            start=first if _starts_late(study, history, settings, done.folds[0].first) else None,
            end=None if history is whole else last,
        )
        own = Trials(
            f"{study.name} {study.command}",
            first,
            last,
            dict.fromkeys(keys, 1),
            settings.trials or 0,
        )
        details["trials"], counted = max(len(keys), settings.trials or 1), list[str]()
        if recorded:
            folder = work.target.parent if work else None
            details["trials"], counted = count_trials(study, whole, provenance, own, folder)
        tracks, choices = _untuned(done.tracks) if settings.tune else (done.tracks, {})
        result = study.assess(
            WalkForwardOutput(
                study=study.name,
                command=study.command,
                history=history,
                provenance=provenance,
                settings=settings,
                folds=done.folds,
                tracks=tracks,
                headline=model_set.headline,
                trials=details["trials"],
            )
        )
    memory = study.remember(history)
    saved = SavedModels.of(
        history.times, schedule, memory, done.model_states, model_set.user_models
    )
    notes = [f"{name} can't be used by predict: {why}." for name, why in saved.unsaved.items()]
    if start is not None and start < done.folds[0].first:
        notes.append(f"Scoring starts at {result.scored[0]}, later than asked: fits need history.")
    if choices:
        details["tuned"] = choices
        result = result.adding(views=[_choices_view(choices)])
    if weights := _member_weights(done.model_states):
        details["ensembles"] = weights
        result = result.adding(views=[_weights_view(weights)])
    return replace(result, saved=saved).adding(notes=[*notes, *counted], details=details)


def parallel_config(
    study: Study[Any, Any],
    settings: WorkerSettings,
    model_set: ModelSet,
    work: Workspace | None = None,
) -> ParallelConfig:
    """How folds are fitted. A user's code may not be safe on threads, so it gets processes."""
    return ParallelConfig(
        workers=settings.only(WorkerSettings),
        backend="processes" if model_set.user_models else study.backend,
        checkpoints=work.folds if work else None,
    )


def _scored_period(
    study: Study[Any, Any], history: History, settings: WalkForwardSettings
) -> tuple[History, int | None]:
    """The history up to ``--end``, and the position of ``--start``."""
    if settings.end is not None:
        stop = position(history.times, settings.end, "--end", after=True)
        if stop == 0:
            raise DataError(f"--end {settings.end} is before the first row.")
        history = history.past(0, stop) if stop < len(history.times) else history
    if settings.start is None:
        return history, study.start(history, settings)
    return history, position(history.times, settings.start, "--start")


def _starts_late(
    study: Study[Any, Any], history: History, settings: WalkForwardSettings, first: int
) -> bool:
    """Whether ``--start`` moved the first position scored from where it would have been."""
    if settings.start is None:
        return False
    try:
        return first != _schedule(study, settings).first_step(
            history.times, study.start(history, settings)
        )
    except DataError:
        return True


def _schedule(study: Study[Any, Any], settings: WalkForwardSettings) -> Schedule:
    """The study's schedule, with the longest window that tuning may choose."""
    plans = [study.schedule(each) for each in variants(settings).values() or [settings]]
    return max(plans, key=lambda plan: (plan.window, plan.longest or 0))


def _untuned(
    tracks: Mapping[str, ModelOutputs],
) -> tuple[dict[str, ModelOutputs], dict[str, list[str]]]:
    """Split each fold's choice from the details that the study expects."""
    choices = {name: [choice for choice, _ in track.details] for name, track in tracks.items()}
    plain = {
        name: ModelOutputs(track.outputs, [details for _, details in track.details])
        for name, track in tracks.items()
    }
    return plain, choices


def _choices_view(choices: Mapping[str, list[str]]) -> ReportTable:
    rows = [
        {"model": name, "choice": choice, "folds": count}
        for name, made in choices.items()
        for choice, count in Counter(made).most_common()
    ]
    caption = "How often each variant won, on the last quarter of a fold's past."
    return ReportTable.of("Tuned settings", caption, rows, printed=True)


def _member_weights(model_states: Mapping[str, ModelState]) -> dict[str, dict[str, float]]:
    """Each ensemble's weights in its last fit: their mean, if it has a set for each pair."""
    found: dict[str, dict[str, float]] = {}
    for name, model_state in model_states.items():
        ensembles = list(instances(model_state.fitted, WeightedMembers))
        for ensemble in ensembles:
            for member, weight in ensemble.weights.items():
                mean = found.setdefault(name, {})
                mean[member] = mean.get(member, 0) + weight / len(ensembles)
    return found


def _weights_view(weights: Mapping[str, Mapping[str, float]]) -> ReportTable:
    rows = [
        {"model": name, "member": member, "weight": weight}
        for name, members in weights.items()
        for member, weight in members.items()
    ]
    caption = "The members that earned a place in the last fit, on the last days of its past."
    return ReportTable.of("Ensemble weights", caption, rows, printed=True)
