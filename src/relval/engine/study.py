"""What a study supplies to the core, and what the core hands back to it."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl

from relval.data import Calendar, History, Provenance, Source, plain_time
from relval.engine.anomalies import Anomaly
from relval.engine.models.ensemble import ForecastLayout
from relval.engine.models.saved_models import SavedModels
from relval.engine.models.user_model import UserModel
from relval.engine.result import Result
from relval.settings import PredictSettings, WalkForwardSettings
from relval.store.trials import MarketSeries
from relval.walkforward import Backend, Fitted, Fold, Model, ModelOutputs, Schedule


@dataclass(frozen=True, kw_only=True)
class WalkForwardOutput[H: History, S: WalkForwardSettings]:
    """A finished walk, ready to be assessed. `history` ends on the last time scored."""

    study: str
    history: H
    provenance: Provenance
    settings: S
    folds: Sequence[Fold]
    tracks: Mapping[str, ModelOutputs]
    headline: str
    trials: int
    command: str = "run"

    def fold_table(self, **columns: Any) -> pl.DataFrame:
        """Each fold's ``cutoff`` and the ``start`` and ``end`` that it served, with `columns`."""
        places = np.array([(fold.cut - 1, fold.first, fold.stop - 1) for fold in self.folds])
        times = dict(zip(("cutoff", "start", "end"), self.history.times[places.T], strict=True))
        stamps = getattr(self.history, "calendar", Calendar()).stamps
        return pl.DataFrame({name: stamps(each) for name, each in times.items()} | columns)

    def result(self, **findings: Any) -> Result:
        """Make the run's result from the fields that the study supplies."""
        first, last = self.history.times[[self.folds[0].first, -1]]
        known: dict[str, Any] = {
            "study": self.study,
            "command": self.command,
            "settings": self.settings,
            "provenance": self.provenance,
            "scored": (plain_time(first), plain_time(last)),
            "headline": self.headline,
        }
        return Result(**(known | findings))


@dataclass(frozen=True, kw_only=True)
class PredictContext[H: History, S: WalkForwardSettings]:
    """A saved model, stepped through whatever is new in the data given to ``predict``.

    Attributes
    ----------
    first : the position in `history` of the first time that the run hadn't seen.
    outputs : the steps' outputs from there on; empty where nothing is new.
    output : the newest output, which may be the run's own last.
    fitted : the fit that would serve the time after the last.
    verdict, memory : the run's.
    """

    history: H
    settings: S
    options: PredictSettings
    first: int
    outputs: Sequence[Any]
    output: Any
    fitted: Fitted
    state: Any
    verdict: str
    memory: Any


@dataclass(frozen=True)
class Prediction:
    """Tomorrow's output, and what to know about it."""

    table: pl.DataFrame
    notes: Sequence[str] = ()


@dataclass(frozen=True)
class DecisionTable:
    """A table of a run whose `value`, by model, `time` and `keys`, must owe nothing to the future.

    Attributes
    ----------
    always : whether every run has it.
    is_blind : whether, given the models' measures, its rows also owe nothing to their own day's
        labels or prices.
    """

    name: str
    time: str
    keys: tuple[str, ...]
    value: str
    always: bool = True
    is_blind: Callable[[Sequence[Mapping[str, Any]]], bool] = lambda measures: True


def _nothing(history: Any) -> None:
    return None


def _as_given[H: History](memory: Any, history: H) -> tuple[H, list[str]]:
    return history, []


@dataclass(frozen=True, kw_only=True)
class Study[H: History, S: WalkForwardSettings]:
    """A study, as the functions that the core calls.

    Attributes
    ----------
    command : which of the study's commands this is, where it has several that walk forward.
    models : every built-in model's name, in the order of ``--models all``.
    baselines : the models that always run.
    read : the user's data, as a history.
    schedule : the walk-forward plan.
    build : a built-in model by name.
    adapt : a user's model, wrapped so that its outputs are like the built-in ones.
    assess : the result of a walk.
    score : how good one model's outputs for one fold were; higher is better. It serves ``--tune``.
    predict_output : tomorrow's output.
    simulate : a table of data of this study's kind, from a seed and ``no_edge``. It is small enough
        for the default run to take seconds.
    demo_settings : those in which the demo departs from the defaults, to stay quick.
    decisions : the tables that an audit compares.
    market_series : the series by which the record of trials knows a market.
    unused : the settings that can't change the result of a model, which is given by its name, or
        as ``"regressor"`` or ``"stepper"`` if it is the user's.
    resolve : the settings with whatever depends on the data, such as durations, worked out.
    start : the first position scored when ``--start`` isn't given; None for the schedule's own.
    remember : what to save of the history, so that `align` can check new data against it.
    align : new data in the terms of the saved model, with notes.
    restore : put back in a history what the run was given in Python, beside its data.
    anomalies : what looks wrong in aligned new data, given the saved run.
    forecasts : for a study whose outputs are forecasts, what an ensemble needs to know of them.
    live : for a study with ticks, an object with ``step(tick, revealed)`` from a `SavedRun`.
    """

    name: str
    settings: type[S]
    models: tuple[str, ...]
    headline: str
    baselines: tuple[str, ...]
    read: Callable[[Source, S], tuple[H, Provenance]]
    schedule: Callable[[S], Schedule]
    build: Callable[[str, S], Model]
    adapt: Callable[[UserModel, S], Model]
    assess: Callable[[WalkForwardOutput[H, S]], Result]
    score: Callable[[H, Fold, Sequence[Any], S], float]
    predict_output: Callable[[PredictContext[H, S]], Prediction]
    simulate: Callable[[int, bool], pl.DataFrame]
    decisions: tuple[DecisionTable, ...]
    market_series: Callable[[H], MarketSeries]
    unused: Callable[[str, S], set[str]]
    resolve: Callable[[S, H], S] = lambda settings, history: settings
    start: Callable[[H, S], int | None] = lambda history, settings: None
    remember: Callable[[H], Any] = _nothing
    align: Callable[[Any, H], tuple[H, list[str]]] = _as_given
    restore: Callable[[Any, H], H] = lambda memory, history: history
    anomalies: Callable[[SavedModels, H], list[Anomaly]] = lambda saved, history: []
    forecasts: ForecastLayout | None = None
    live: Callable[[Any], Any] | None = None
    command: str = "run"
    demo_settings: Mapping[str, Any] = frozendict()
    backend: Backend = "threads"
