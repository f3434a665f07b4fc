"""Learning while live: days are kept as they close, and learned from once their targets arrive."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np
import polars as pl

from relval.auction.day import ByStock, Day
from relval.auction.feature_groups.group import FeatureGroup
from relval.auction.history import AuctionData, columns_of, days_with_targets
from relval.auction.models.batches import batches, materialise, row_count
from relval.auction.models.boosted_linear import BoostedLinearModel, boosting
from relval.auction.models.fits import FeatureModel, Fit, Learner, Zero
from relval.auction.models.trees import Trees
from relval.auction.reading import require_targets
from relval.auction.settings import LiveSettings
from relval.data import read_auction
from relval.engine import EnsembleFit, SavedRun, untuned
from relval.engine.models.model_set import ModelSet
from relval.errors import SettingsError
from relval.settings import WorkerSettings
from relval.walkforward import Schedule, parallel_map

_TREES_FOR_ALL = 100


@dataclass(frozen=True)
class ContinuedBoosting:
    """A learner, and trees that correct it."""

    learner: Learner
    corrections: tuple[Trees, ...]

    def predict(self, features: np.ndarray, stocks: np.ndarray) -> np.ndarray:
        """Their sum."""
        first = self.learner.predict(features, stocks)
        return sum((trees.predict(features) for trees in self.corrections), first)


@dataclass
class OnlineRefitter:
    """Refits one of a run's models on the first day of each period."""

    run: SavedRun
    name: str
    user_groups: tuple[FeatureGroup, ...]
    schedule: Schedule
    workers: WorkerSettings
    history: pl.DataFrame | None
    latest: int
    closed: dict[int, Day] = field(default_factory=dict)
    told: dict[int, ByStock] = field(default_factory=dict)

    @classmethod
    def of(
        cls, run: SavedRun, settings: LiveSettings, user_groups: tuple[FeatureGroup, ...]
    ) -> Self | None:
        """What `settings` ask for, if anything. A plan that can't work is refused now."""
        name, given = settings.model or run.summary()["headline"], settings.history
        fit, history = untuned(run.model_state(name).fitted), None
        if not isinstance(given, tuple) or given:
            if settings.refit_every is None:
                raise SettingsError("--history serves only refits. Add --refit-every DAYS.")
            rows = AuctionData.of(
                read_auction(list(given) if isinstance(given, tuple) else given)[0]
            )
            require_targets(rows)
            history = rows.frame()
        elif settings.refit_every is None or isinstance(fit, Zero):
            return None
        elif not _has_trees(fit):
            raise SettingsError(
                f"{name} has no trees to add to, so a refit must start afresh. "
                "Add --history with the rows that the run was trained on."
            )
        schedule = Schedule(window=1, refit=settings.refit_every, expanding=True)
        workers = WorkerSettings(jobs=settings.jobs)
        return cls(run, name, user_groups, schedule, workers, history, int(run.saved.last))

    def fit_for(self, date: int, fit: Fit, yesterday: Day | None) -> Fit:
        """The fit that serves `date`: a new one if it opens a period, and `fit` otherwise."""
        if yesterday is not None:
            self.closed[yesterday.date_id] = replace(yesterday, memo=None)
        is_due = self.schedule.opens_period(self.latest, date)
        self.latest = max(self.latest, date)
        if not is_due:
            return fit
        [fit] = parallel_map(self._refit, fit, [date], self.workers, description="Refitting")
        return fit

    def _refit(self, fit: Fit, date: int) -> Fit:
        days = days_with_targets(
            replace(day, target=np.where(day.present, targets.of(day.stock_id), np.nan))
            for day in self.closed.values()
            if (targets := self.told.get(day.date_id))
        )
        if self.history is not None:
            return self._afresh(self.history, days, date) or fit
        for day in days:
            del self.closed[day.date_id], self.told[day.date_id]
        return self._continued(fit, days)

    def _continued(self, fit: Fit, days: Sequence[Day]) -> Fit:
        """Add trees to whatever has some. An ensemble keeps its weights, and its other members."""
        if isinstance(fit, EnsembleFit):
            members = {name: self._continued(each, days) for name, each in fit.members.items()}
            return replace(fit, members=members)
        fresh = [day for day in days if day.date_id > fit.cutoff]
        if fresh and isinstance(fit, FeatureModel) and _has_trees(fit):
            return self._extended(fit, fresh)
        return fit

    def _afresh(self, history: pl.DataFrame, days: Sequence[Day], date: int) -> Fit | None:
        """Fit as the loop would. Whatever the history holds of today and later is left out."""
        seen = [day.date_id for day in days]
        kept = history.filter(pl.col("date_id") < date, ~pl.col("date_id").is_in(seen))
        live = [pl.DataFrame(columns_of(day)) for day in days]
        rows = pl.concat([kept, *live]).sort("date_id", maintain_order=True)
        if rows.is_empty():
            return None
        run = self.run
        past = replace(
            AuctionData.of(rows), weights=run.saved.memory.weights, user_groups=self.user_groups
        )
        fold = self.schedule.fold(past.times, len(past.times), len(past.times))
        model = ModelSet.of(run.definition, run.settings).models[self.name]
        return untuned(model.fit(past, fold.seed(run.settings.seed)))

    def _extended(self, fit: FeatureModel, days: Sequence[Day]) -> FeatureModel:
        """Add trees on the new days' errors, as many as those days' share of all the rows earns."""
        settings = self.run.settings
        train = materialise(batches(days, fit.feature_set, self.user_groups, settings.most_rows))
        rows = fit.details["rows"] + row_count(train)
        few = replace(settings, trees=math.ceil(_TREES_FOR_ALL * row_count(train) / rows))
        errors = [
            replace(
                batch, targets=batch.targets - fit.learner.predict(batch.features(), batch.stocks)
            )
            for batch in train
        ]
        trees = Trees.fit(errors, boosting(few, train, settings.seed))
        old = (
            fit.learner
            if isinstance(fit.learner, ContinuedBoosting)
            else ContinuedBoosting(fit.learner, ())
        )
        learner = replace(old, corrections=(*old.corrections, trees))
        return replace(fit, learner=learner, cutoff=days[-1].date_id, details={"rows": rows})


def _has_trees(fit: Fit) -> bool:
    if isinstance(fit, EnsembleFit):
        return any(map(_has_trees, fit.members.values()))
    boosted = BoostedLinearModel | Trees | ContinuedBoosting
    return isinstance(fit, FeatureModel) and isinstance(fit.learner, boosted)
