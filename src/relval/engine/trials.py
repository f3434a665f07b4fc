"""What counts as a trial: a model, under the settings that can change its result."""

import json
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from relval.data import History, Provenance, fingerprint, plain_time
from relval.engine.models.model_set import ModelSet
from relval.engine.models.tuning import variants
from relval.engine.study import Study
from relval.engine.user_code import code_files
from relval.errors import RelvalError
from relval.settings import FileOptions, WalkForwardSettings
from relval.store import finished_runs
from relval.store.trials import Trials, record_trials


def variant_key(name: str, settings: FileOptions, unused: set[str], **known: Any) -> str:
    """Return a key that two trials share if nothing that can change their result differs.

    Defaults are left out, so that a setting that a later version adds changes no key. `known`
    replaces the values of settings, such as a file's name by its content, or adds to them.
    """
    defaults, ignored = (
        type(settings)().record(),
        unused | settings.reading_names() | {"models", "trials"},
    )
    values = {
        key: value
        for key, value in (settings.record() | known).items()
        if key not in ignored and value != defaults.get(key)
    }
    return fingerprint(json.dumps([name, values], sort_keys=True))


def run_variants(
    study: Study[Any, Any],
    settings: WalkForwardSettings,
    model_set: ModelSet,
    provenance: Provenance,
    **period: Any,
) -> list[str]:
    """Return the key of each of a run's models, other than the baselines."""
    files = {name: file["fingerprint"] for name, file in provenance.side_files.items()}
    known = files | code_files(settings) | period
    keys = []
    for name in model_set.models.keys() - set(study.baselines):
        user = model_set.user_models.get(name)
        code = {"code": [user.hash, user.parameters]} if user else {}
        kinds = (
            [each if isinstance(each, str) else each.kind for each in user.parts] if user else []
        )
        unused = set.intersection(*(_unused(study, kind, settings) for kind in kinds or [name]))
        keys.append(variant_key(name, settings, unused, **known, **code))
    return sorted(keys)


def count_trials(
    study: Study[Any, Any],
    history: History,
    provenance: Provenance,
    own: Trials,
    folder: Path | None,
) -> tuple[int, list[str]]:
    """Record a run's trials, and return the count for its market and period, with notes.

    Runs in `folder` on the same data count too, although they were made before there was a record,
    or on another machine.
    """
    earlier = list(_earlier_runs(study, provenance, folder)) if folder else []
    market = study.market_series(history)
    count, problem = record_trials(market, provenance.fingerprint, provenance.name, [*earlier, own])
    return count, trial_notes(count, problem)


def trial_notes(count: int, problem: str | None) -> list[str]:
    """Say what the verdict counted."""
    notes = []
    if count > 1:
        notes.append(f"The verdict counts {count:,} trials on this market and period.")
    if problem:
        notes.append(f"Trials are not being recorded: {problem}. Set RELVAL_HOME to a folder.")
    return notes


def scored_period(history: History, first: int) -> tuple[str | int, str | int]:
    """Return the first and last time scored."""
    return plain_time(history.times[first]), plain_time(history.times[-1])


def _unused(study: Study[Any, Any], model: str, settings: WalkForwardSettings) -> set[str]:
    """The settings that no tuned variant of a model reads, and those that tuning replaces."""
    tuned = variants(settings)
    unused = set.intersection(*(study.unused(model, each) for each in tuned.values() or [settings]))
    return unused | {part.partition("=")[0] for label in tuned for part in label.split()}


def _earlier_runs(study: Study[Any, Any], provenance: Provenance, folder: Path) -> Iterator[Trials]:
    command = f"{study.name} {study.command}"
    summaries = [
        summary
        for summary in finished_runs(folder).values()
        if isinstance(summary, dict)
        and f"{summary['study']} {summary['command']}" == command
        and _has_same_data(summary, provenance)
    ]
    for summary in sorted(summaries, key=lambda summary: summary["trials"]):
        keys = summary["variants"] if "variants" in summary else _format_1_keys(study, summary)
        first, last = summary["scored"]
        yield Trials(command, first, last, dict.fromkeys(keys, 1), summary["trials"])


def _has_same_data(summary: Mapping[str, Any], provenance: Provenance) -> bool:
    data = summary["data"]
    if summary["format"] == 1 and provenance.path and data.get("path") == provenance.path:
        return data["range"][0] == provenance.first  # its fingerprint left out the volume
    return data["fingerprint"] == provenance.fingerprint


def _format_1_keys(study: Study[Any, Any], summary: Mapping[str, Any]) -> list[str]:
    try:
        settings, code = study.settings.of(None, summary["settings"]), summary["code"]
        return [
            variant_key(name, settings, set(), code=[code[name], None])
            if name in code
            else variant_key(name, settings, _unused(study, name, settings))
            for name in summary["models"].keys() - set(study.baselines)
        ]
    except RelvalError:  # settings that are no longer allowed still count, through its own total
        return []
