"""Counting the variants that have been tried on the same data."""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from relval.store import finished_runs

_NO_VARIANT = ("models", "trials")


def variants_in(summary: Mapping[str, Any]) -> set[str]:
    """One key for each model that a run tried. Repeating a run adds none."""
    settings = {key: value for key, value in summary["settings"].items() if key not in _NO_VARIANT}
    code = summary.get("code", {})
    return {
        json.dumps([name, code.get(name), settings], sort_keys=True)
        for name in summary["models"]
        if name not in summary.get("baselines", ())
    }


def count_trials(planned: Mapping[str, Any], folder: Path | None) -> int:
    """Count a planned run's models, and those of the finished runs in `folder` on the same data."""
    tried = variants_in(planned)
    for summary in finished_runs(folder).values() if folder else ():
        if isinstance(summary, dict) and _subject(summary) == _subject(planned):
            tried |= variants_in(summary)
    return max(len(tried), 1)


def _subject(summary: Mapping[str, Any]) -> tuple[Any, ...]:
    return summary["study"], summary["command"], summary["data"].get("fingerprint")
