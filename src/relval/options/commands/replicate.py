"""``options replicate``: the paper's nine models, over its windows and horizons."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

from relval.data import Provenance, Rows, Source
from relval.engine import Result, WalkForwardOutput, compute_and_save
from relval.evaluation import Scoring, score_forecasts
from relval.options.commands import paper_tables
from relval.options.models.fits import PricingFit, PricingOutput
from relval.options.models.model import BASELINE, PAPER, PricingModel
from relval.options.quotes import Quotes, read_history
from relval.options.results import assess
from relval.options.settings import NetworkSettings, ReplicateSettings, RunSettings
from relval.options.study import STUDY
from relval.settings import WorkerSettings, with_settings
from relval.walkforward import ModelOutputs, ParallelConfig, Schedule, single_threaded_blas, walk

HEADLINE = "hs_br"


@with_settings(ReplicateSettings)
def replicate(quotes: Source, settings: ReplicateSettings) -> Result:
    """Run the paper's study, with its figures beside ours and ``last_iv`` beside its models.

    Each window and horizon gives just what `run` gives for it.

    Parameters
    ----------
    quotes : a file, or a pandas or polars frame. The paper used SSE 50ETF calls of late 2018.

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
    return compute_and_save(settings, lambda _: _replicate(quotes, settings))


def _replicate(source: Source, settings: ReplicateSettings) -> Result:
    history, provenance = read_history(source, settings)
    windows, horizons = (list(dict.fromkeys(each)) for each in (settings.window, settings.horizon))
    Schedule(window=max(windows), refit="day", gap=max(horizons) - 1).first_step(history.times)
    walks = [
        run
        for window in windows
        for run in _walks(history, provenance, settings, window, horizons, settings.seed)
    ]
    results = [assess(run) for run in walks]
    main = results[0]
    others = range(settings.seed + 1, settings.seed + settings.seeds)
    by_seed = {settings.seed: main.models} | {
        seed: assess(*_walks(history, provenance, settings, windows[0], horizons[:1], seed)).models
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
    ).adding(**paper_tables.plots(results, rounds, by_seed))


def _walks(
    history: Quotes,
    provenance: Provenance,
    settings: ReplicateSettings,
    window: int,
    horizons: Sequence[int],
    seed: int,
) -> list[WalkForwardOutput[Quotes, RunSettings]]:
    """One walk, seen at each horizon. A fit is the same whichever day it is to price."""
    size = settings.only(NetworkSettings)
    models = {
        name: _MultiHorizonModel(PricingModel(name, size), max(horizons))
        for name in (*PAPER, BASELINE)
    }
    parallel = ParallelConfig(workers=settings.only(WorkerSettings), backend=STUDY.backend)
    with single_threaded_blas():
        done = walk(
            history, models, Schedule(window=window, refit="day"), seed=seed, parallel=parallel
        )
    walks = []
    for horizon in horizons:
        own, lag = RunSettings(window=window, horizon=horizon, seed=seed), horizon - 1
        tracks = {
            name: ModelOutputs(
                [[outputs[lag]] for outputs in track.flat()[lag:]],
                track.details[: len(track.details) - lag],
            )
            for name, track in done.tracks.items()
        }
        walks.append(
            WalkForwardOutput(
                study=STUDY.name,
                history=history,
                provenance=provenance,
                settings=own,
                folds=STUDY.schedule(own).folds(history.times, window + lag),
                tracks=tracks,
                headline=HEADLINE,
                trials=len(PAPER),
            )
        )
    return walks


@dataclass(frozen=True)
class _MultiHorizonModel:
    """A model whose fits each stay in use for `days` days."""

    model: PricingModel
    days: int

    def fit(self, past: Quotes, seed: int) -> _MultiHorizonFit:
        return _MultiHorizonFit(self.model.fit(past, seed), self.days)


@dataclass(frozen=True)
class _MultiHorizonFit:
    newest: PricingFit
    days: int

    @property
    def details(self) -> Any:
        return self.newest.details

    def step(
        self, state: list[PricingFit] | None, now: Rows
    ) -> tuple[list[PricingOutput], list[PricingFit]]:
        """The state is the fits in use, newest first, and the output is each one's."""
        fits = [self.newest, *(state or [])][: self.days]
        return [fit.step(None, now)[0] for fit in fits], fits
