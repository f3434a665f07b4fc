"""The one loop that owns time. Models see data only through `fit` and `step`."""

import functools
import weakref
from collections.abc import Callable, Generator, Mapping, Sequence
from contextlib import closing, suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Protocol, cast

from relval import progress
from relval.data import History
from relval.errors import StoreError
from relval.settings import WorkerSettings
from relval.store import NotStorable, read_model, storable, write_model
from relval.walkforward.parallel import Backend, completed
from relval.walkforward.schedule import Fold, Schedule


class Fitted(Protocol):
    """What a fit returns. It never changes; whatever moves with time is in the state.

    Two attributes are optional. ``takes_blocks = True`` says that `step` may be given a whole
    fold's times at once, with the same result. ``details`` is a small record of the fit, which is
    kept for every fold and handed to the report.
    """

    def step(self, state: Any, now: Any) -> tuple[Any, Any]:
        """Return the output for `now`, and the next state. The first state is None."""


class Model(Protocol):
    """A recipe. It learns from nothing but the past that `fit` is given.

    An optional ``fit_following`` takes the place of `fit` in a fold whose first state can't be
    None, and may leave out the work that only a cold start needs.
    """

    def fit(self, past: Any, seed: int) -> Fitted:
        """Fit on a read-only past."""


@storable("carry")
@dataclass(frozen=True)
class ModelState:
    """One model as it stands after the last time that it saw.

    `upcoming` is the fit for the next time, should that open a new period. `output` is the last.
    """

    fitted: Fitted
    upcoming: Fitted | None
    state: Any
    output: Any


@dataclass(frozen=True)
class ModelOutputs:
    """One model's way through the folds: for each, its steps' outputs and its fit's details."""

    outputs: list[list[Any]] = field(default_factory=list)
    details: list[Any] = field(default_factory=list)

    def flat(self) -> list[Any]:
        """Every output, in order."""
        return [output for outputs in self.outputs for output in outputs]


@dataclass(frozen=True)
class WalkResult:
    """What the loop leaves: the folds, and each model's track and final standing."""

    folds: list[Fold]
    tracks: dict[str, ModelOutputs]
    model_states: dict[str, ModelState]


@dataclass(frozen=True, kw_only=True)
class ParallelConfig:
    """How folds are fitted, and where the finished ones are kept. Results don't depend on it."""

    workers: WorkerSettings = field(default_factory=WorkerSettings)
    backend: Backend = "threads"
    checkpoints: Path | None = None


def walk(
    history: History,
    models: Mapping[str, Model],
    schedule: Schedule,
    *,
    start: int | None = None,
    seed: int = 0,
    parallel: ParallelConfig | None = None,
) -> WalkResult:
    """Fit the folds in parallel and step through them in order.

    Parameters
    ----------
    start : the first position to serve. By default, the first boundary with a whole window.
    """
    times = history.times
    folds = schedule.folds(times, schedule.first_step(times, start))
    fits = fit_folds(
        history, models, folds + schedule.upcoming(times), seed, parallel or ParallelConfig()
    )
    return step_folds(history, folds, fits, dict.fromkeys(models))


def step_folds(
    history: History,
    folds: list[Fold],
    fits: Generator[dict[str, Fitted]],
    states: Mapping[str, Any],
) -> WalkResult:
    """Step each model through the folds in order, from its state in `states`.

    `fits` yields the models' fits for each fold, and then any for the period still to come.
    """
    tracks, states = {name: ModelOutputs() for name in states}, dict(states)
    with closing(fits):  # a failed step stops the fits that are still to come
        for fold in folds:
            current = next(fits)
            for name, fitted in current.items():
                outputs, states[name] = advance(
                    fitted, states[name], history, fold.first, fold.stop
                )
                tracks[name].outputs.append(outputs)
                tracks[name].details.append(getattr(fitted, "details", None))
        [upcoming] = list(fits) or [{}]
    model_states = {
        name: ModelState(current[name], upcoming.get(name), states[name], track.outputs[-1][-1])
        for name, track in tracks.items()
    }
    return WalkResult(folds, tracks, model_states)


def advance(
    fitted: Fitted, state: Any, history: History, first: int, stop: int
) -> tuple[list[Any], Any]:
    """Step through positions ``first:stop``; return the outputs and the last state."""
    size = stop - first if getattr(fitted, "takes_blocks", False) else 1
    outputs = []
    for start in range(first, stop, size):
        output, state = fitted.step(state, history.now(start, start + size))
        outputs.append(output)
    return outputs, state


def fit_folds(
    history: History,
    models: Mapping[str, Model],
    folds: Sequence[Fold],
    seed: int,
    parallel: ParallelConfig,
) -> Generator[dict[str, Fitted]]:
    """Yield each fold's fits, taking them from the checkpoints or making them in parallel."""
    kept = _Checkpoints(parallel.checkpoints)
    todo = [fold for fold in folds if not kept.has(fold)]
    fresh = completed(_fit_fold, (history, models, seed), todo, parallel.workers, parallel.backend)
    pending, ready = set(todo), {}
    for fold in progress.track(folds, "Fitting folds", len(folds)):
        while fold in pending:
            index, fits = next(fresh)
            kept.put(todo[index], fits)
            pending.remove(todo[index])
            ready[todo[index]] = fits
        yield ready.pop(fold, {}) or kept.get(fold) or _fit_fold((history, models, seed), fold)
    next(fresh, None)  # lets the workers be released


def once_per_fold[F: Callable[..., Any]](function: F) -> F:
    """Let the models of one fold share work: cache ``function(past, *arguments)`` on that past."""
    cache: weakref.WeakKeyDictionary[Any, dict[Any, Any]] = weakref.WeakKeyDictionary()

    @functools.wraps(function)
    def cached(past: Any, *arguments: Any) -> Any:
        results = cache.setdefault(past, {})
        if arguments not in results:
            results[arguments] = function(past, *arguments)
        return results[arguments]

    return cast(F, cached)


def _fit_fold(shared: tuple[History, Mapping[str, Model], int], fold: Fold) -> dict[str, Fitted]:
    history, models, seed = shared
    past = history.past(fold.start, fold.cut)
    fits = {
        name: getattr(model, "fit_following", model.fit) if fold.follows else model.fit
        for name, model in models.items()
    }
    return {name: fit(past, fold.seed(seed)) for name, fit in fits.items()}


@dataclass(frozen=True)
class _Checkpoints:
    folder: Path | None

    def has(self, fold: Fold) -> bool:
        return self.folder is not None and self._path(fold).exists()

    def get(self, fold: Fold) -> dict[str, Fitted] | None:
        with suppress(StoreError):  # a fold cut short by a power failure is fitted again
            return read_model(self._path(fold))
        return None

    def put(self, fold: Fold, fits: dict[str, Fitted]) -> None:
        if self.folder is None:
            return
        try:
            with suppress(NotStorable):  # a user's model with no arrays is fitted again
                write_model(fits, self._path(fold))
        except OSError as error:
            raise StoreError(
                f"Can't write to {self.folder}: {error.strerror}. Make room, and add --resume."
            ) from error

    def _path(self, fold: Fold) -> Path:
        assert self.folder is not None
        return self.folder / f"{fold.first}.json"
