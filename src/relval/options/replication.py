"""``options replicate``: the paper's nine models, over its windows and horizons."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

from relval.data import Origin, Rows, Source
from relval.engine import Result, Walked, deliver
from relval.evaluation import Scoring, score_forecasts
from relval.options import paper_tables
from relval.options.assessment import assess
from relval.options.models.fits import Fit, Output
from relval.options.models.recipes import BASELINE, PAPER, BuiltIn
from relval.options.quotes import read_history
from relval.options.settings import NetworkSettings, ReplicateSettings, RunSettings
from relval.options.study import STUDY
from relval.settings import Workers
from relval.walkforward import Effort, Schedule, Track, steady_blas, walk

HEADLINE = "hs_br"


def replicate(
    quotes: Source, settings: ReplicateSettings | None = None, /, **changes: Any
) -> Result:
    """Run the paper's study, with its figures beside ours and ``last_iv`` beside its models.

    Each window and horizon gives just what `run` gives for it.

    Parameters
    ----------
    quotes : a file, or a pandas or polars frame. The paper used SSE 50ETF calls of late 2018.
    settings, **changes : `ReplicateSettings`, by their names.

    Returns
    -------
    The result for the first window and horizon, with the tables ``in_sample``, ``out_of_sample``,
    ``ratios``, ``weights`` and ``tests`` for all of them, and ``seeds`` if there are several.

    Examples
    --------
    >>> from relval.options import simulate
    >>> result = replicate(simulate(days=12, assets=3), window=8, rounds=10, jobs=1)
    >>> result.out_of_sample.filter(model="hs_br")["horizon"].to_list()
    [1, 2]
    """
    chosen = ReplicateSettings.of(settings, changes)
    return deliver(chosen, lambda _: _replicate(quotes, chosen))


def _replicate(source: Source, settings: ReplicateSettings) -> Result:
    history, origin = read_history(source, settings)
    windows, horizons = (list(dict.fromkeys(each)) for each in (settings.window, settings.horizon))
    Schedule(window=max(windows), refit="day", gap=max(horizons) - 1).first_step(history.times)
    walks = [
        walked
        for window in windows
        for walked in _walks(history, origin, settings, window, horizons, settings.seed)
    ]
    results = [assess(walked) for walked in walks]
    main = results[0]
    others = range(settings.seed + 1, settings.seed + settings.seeds)
    by_seed = {settings.seed: main.models} | {
        seed: assess(*_walks(history, origin, settings, windows[0], horizons[:1], seed)).models
        for seed in others
    }
    claim = score_forecasts(
        main.forecasts.filter(main.forecasts["model"].is_in([HEADLINE, "br"])),
        Scoring(time="date", baseline="br", horizon=horizons[0], average="days"),
        headline=HEADLINE,
    )
    rounds = {name: track.details[0].get("losses") for name, track in walks[0].tracks.items()}
    return replace(
        main,
        command="replicate",
        title="The paper's nine models",
        settings=settings,
        verdict=main.verdict.adding(claim.verdict.text),
    ).adding(**paper_tables.exhibits(results, rounds, by_seed))


def _walks(
    history: Rows,
    origin: Origin,
    settings: ReplicateSettings,
    window: int,
    horizons: Sequence[int],
    seed: int,
) -> list[Walked[Rows, RunSettings]]:
    """One walk, seen at each horizon. A fit is the same whichever day it is to price."""
    size = settings.only(NetworkSettings)
    models = {name: _Lasting(BuiltIn(name, size), max(horizons)) for name in (*PAPER, BASELINE)}
    effort = Effort(workers=settings.only(Workers), backend=STUDY.backend)
    with steady_blas():
        done = walk(history, models, Schedule(window=window, refit="day"), seed=seed, effort=effort)
    walks = []
    for horizon in horizons:
        own, lag = RunSettings(window=window, horizon=horizon, seed=seed), horizon - 1
        tracks = {
            name: Track(
                [[outputs[lag]] for outputs in track.flat()[lag:]],
                track.details[: len(track.details) - lag],
            )
            for name, track in done.tracks.items()
        }
        walks.append(
            Walked(
                study=STUDY.name,
                history=history,
                origin=origin,
                settings=own,
                folds=STUDY.schedule(own).folds(history.times, window + lag),
                tracks=tracks,
                headline=HEADLINE,
                trials=len(PAPER),
            )
        )
    return walks


@dataclass(frozen=True)
class _Lasting:
    """A model whose fits each stay in use for `days` days."""

    model: BuiltIn
    days: int

    def fit(self, past: Rows, seed: int) -> "_LastingFit":
        return _LastingFit(self.model.fit(past, seed), self.days)


@dataclass(frozen=True)
class _LastingFit:
    newest: Fit
    days: int

    @property
    def details(self) -> Any:
        return self.newest.details

    def step(self, state: list[Fit] | None, now: Rows) -> tuple[list[Output], list[Fit]]:
        """The state is the fits in use, newest first, and the output is each one's."""
        fits = [self.newest, *(state or [])][: self.days]
        return [fit.step(None, now)[0] for fit in fits], fits
