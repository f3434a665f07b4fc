"""Learning while live: days are kept as they close, and learned from once their targets arrive."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from relval.auction.blend import Blend, boosting
from relval.auction.day import ByStock, Day
from relval.auction.examples import batches, count, held
from relval.auction.fitted import Fit, Forecaster, Learner, Zero, plain_fit
from relval.auction.groups import Group
from relval.auction.reading import require_targets
from relval.auction.settings import ReplaySettings
from relval.auction.tape import Tape, columns_of, labelled
from relval.auction.trees import Trees
from relval.data import Source, read_auction
from relval.engine import SavedRun
from relval.engine.lineup import Lineup
from relval.errors import SettingsError
from relval.walkforward import Schedule, steady_blas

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


class Learning:
    """Refits one of a run's models on the first day of each period."""

    def __init__(
        self,
        run: SavedRun,
        name: str,
        fit: Fit,
        custom: Sequence[Group],
        every: int,
        history: Source | None,
    ) -> None:
        refit = ReplaySettings(refit_every=every).refit_every or 1
        self._run, self._name, self._custom = run, name, tuple(custom)
        self._schedule = Schedule(window=1, refit=refit, expanding=True)
        self._latest = int(run.saved.last)
        self._closed: dict[int, Day] = {}
        self._told: dict[int, ByStock] = {}
        self._history = None
        if history is not None:
            tape = Tape.of(read_auction(history)[0])
            require_targets(tape)
            self._history = tape.frame()
        elif not (isinstance(fit, Zero) or isinstance(getattr(fit, "learner", 0), Blend | Trees)):
            raise SettingsError(
                f"{name} has no trees to add to, so a refit must start afresh. "
                "Add --history with the rows that the run was trained on."
            )

    def reveal(self, targets: Mapping[int, ByStock]) -> None:
        """Take targets, for days that have closed or are about to."""
        self._told |= targets

    def fit_for(self, date: int, fit: Fit, yesterday: Day | None) -> Fit:
        """The fit that serves `date`: a new one if it opens a period, and `fit` otherwise."""
        if yesterday is not None:
            self._closed[yesterday.date_id] = yesterday
        before, now = self._schedule.period(np.array([self._latest, date]))
        self._latest = max(self._latest, date)
        if now <= before:
            return fit
        days = labelled(
            replace(day, target=np.where(day.present, self._told[d].of(day.stock_id), np.nan))
            for d, day in self._closed.items()
            if d in self._told
        )
        with steady_blas():
            if self._history is not None:
                return self._afresh(self._history, days, date) or fit
            fresh = [day for day in days if day.date_id > fit.cutoff]
            for day in days:
                del self._closed[day.date_id], self._told[day.date_id]
            return self._extended(fit, fresh) if fresh and isinstance(fit, Forecaster) else fit

    def _afresh(self, history: pl.DataFrame, days: Sequence[Day], date: int) -> Fit | None:
        """Fit as the loop would. Whatever the history holds of today and later is left out."""
        seen = [day.date_id for day in days]
        kept = history.filter(pl.col("date_id") < date, ~pl.col("date_id").is_in(seen))
        live = [pl.DataFrame(columns_of(day)) for day in days]
        rows = pl.concat([kept, *live]).sort("date_id", maintain_order=True)
        if rows.is_empty():
            return None
        run = self._run
        past = replace(Tape.of(rows), weights=run.saved.memory.weights, custom=self._custom)
        fold = self._schedule.fold(past.times, len(past.times), len(past.times))
        model = Lineup.of(run.study, run.settings).models[self._name]
        return plain_fit(model.fit(past, fold.seed(run.settings.seed)))

    def _extended(self, fit: Forecaster, days: Sequence[Day]) -> Forecaster:
        """Add trees on the new days' errors, as many as those days' share of all the rows earns."""
        settings = self._run.settings
        train = held(batches(days, fit.recipe, self._custom, settings.most_rows))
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
