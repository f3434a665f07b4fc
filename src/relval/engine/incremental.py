"""Carrying a saved model on through new data, exactly as a longer run would."""

import itertools
import math
from collections.abc import Generator, Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from relval.data import History, plain_time
from relval.engine.models.saved_models import SavedModels
from relval.errors import DataError
from relval.walkforward import (
    Fitted,
    Fold,
    Model,
    ModelState,
    ParallelConfig,
    fit_folds,
    step_folds,
)


@dataclass(frozen=True)
class RefitPlan:
    """The recipes, seed and workers with which to refit on schedule."""

    models: Mapping[str, Model]
    seed: int
    parallel: ParallelConfig


@dataclass(frozen=True)
class ModelUpdate:
    """Where the models stand after the new times, which begin at position `first`.

    `stale_since` is the time at which a refit fell due and wasn't made.
    """

    first: int
    model_states: dict[str, ModelState]
    outputs: dict[str, list[Any]] = field(default_factory=dict)
    stale_since: Any = None


def first_new(saved: SavedModels, history: History) -> int:
    """The position of the first time that the run hadn't seen."""
    times, last = history.times, plain_time(saved.last)
    if times.dtype != saved.last.dtype and "M" in (times.dtype.kind, saved.last.dtype.kind):
        raise DataError(f"The run ended at {last}, and the data's times are of another kind.")
    if times[-1] < saved.last:
        raise DataError(
            f"The data ends at {plain_time(times[-1])}, before the run did, at {last}: the model "
            "has seen its future. Give newer data, or repeat the run with --end."
        )
    return int(np.searchsorted(times, saved.last, side="right"))


def update_models(
    saved: SavedModels,
    model_states: Mapping[str, ModelState],
    history: History,
    refit_plan: RefitPlan | None = None,
) -> ModelUpdate:
    """Step `model_states` through the times after the run's last."""
    times, schedule, first = history.times, saved.schedule, first_new(saved, history)
    if first == len(times):
        return ModelUpdate(first, dict(model_states))
    folds = schedule.folds(times, first)
    opens = schedule.opens_period(saved.last, times[first])
    standing = {
        name: (opens and each.upcoming) or each.fitted for name, each in model_states.items()
    }
    is_prepared = all(each.upcoming for each in model_states.values())
    due = folds if opens and not is_prepared else folds[1:]

    def fits() -> Generator[dict[str, Fitted]]:
        """The saved fits, for as long as they serve or nothing replaces them; then new ones."""
        yield from itertools.repeat(standing, len(folds) - len(due) if refit_plan else len(folds))
        if refit_plan:
            todo = due + schedule.upcoming(times)
            _check_history(saved, times, todo)
            yield from fit_folds(
                history, refit_plan.models, todo, refit_plan.seed, refit_plan.parallel
            )

    done = step_folds(
        history, folds, fits(), {name: each.state for name, each in model_states.items()}
    )
    outputs = {name: track.flat() for name, track in done.tracks.items()}
    stale_since = times[due[0].first] if due and not refit_plan else None
    return ModelUpdate(first, done.model_states, outputs, stale_since)


def _check_history(saved: SavedModels, times: np.ndarray, folds: list[Fold]) -> None:
    schedule = saved.schedule
    is_cut_short = (
        bool(folds) and times[0] > saved.first and folds[0].cut < (schedule.longest or math.inf)
    )
    if schedule.expanding and is_cut_short:
        most = f", or {schedule.longest:,} bars before it" if schedule.longest else ""
        raise DataError(
            "This run fits on long history, so a refit needs data from "
            f"{plain_time(saved.first)}{most}."
        )
    if folds and folds[0].cut < schedule.window:
        raise DataError(
            f"A refit needs {schedule.window:,} days of history, and the data has "
            f"{max(folds[0].cut, 0):,} before it. Give a longer file."
        )
