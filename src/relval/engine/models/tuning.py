"""Choosing settings inside each fold, on the last days of that fold's past."""

import itertools
import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from relval.data import History
from relval.errors import SettingsError, join_names
from relval.settings import WalkForwardSettings
from relval.store import storable
from relval.walkforward import Fitted, Model, advance, once_per_fold
lazy from relval.engine.study import Study

MOST_VARIANTS = 500
VALIDATION_SHARE = 0.25


def variants(settings: WalkForwardSettings) -> dict[str, WalkForwardSettings]:
    """The settings under each combination in ``tune``, by a label such as ``entry=2``."""
    grid: dict[str, list[str]] = {}
    for assignment in settings.tune:
        name, _, values = assignment.partition("=")
        name = name.strip().lstrip("-").replace("-", "_")
        if name in settings.names() - settings.tunable:
            raise SettingsError(
                f"--tune can't choose {name!r}: it describes the data, the account or the folds, "
                "and not a model. Compare separate runs, or tune "
                f"{join_names(sorted(settings.tunable), 30)}."
            )
        grid.setdefault(name, []).extend(value.strip() for value in values.split(","))
    if (count := math.prod(map(len, grid.values()))) > MOST_VARIANTS:
        raise SettingsError(f"--tune gives {count:,} variants; the limit is {MOST_VARIANTS}.")
    choices = [dict(zip(grid, values, strict=True)) for values in itertools.product(*grid.values())]
    return {
        " ".join(f"{name}={value}" for name, value in choice.items()): settings.of(settings, choice)
        for choice in choices
        if choice
    }


@storable("tuned")
@dataclass(frozen=True)
class TunedFit:
    """The fit of the variant that did best, and its label."""

    choice: str
    fitted: Fitted

    @property
    def takes_blocks(self) -> bool:
        """As the chosen fit does."""
        return getattr(self.fitted, "takes_blocks", False)

    @property
    def details(self) -> tuple[str, Any]:
        """The choice, and the chosen fit's own details."""
        return self.choice, getattr(self.fitted, "details", None)

    def step(self, state: Any, now: Any) -> tuple[Any, Any]:
        """The chosen fit's step."""
        return self.fitted.step(state, now)


def untuned(fit: Any) -> Any:
    """Return the chosen fit inside a tuned one, or else `fit` itself."""
    return fit.fitted if isinstance(fit, TunedFit) else fit


@dataclass(frozen=True)
class Tuned:
    """Fits each variant, scores it on the last quarter of the past, and keeps the best.

    The winner is fitted again on the whole past. Ties go to the first one listed.
    """

    study: Study[Any, Any]
    variants: Mapping[str, tuple[WalkForwardSettings, Model]]

    def fit(self, past: History, seed: int) -> TunedFit:
        """Choose a variant and fit it."""
        scores = {label: self._score(past, seed, *each) for label, each in self.variants.items()}
        choice = max(
            scores, key=lambda label: -math.inf if math.isnan(scores[label]) else scores[label]
        )
        settings, model = self.variants[choice]
        days = len(past.times)
        schedule = self.study.schedule(settings)
        start = 0 if schedule.expanding else max(days - schedule.window, 0)
        return TunedFit(choice, model.fit(part_of(past, start, days) if start else past, seed))

    def _score(
        self, past: History, seed: int, settings: WalkForwardSettings, model: Model
    ) -> float:
        days = len(past.times)
        schedule = self.study.schedule(settings)
        first = days - max(int(days * VALIDATION_SHARE), 1)
        if first <= schedule.gap:
            raise SettingsError(f"--tune needs a --window of more than {days} days.")
        fold = schedule.fold(past.times, first, days)
        fitted = model.fit(part_of(past, fold.start, fold.cut), seed)
        outputs, _ = advance(fitted, None, past, fold.first, fold.stop)
        return self.study.score(past, fold, outputs, settings)


@once_per_fold
def part_of(past: History, start: int, stop: int) -> History:
    """One object for each stretch of the past, so that variants share what is fitted on it."""
    return past.past(start, stop)
