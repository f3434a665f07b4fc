"""Opening and listing run folders."""

import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import polars as pl

from relval.api.studies import study_named
from relval.errors import StoreError
from relval.store import finished_runs, read_summary
from relval.store.trials import trial_record, trials_now
lazy from relval.engine import SavedRun, open_run


def load(
    folder: str | Path,
    *,
    models: Sequence[Any] | Mapping[str, Any] | str = (),
    features: str | Path | None = None,
) -> SavedRun:
    """Open a finished run: its tables, figures and verdict, and its models for ``predict``.

    A run holds no code, and opening it runs none. Pass your own code again; it must be what the
    run used.

    Parameters
    ----------
    folder : what a command wrote with ``out``.
    models : your own models again, as the run was given them. Ordinary scikit-learn and LightGBM
        models are saved whole, and need no passing.
    features : your own feature file again; for stat-arb, as ``FILE.py:NAME``.

    Examples
    --------
    >>> import relval, tempfile
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     _ = relval.demo("pairs", out=folder)
    ...     load(f"{folder}/pairs").headline
    'learned'
    """
    summary = read_summary(Path(folder))
    if summary["command"] == "combine":  # it belongs to no study, and holds no model
        study: Any = None
        return SavedRun(Path(folder), summary, study, None, None)
    study = study_named(summary["study"], summary["command"])
    return open_run(study, folder, models, features=features)


def runs(folder: str | Path = "runs") -> pl.DataFrame:
    """List the runs in `folder`, one to a row, the bad and the unfinished too.

    ``score`` is the headline's ``measure``. ``differs`` gives the settings in which the runs of
    one command are not all alike. ``trials`` is the count that the verdict allowed for, and
    ``trials_now`` is today's count for that market and period.

    Parameters
    ----------
    folder : the one that holds the runs.

    Examples
    --------
    >>> import relval, tempfile
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     _ = relval.demo("pairs", out=folder)
    ...     runs(folder)["run", "finding"].rows()
    [('pairs', 'edge')]
    """
    folder = Path(folder)
    if not os.path.isdir(folder):  # noqa: PTH112  Path.is_dir raises on a name that is too long
        raise StoreError(f"There is no folder {folder}. Name the one that holds your runs.")
    found = finished_runs(folder)
    summaries = [summary for summary in found.values() if isinstance(summary, dict)]
    rows = [
        {"run": path.name}
        | (
            _row(run, summaries)
            if isinstance(run, dict)
            else {"finding": "damaged", "verdict": str(run)}
        )
        for path, run in found.items()
    ]
    rows += [
        {"run": path.name, "finding": "unfinished"} for path in sorted(folder.glob("*.partial"))
    ]
    text = ("run", "command", "data", "fingerprint", "scored", "headline", "measure")
    schema = dict.fromkeys(text, pl.String) | {
        "score": pl.Float64,
        "trials": pl.Int64,
        "trials_now": pl.Int64,
    }
    return pl.DataFrame(rows, schema | dict.fromkeys(("finding", "differs", "verdict"), pl.String))


def trials() -> pl.DataFrame:
    """Return the record of trials: a row for each market and command, the latest first.

    It holds every run, saved or not, and outlives the run folders.

    Examples
    --------
    >>> trials().columns
    ['data', 'command', 'first', 'last', 'trials']
    """
    return trial_record()


def _row(summary: dict[str, Any], everyone: list[dict[str, Any]]) -> dict[str, Any]:
    peers = [each["settings"] for each in everyone if _command(each) == _command(summary)]
    differs = [
        f"{name}={','.join(map(str, value)) if isinstance(value, list) else value}"
        for name, value in summary["settings"].items()
        if any(peer.get(name) != value for peer in peers)
    ]
    measures = summary["models"].get(summary["headline"], {})
    measure = summary.get("measure")
    return {
        "command": _command(summary),
        "data": summary["data"].get("name"),
        "fingerprint": summary["data"].get("fingerprint"),
        "scored": " to ".join(map(str, summary.get("scored", ()))),
        "measure": measure,
        "score": measures.get(measure),
        "differs": " ".join(differs),
        "trials_now": trials_now(
            summary["data"]["fingerprint"], _command(summary), *summary["scored"]
        ),
    } | {name: summary.get(name) for name in ("headline", "trials", "finding", "verdict")}


def _command(summary: dict[str, Any]) -> str:
    return f"{summary['study']} {summary['command']}"
