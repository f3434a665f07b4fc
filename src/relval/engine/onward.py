"""Carrying a saved model on through new data, exactly as a longer run would."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from relval.data import History, plain_time
from relval.engine.saved import Saved
from relval.errors import DataError
from relval.walkforward import Carry, Effort, Fold, Model, advance, fitted_in_order


@dataclass(frozen=True)
class Refitting:
    """The recipes, seed and workers with which to refit on schedule."""

    models: Mapping[str, Model]
    seed: int
    effort: Effort


@dataclass(frozen=True)
class Onward:
    """Where the models stand after the new times, which begin at position `first`.

    `stale_since` is the time at which a refit fell due and wasn't made.
    """

    first: int
    carries: dict[str, Carry]
    outputs: dict[str, list[Any]] = field(default_factory=dict)
    stale_since: Any = None


def first_new(saved: Saved, history: History) -> int:
    """The position of the first time that the run hadn't seen."""
    times, last = history.times, plain_time(saved.last)
    if (times.dtype.kind == "M") != isinstance(saved.last, np.datetime64):
        raise DataError(f"The run ended at {last}, and the data's times are of another kind.")
    if times[-1] < saved.last:
        raise DataError(
            f"The data ends at {plain_time(times[-1])}, before the run did, at {last}: the model "
            "has seen its future. Give newer data, or repeat the run with --end."
        )
    return int(np.searchsorted(times, saved.last, side="right"))


def carry_on(
    saved: Saved, carries: Mapping[str, Carry], history: History, refitting: Refitting | None = None
) -> Onward:
    """Step `carries` through the times after the run's last."""
    times, schedule, first = history.times, saved.schedule, first_new(saved, history)
    if first == len(times):
        return Onward(first, dict(carries))
    folds = schedule.folds(times, first)
    before, now = schedule.period(np.array([saved.last, times[first]]))
    opens = before != now
    fits = {name: (opens and carry.upcoming) or carry.fitted for name, carry in carries.items()}
    due = folds if opens and not all(carry.upcoming for carry in carries.values()) else folds[1:]

    fresh: Any = iter(())
    if refitting:
        ahead = [schedule.fold(times, len(times), len(times))] * schedule.may_refit_next(times)
        _check_history(saved, times, [*due, *ahead])
        fresh = fitted_in_order(
            history, refitting.models, [*due, *ahead], refitting.seed, refitting.effort
        )
    outputs: dict[str, list[Any]] = {name: [] for name in carries}
    states = {name: carry.state for name, carry in carries.items()}
    for fold in folds:
        fits = next(fresh, fits) if fold in due else fits
        for name, fitted in fits.items():
            made, states[name] = advance(fitted, states[name], history, fold.first, fold.stop)
            outputs[name] += made
    [upcoming] = list(fresh) or [{}]
    after = {
        name: Carry(fits[name], upcoming.get(name), states[name], outputs[name][-1])
        for name in carries
    }
    return Onward(first, after, outputs, times[due[0].first] if due and not refitting else None)


def _check_history(saved: Saved, times: np.ndarray, folds: list[Fold]) -> None:
    schedule = saved.schedule
    if folds and schedule.expanding and times[0] > saved.first:
        raise DataError(
            f"This run fits on all history, so a refit needs data from {plain_time(saved.first)}."
        )
    if folds and folds[0].cut < schedule.window:
        raise DataError(
            f"A refit needs {schedule.window:,} days of history, and the data has "
            f"{max(folds[0].cut, 0):,} before it. Give a longer file."
        )
