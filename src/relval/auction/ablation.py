"""``auction ablate``: what each feature group adds, and which columns say the same thing."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import polars as pl
from scipy.special import stdtrit

from relval.auction import exhibits, index
from relval.auction.blend import Blend
from relval.auction.day import Day
from relval.auction.duplicates import duplicates
from relval.auction.examples import Batch, batches, count, held, narrowed
from relval.auction.models import recipe_for
from relval.auction.reading import read_tape, require_targets
from relval.auction.recipe import chosen_groups
from relval.auction.settings import AblateSettings
from relval.auction.study import last_tenth
from relval.auction.tape import Tape, labelled, spread_out
from relval.data import Source
from relval.engine import Result, deliver
from relval.errors import DataError, listed
from relval.evaluation import Verdict, diebold_mariano
from relval.report import View
from relval.walkforward import each, steady_blas

_FEWEST_DAYS = 10
_VALIDATION_SHARE = 0.3


def ablate(rows: Source, settings: AblateSettings | None = None, /, **changes: Any) -> Result:
    """Fit the headline with and without each feature group, and compare on validation days.

    A group in use is taken out, and any other is put in. The features are computed once. The
    validation days come before those that `run` scores, so choosing here doesn't flatter a run.

    Parameters
    ----------
    rows : files, or a pandas or polars frame, in the layout of train.csv.
    settings, **changes : `AblateSettings`, by their names.

    Returns
    -------
    A result with ``groups``, where ``adds`` is the MAE without the group less the MAE with it,
    from ``low`` to ``high`` at 95%, and with ``duplicates``.

    Examples
    --------
    >>> from relval.auction import simulate
    >>> found = ablate(simulate(days=40, assets=10), groups="clock", test="linear", trees=10)
    >>> found.groups.select("group", "in_use", "finding").rows()
    [('linear', False, 'helps')]
    """
    settings = AblateSettings.of(settings, changes)
    with steady_blas():
        return deliver(settings, lambda _: _ablate(rows, settings))


@dataclass(frozen=True)
class _Bench:
    """What every variant shares: the features of all the groups, on both sets of days."""

    train: Sequence[Batch]
    valid: Sequence[Batch]
    owners: np.ndarray
    settings: AblateSettings

    def errors(self, groups: Sequence[str]) -> np.ndarray:
        """Each validation day's MAE under these groups. With none, the forecast is zero."""
        if not groups:
            return np.array([np.abs(batch.targets).mean() for batch in self.valid])
        columns = np.flatnonzero(np.isin(self.owners, groups))
        train, valid = narrowed(self.train, columns), narrowed(self.valid, columns)
        blend = Blend.trial(train, self.owners[columns], self.settings, self.settings.seed)
        blend = replace(blend, trusted=True)  # or one variant's switch to zero would swamp the rest
        return np.array(
            [np.abs(b.targets - blend.predict(b.features(), b.stocks)).mean() for b in valid]
        )


def _ablate(rows: Source, settings: AblateSettings) -> Result:
    tape, origin = read_tape(rows, settings)
    require_targets(tape)
    used = chosen_groups(settings.groups, tape.custom)
    tested = chosen_groups(settings.test or ["all", *used], tape.custom)
    if settings.test:  # the user's groups are in every set, but are tested only if named
        own = {group.name for group in tape.custom}
        tested = tuple(name for name in tested if name in settings.test or name not in own)
    train, valid = _split(tape, settings)
    weights = tape.weights or index.estimate(train).weights
    recipe = recipe_for(train, chosen_groups([*used, *tested], tape.custom), tape.custom, weights)
    bench = _Bench(
        held(batches(train, recipe, tape.custom, settings.most_rows), settings),
        held(batches(valid, recipe, tape.custom, settings.most_rows), settings),
        recipe.owners,
        settings,
    )
    variants = [used, *(sorted({*used} ^ {name}) for name in tested)]
    errors, *others = each(_Bench.errors, bench, variants, settings, description="Fitting groups")
    found = [
        _compared(name, name in used, len(recipe.columns[name]), errors, other)
        for name, other in zip(tested, others, strict=True)
    ]
    groups = pl.DataFrame(found).sort("adds", descending=True, maintain_order=True)
    twins, zero = duplicates(bench.train, recipe), bench.errors(())
    return Result(
        study="auction",
        command="ablate",
        title="What each feature group adds",
        settings=settings,
        origin=origin,
        scored=(valid[0].date_id, valid[-1].date_id),
        headline="lightgbm",
        models={
            name: {"mae": daily.mean(), "days": len(daily)}
            for name, daily in (("lightgbm", errors), ("zero", zero))
        },
        highlights=("mae", "days"),
        verdict=_verdict(groups, len(valid)),
        notes=_notes(bench, train, len(tested)),
        tables={"groups": groups, "duplicates": twins},
        figures=[exhibits.ablation_figure(groups)],
        views=[
            View(
                "Groups", "Adds is in basis points of MAE; above 0 is good.", groups, printed=True
            ),
            View(
                "Duplicates", "Columns that order the rows alike.", twins, printed=bool(len(twins))
            ),
        ],
        details={"groups": groups.to_dicts(), "duplicates": twins.to_dicts()},
    )


def _split(tape: Tape, settings: AblateSettings) -> tuple[list[Day], list[Day]]:
    """The days to learn from, and the later ones to compare on."""
    days = tape.days[: last_tenth(len(tape.times))] if settings.end is None else tape.days
    kept = labelled(day for day in days if settings.end is None or day.date_id <= settings.end)
    if len(kept) < _FEWEST_DAYS:
        raise DataError(
            f"ablate needs {_FEWEST_DAYS} days with targets, and has {len(kept)} before those that "
            "it leaves alone. Give more days, or a later --end."
        )
    kept = spread_out(kept, settings.sample or len(kept))
    cut = len(kept) - math.ceil(_VALIDATION_SHARE * len(kept))
    return kept[:cut], kept[cut:]


def _compared(
    group: str, in_use: bool, columns: int, errors: np.ndarray, other: np.ndarray
) -> dict[str, Any]:
    test = diebold_mariano(*((other, errors) if in_use else (errors, other)))
    margin = stdtrit(len(errors) - 1, 0.975) * test.standard_error
    low, high = test.mean - margin, test.mean + margin
    finding = "helps" if low > 0 else "hurts" if high < 0 else "unclear"
    row = {"group": group, "in_use": in_use, "columns": columns, "adds": test.mean}
    return row | {"low": low, "high": high, "finding": finding}


def _verdict(groups: pl.DataFrame, days: int) -> Verdict:
    helps, hurts = (groups.filter(finding=word)["group"] for word in ("helps", "hurts"))
    parts = [
        f"these {verb}: {listed(n, 30)}" for verb, n in (("help", helps), ("hurt", hurts)) if len(n)
    ]
    if not parts:
        return Verdict(f"On {days} validation days, no group tested makes a difference that shows.")
    return Verdict(
        f"On {days} validation days {'; '.join(parts)}.", "edge" if len(helps) else "worse"
    )


def _notes(bench: _Bench, train: Sequence[Day], tested: int) -> list[str]:
    notes = [
        f"Each fit has {count(bench.train):,} rows of days {train[0].date_id} to "
        f"{train[-1].date_id}, and is compared on {count(bench.valid):,}."
    ]
    if tested > 1:
        notes.append(
            "Groups that carry the same news each add little while the other is there. Each "
            "interval is for one group and one fit: confirm a narrow finding with another --seed."
        )
    return notes
