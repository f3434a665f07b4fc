"""``auction ablate``: what each feature group adds, and which columns say the same thing."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import polars as pl
from scipy.special import stdtrit

from relval.auction import index, plots
from relval.auction.commands.duplicates import duplicates
from relval.auction.day import Day
from relval.auction.feature_groups.feature_set import chosen_groups
from relval.auction.history import AuctionData, days_with_targets, evenly_spaced
from relval.auction.models.batches import Batch, batches, materialise, row_count, select_columns
from relval.auction.models.boosted_linear import BoostedLinearModel
from relval.auction.models.model import fit_feature_set
from relval.auction.reading import read_auction_data, require_targets
from relval.auction.settings import AblateSettings
from relval.auction.study import last_tenth
from relval.data import Source
from relval.engine import Result, compute_and_save
from relval.errors import DataError, join_names
from relval.evaluation import Verdict, diebold_mariano
from relval.report import ReportTable
from relval.settings import with_settings
from relval.walkforward import parallel_map, single_threaded_blas

_FEWEST_DAYS = 10
_VALIDATION_SHARE = 0.3


@with_settings(AblateSettings)
def ablate(rows: Source, settings: AblateSettings) -> Result:
    """Fit `lightgbm` with and without each feature group, and compare on validation days.

    A group in use is taken out, and any other is put in. The features are computed once. The
    validation days come before those that `run` scores, so choosing here doesn't flatter a run.

    Parameters
    ----------
    rows : files, or a pandas or polars frame, in the layout of train.csv.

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
    with single_threaded_blas():
        return compute_and_save(settings, lambda _: _ablate(rows, settings))


@dataclass(frozen=True)
class _AblationData:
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
        train, valid = select_columns(self.train, columns), select_columns(self.valid, columns)
        blend = BoostedLinearModel.trial(
            train, self.owners[columns], self.settings, self.settings.seed
        )
        blend = replace(blend, trusted=True)  # or one variant's switch to zero would swamp the rest
        return np.array(
            [np.abs(b.targets - blend.predict(b.features(), b.stocks)).mean() for b in valid]
        )


def _ablate(rows: Source, settings: AblateSettings) -> Result:
    history, provenance = read_auction_data(rows, settings)
    require_targets(history)
    used = chosen_groups(settings.groups, history.user_groups)
    tested = chosen_groups(settings.test or ["all", *used], history.user_groups)
    if settings.test:  # the user's groups are in every set, but are tested only if named
        own = {group.name for group in history.user_groups}
        tested = tuple(name for name in tested if name in settings.test or name not in own)
    train, valid = _split(history, settings)
    weights = history.weights or index.estimate(train).weights
    feature_set = fit_feature_set(
        train, chosen_groups([*used, *tested], history.user_groups), history.user_groups, weights
    )
    bench = _AblationData(
        materialise(batches(train, feature_set, history.user_groups, settings.most_rows), settings),
        materialise(batches(valid, feature_set, history.user_groups, settings.most_rows), settings),
        feature_set.owners,
        settings,
    )
    variants = [used, *(sorted({*used} ^ {name}) for name in tested)]
    errors, *others = parallel_map(
        _AblationData.errors, bench, variants, settings, description="Fitting groups"
    )
    found = [
        _compared(name, name in used, len(feature_set.columns[name]), errors, other)
        for name, other in zip(tested, others, strict=True)
    ]
    groups = pl.DataFrame(found).sort("adds", descending=True, maintain_order=True)
    twins, zero = duplicates(bench.train, feature_set), bench.errors(())
    return Result(
        study="auction",
        command="ablate",
        title="What each feature group adds",
        settings=settings,
        provenance=provenance,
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
        figures=[plots.ablation_figure(groups)],
        views=[
            ReportTable(
                "Groups", "Adds is in basis points of MAE; above 0 is good.", groups, printed=True
            ),
            ReportTable(
                "Duplicates", "Columns that order the rows alike.", twins, printed=bool(len(twins))
            ),
        ],
        details={"groups": groups.to_dicts(), "duplicates": twins.to_dicts()},
    )


def _split(history: AuctionData, settings: AblateSettings) -> tuple[list[Day], list[Day]]:
    """The days to learn from, and the later ones to compare on."""
    days = history.days[: last_tenth(len(history.times))] if settings.end is None else history.days
    kept = days_with_targets(
        day for day in days if settings.end is None or day.date_id <= settings.end
    )
    if len(kept) < _FEWEST_DAYS:
        raise DataError(
            f"ablate needs {_FEWEST_DAYS} days with targets, and has {len(kept)} before those that "
            "it leaves alone. Give more days, or a later --end."
        )
    kept = evenly_spaced(kept, settings.sample or len(kept))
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
        f"these {verb}: {join_names(n, 30)}"
        for verb, n in (("help", helps), ("hurt", hurts))
        if len(n)
    ]
    if not parts:
        return Verdict(f"On {days} validation days, no group tested makes a difference that shows.")
    return Verdict(
        f"On {days} validation days {'; '.join(parts)}.", "edge" if len(helps) else "worse"
    )


def _notes(bench: _AblationData, train: Sequence[Day], tested: int) -> list[str]:
    notes = [
        f"Each fit has {row_count(bench.train):,} rows of days {train[0].date_id} to "
        f"{train[-1].date_id}, and is compared on {row_count(bench.valid):,}."
    ]
    if tested > 1:
        notes.append(
            "Groups that carry the same news each add little while the other is there. Each "
            "interval is for one group and one fit: confirm a narrow finding with another --seed."
        )
    return notes
