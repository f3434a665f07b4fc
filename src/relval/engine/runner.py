"""A run of any study: read, walk forward, assess, save."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import replace
from importlib import metadata
from typing import Any

from relval.data import History, Origin, Source
from relval.engine.custom import restoring
from relval.engine.lineup import Lineup
from relval.engine.result import Result
from relval.engine.saved import Saved
from relval.engine.study import Study, Walked
from relval.engine.trials import count_trials
from relval.engine.tuning import variants
from relval.engine.usercode import code_files, file_hashes
from relval.errors import DataError
from relval.report import View
from relval.settings import Run, Workers
from relval.store import Workspace, workspace
from relval.walkforward import Effort, Schedule, Track, position, steady_blas, walk


def run_study(study: Study[Any, Any], source: Source, settings: Run) -> Result:
    """Walk forward through `source`, and save the result if `settings` name a folder."""
    lineup = Lineup.of(study, settings)
    if settings.out is None:
        return run_history(study, *study.read(source, settings), settings, lineup)
    with workspace(settings.out, overwrite=settings.overwrite, resume=settings.resume) as work:
        result = run_history(study, *study.read(source, settings), settings, lineup, work)
        work.publish(result.write)
    return result


def run_history(
    study: Study[Any, Any],
    history: History,
    origin: Origin,
    settings: Run,
    lineup: Lineup,
    work: Workspace | None = None,
) -> Result:
    """Walk forward through data that has been read."""
    history, start = _scored_period(study, history, settings)
    schedule = _schedule(study, settings)
    details: dict[str, Any] = {
        "baselines": list(study.baselines),
        "code": {name: custom.hash for name, custom in lineup.customs.items()}
        | code_files(settings),
    }
    planned = {"study": study.name, "command": "run", "models": list(lineup.models), **details}
    planned |= {"settings": settings.record(), "data": origin.record()}
    details["trials"] = settings.trials or count_trials(
        planned, work.target.parent if work else None
    )
    if work:
        identity = {"the data": origin.fingerprint, "your code": details["code"]}
        identity |= {f"the {name} file": digest for name, digest in file_hashes(settings).items()}
        work.begin(settings.record() | identity | {"relval": metadata.version("relval")})

    with restoring(lineup.customs), steady_blas():
        effort = effort_for(study, settings, lineup, work)
        done = walk(
            history, lineup.models, schedule, start=start, seed=settings.seed, effort=effort
        )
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
    if details["trials"] > 1:
        whose = (
            "as --trials says"
            if settings.trials
            else "this run's models and earlier runs' on the same data"
        )
        notes.append(f"The verdict counts {details['trials']:,} trials: {whose}.")
    if start is not None and start < done.folds[0].first:
        notes.append(f"Scoring starts at {result.scored[0]}, later than asked: fits need history.")
    if choices:
        details["tuned"] = choices
        result = result.adding(views=[_choices_view(choices)])
    return replace(result, saved=saved).adding(notes=notes, details=details)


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
