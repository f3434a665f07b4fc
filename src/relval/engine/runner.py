"""A run of any study: read, walk forward, assess, save."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import replace
from importlib import metadata
from typing import Any

from relval.data import History, Origin, Source
from relval.engine.custom import restoring
from relval.engine.lineup import Lineup
from relval.engine.result import Result, deliver
from relval.engine.saved import Saved
from relval.engine.study import Study, Walked
from relval.engine.trials import count_trials, run_variants, scored_period
from relval.engine.tuning import variants
from relval.engine.usercode import code_files
from relval.errors import DataError
from relval.report import View
from relval.settings import Run, Workers
from relval.store import Workspace
from relval.store.trials import Trials
from relval.walkforward import Effort, Schedule, Track, position, steady_blas, walk


def run_study(
    study: Study[Any, Any], source: Source, settings: Run, *, recorded: bool = True
) -> Result:
    """Walk forward through `source`, and save the result if `settings` name a folder."""
    lineup = Lineup.of(study, settings)

    def compute(work: Workspace | None) -> Result:
        history, origin = study.read(source, settings)
        return run_history(study, history, origin, settings, lineup, work, recorded=recorded)

    return deliver(settings, compute)


def run_history(
    study: Study[Any, Any],
    whole: History,
    origin: Origin,
    settings: Run,
    lineup: Lineup,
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
    customs = lineup.customs.items()
    details: dict[str, Any] = {
        "baselines": list(study.baselines),
        "code": {name: custom.hash for name, custom in customs} | code_files(settings),
        "parameters": {name: custom.parameters for name, custom in customs if custom.parameters},
    }
    if work:
        identity: dict[str, Any] = {
            "the data": origin.fingerprint,
            "your code": [details["code"], details["parameters"]],
        }
        identity |= {
            f"the {name} file": file["fingerprint"] for name, file in origin.side_files.items()
        }
        work.begin(settings.record() | identity | {"relval": metadata.version("relval")})
    with restoring(lineup.customs), steady_blas():
        effort = effort_for(study, settings, lineup, work)
        done = walk(
            history, lineup.models, schedule, start=start, seed=settings.seed, effort=effort
        )
        first, last = scored_period(history, done.folds[0].first)
        details["variants"] = keys = run_variants(
            study,
            settings,
            lineup,
            origin,
            start=first if _starts_late(study, history, settings, done.folds[0].first) else None,
            end=None if history is whole else last,
        )
        own = Trials(f"{study.name} run", first, last, dict.fromkeys(keys, 1), settings.trials or 0)
        details["trials"], counted = max(len(keys), settings.trials or 1), list[str]()
        if recorded:
            folder = work.target.parent if work else None
            details["trials"], counted = count_trials(study, whole, origin, own, folder)
        tracks, choices = _untuned(done.tracks) if settings.tune else (done.tracks, {})
        result = study.assess(
            Walked(
                study=study.name,
                history=history,
                origin=origin,
                settings=settings,
                folds=done.folds,
                tracks=tracks,
                headline=lineup.headline,
                trials=details["trials"],
            )
        )
    saved = Saved.of(history.times, schedule, study.remember(history), done.carries)
    notes = [f"{name} can't be used by predict: {why}." for name, why in saved.unsaved.items()]
    if start is not None and start < done.folds[0].first:
        notes.append(f"Scoring starts at {result.scored[0]}, later than asked: fits need history.")
    if choices:
        details["tuned"] = choices
        result = result.adding(views=[_choices_view(choices)])
    return replace(result, saved=saved).adding(notes=[*notes, *counted], details=details)


def effort_for(
    study: Study[Any, Any], settings: Workers, lineup: Lineup, work: Workspace | None = None
) -> Effort:
    """How folds are fitted. A user's code may not be safe on threads, so it gets processes."""
    return Effort(
        workers=settings.only(Workers),
        backend="processes" if lineup.customs else study.backend,
        checkpoints=work.folds if work else None,
    )


def _scored_period(
    study: Study[Any, Any], history: History, settings: Run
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


def _starts_late(study: Study[Any, Any], history: History, settings: Run, first: int) -> bool:
    """Whether ``--start`` moved the first position scored from where it would have been."""
    if settings.start is None:
        return False
    try:
        return first != _schedule(study, settings).first_step(
            history.times, study.start(history, settings)
        )
    except DataError:
        return True


def _schedule(study: Study[Any, Any], settings: Run) -> Schedule:
    """The study's schedule, with the longest window that tuning may choose."""
    plans = [study.schedule(each) for each in variants(settings).values() or [settings]]
    return max(plans, key=lambda plan: plan.window)


def _untuned(tracks: Mapping[str, Track]) -> tuple[dict[str, Track], dict[str, list[str]]]:
    """Split each fold's choice from the details that the study expects."""
    choices = {name: [choice for choice, _ in track.details] for name, track in tracks.items()}
    plain = {
        name: Track(track.outputs, [details for _, details in track.details])
        for name, track in tracks.items()
    }
    return plain, choices


def _choices_view(choices: Mapping[str, list[str]]) -> View:
    rows = [
        {"model": name, "choice": choice, "folds": count}
        for name, made in choices.items()
        for choice, count in Counter(made).most_common()
    ]
    caption = "How often each variant won, on the last quarter of a fold's past."
    return View.of("Tuned settings", caption, rows, printed=True)
