"""Learning while live: days are kept as they close, and learned from once their targets arrive."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np
import polars as pl

from relval.auction.blend import Blend, boosting
from relval.auction.day import ByStock, Day
from relval.auction.examples import batches, count, held
from relval.auction.fitted import Fit, Forecaster, Learner, Zero, plain_fit
from relval.auction.groups import Group
from relval.auction.reading import require_targets
from relval.auction.settings import LiveSettings
from relval.auction.tape import Tape, columns_of, labelled
from relval.auction.trees import Trees
from relval.data import read_auction
from relval.engine import SavedRun
from relval.engine.lineup import Lineup
from relval.errors import SettingsError
from relval.settings import Workers
from relval.walkforward import Schedule, each

_TREES_FOR_ALL = 100


@dataclass(frozen=True)
class Extended:
    """A learner, and trees that correct it."""

    learner: Learner
    corrections: tuple[Trees, ...]

    def predict(self, features: np.ndarray, stocks: np.ndarray) -> np.ndarray:
        """Their sum."""
        first = self.learner.predict(features, stocks)
        return sum((trees.predict(features) for trees in self.corrections), first)


@dataclass
class Learning:
    """Refits one of a run's models on the first day of each period."""

    run: SavedRun
    name: str
    custom: tuple[Group, ...]
    schedule: Schedule
    workers: Workers
    history: pl.DataFrame | None
    latest: int
    closed: dict[int, Day] = field(default_factory=dict)
    told: dict[int, ByStock] = field(default_factory=dict)

    @classmethod
    def of(cls, run: SavedRun, settings: LiveSettings, custom: tuple[Group, ...]) -> Self | None:
        """What `settings` ask for, if anything. A plan that can't work is refused now."""
        name, given = settings.model or run.summary["headline"], settings.history
        fit, history = plain_fit(run.carry(name).fitted), None
        if not isinstance(given, tuple) or given:
            if settings.refit_every is None:
                raise SettingsError("--history serves only refits. Add --refit-every DAYS.")
            tape = Tape.of(read_auction(list(given) if isinstance(given, tuple) else given)[0])
            require_targets(tape)
            history = tape.frame()
        elif settings.refit_every is None or isinstance(fit, Zero):
            return None
        elif not (isinstance(fit, Forecaster) and isinstance(fit.learner, Blend | Trees)):
            raise SettingsError(
                f"{name} has no trees to add to, so a refit must start afresh. "
                "Add --history with the rows that the run was trained on."
            )
        schedule = Schedule(window=1, refit=settings.refit_every, expanding=True)
        workers = Workers(jobs=settings.jobs)
        return cls(run, name, custom, schedule, workers, history, int(run.saved.last))

    def fit_for(self, date: int, fit: Fit, yesterday: Day | None) -> Fit:
        """The fit that serves `date`: a new one if it opens a period, and `fit` otherwise."""
        if yesterday is not None:
            self.closed[yesterday.date_id] = yesterday
        before, now = self.schedule.period(np.array([self.latest, date]))
        self.latest = max(self.latest, date)
        if now <= before:
            return fit
        [fit] = each(self._refit, fit, [date], self.workers, description="Refitting")
        return fit

    def _refit(self, fit: Fit, date: int) -> Fit:
        days = labelled(
            replace(day, target=np.where(day.present, targets.of(day.stock_id), np.nan))
            for day in self.closed.values()
            if (targets := self.told.get(day.date_id))
        )
        if self.history is not None:
            return self._afresh(self.history, days, date) or fit
        for day in days:
            del self.closed[day.date_id], self.told[day.date_id]
        fresh = [day for day in days if day.date_id > fit.cutoff]
        return self._extended(fit, fresh) if fresh and isinstance(fit, Forecaster) else fit

    def _afresh(self, history: pl.DataFrame, days: Sequence[Day], date: int) -> Fit | None:
        """Fit as the loop would. Whatever the history holds of today and later is left out."""
        seen = [day.date_id for day in days]
        kept = history.filter(pl.col("date_id") < date, ~pl.col("date_id").is_in(seen))
        live = [pl.DataFrame(columns_of(day)) for day in days]
        rows = pl.concat([kept, *live]).sort("date_id", maintain_order=True)
        if rows.is_empty():
            return None
        run = self.run
        past = replace(Tape.of(rows), weights=run.saved.memory.weights, custom=self.custom)
        fold = self.schedule.fold(past.times, len(past.times), len(past.times))
        model = Lineup.of(run.study, run.settings).models[self.name]
        return plain_fit(model.fit(past, fold.seed(run.settings.seed)))

    def _extended(self, fit: Forecaster, days: Sequence[Day]) -> Forecaster:
        """Add trees on the new days' errors, as many as those days' share of all the rows earns."""
        settings = self.run.settings
        train = held(batches(days, fit.recipe, self.custom, settings.most_rows))
        rows = fit.details["rows"] + count(train)
        few = replace(settings, trees=math.ceil(_TREES_FOR_ALL * count(train) / rows))
        errors = [
            replace(
                batch, targets=batch.targets - fit.learner.predict(batch.features(), batch.stocks)
            )
            for batch in train
        ]
        trees = Trees.fit(errors, boosting(few, train, settings.seed))
        old = fit.learner if isinstance(fit.learner, Extended) else Extended(fit.learner, ())
        learner = replace(old, corrections=(*old.corrections, trees))
        return replace(fit, learner=learner, cutoff=days[-1].date_id, details={"rows": rows})
