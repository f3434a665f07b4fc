"""A run folder's ``summary.json``, and the version of its format."""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from relval.errors import StoreError, join_names

FORMAT = 2
SUMMARY = "summary.json"
_REQUIRED = {"format": int, "study": str, "command": str, "headline": str, "verdict": str}
_REQUIRED |= {"settings": dict, "data": dict, "models": dict, "scored": list}
_REQUIRED_OF_RUNS = {"code": dict, "trials": int}


def write_summary(summary: Mapping[str, Any], folder: Path) -> None:
    """Write a folder's summary."""
    (folder / SUMMARY).write_text(json.dumps(summary, indent=2, ensure_ascii=False), "utf-8")


def read_summary(folder: Path) -> dict[str, Any]:
    """Read a finished run's summary, refusing what this version can't open."""
    path = folder / SUMMARY
    try:
        found = path.is_file()
    except OSError as error:
        raise StoreError(f"Can't open {folder}: {error.strerror}. Check the path.") from error
    if not found:
        raise StoreError(f"{folder} is not a finished run: it has no {SUMMARY}.")
    summary = read_json(path)
    version = summary.get("format")
    if isinstance(version, int) and version > FORMAT:
        raise StoreError(
            f"{folder} has format {version}, and this relval reads up to {FORMAT}. Upgrade relval."
        )
    kinds = _REQUIRED | (_REQUIRED_OF_RUNS if summary.get("command") == "run" else {})
    broken = [key for key, kind in kinds.items() if not isinstance(summary.get(key), kind)]
    if not broken and "fingerprint" not in summary["data"]:
        broken = ["the data's fingerprint"]
    if broken:
        raise StoreError(f"{path} is damaged: it lacks {join_names(broken)}. Repeat the run.")
    return summary


def finished_runs(parent: Path) -> dict[Path, dict[str, Any] | StoreError]:
    """Return the summary of each run directly inside `parent`, or why it can't be read."""
    runs: dict[Path, dict[str, Any] | StoreError] = {}
    for path in sorted(parent.glob(f"*/{SUMMARY}")):
        try:
            runs[path.parent] = read_summary(path.parent)
        except StoreError as error:
            runs[path.parent] = error
    return runs


def read_json(path: Path) -> dict[str, Any]:
    """Read a JSON object from a run folder."""
    try:
        return dict(json.loads(path.read_text("utf-8")))
    except (OSError, ValueError, TypeError) as error:
        raise StoreError(f"{path} is damaged ({error}). Repeat the run.") from error
