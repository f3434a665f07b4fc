"""Rows to learn from, a day at a time, so that the features need never be held together."""

import functools
import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from relval.auction.day import TICKS, Day
from relval.auction.feature_groups.feature_set import FeatureSet
from relval.auction.feature_groups.group import FeatureGroup
from relval.auction.history import evenly_spaced, on_rows
from relval.settings import WorkerSettings
from relval.walkforward import parallel_map


@dataclass(frozen=True, eq=False)
class Batch:
    """Some of one day's rows, each with a target. `features()` gives float32 (columns, rows)."""

    features: Callable[[], np.ndarray]
    stocks: np.ndarray
    targets: np.ndarray
    weights: np.ndarray | None = None


def batches(
    days: Sequence[Day],
    feature_set: FeatureSet,
    user_groups: Sequence[FeatureGroup],
    most_rows: float = math.inf,
) -> list[Batch]:
    """A batch for each day, whose features are computed whenever they are asked for.

    Beyond `most_rows`, only every n-th tick is taken, from a tick that turns with the day.
    Neighbouring targets share five sixths of their minute, so little is lost.
    """
    known = [~np.isnan(day["target"]) for day in days]
    stride = max(math.ceil(sum(cells.sum() for cells in known) / most_rows), 1)
    made = []
    for day, cells in zip(days, known, strict=True):
        ticks = np.flatnonzero(cells.any(axis=1))
        kept = ticks[day.date_id % min(stride, len(ticks)) :: stride]
        taken = (cells & np.isin(np.arange(TICKS), kept)[:, None])[day.present]
        features = functools.partial(_taken, feature_set, day, user_groups, taken)
        stocks, targets = (on_rows(day, values)[taken] for values in (day.stock_id, day.target))
        made.append(Batch(features, stocks, targets))
    return made


def materialise(lazy: Sequence[Batch], workers: WorkerSettings | None = None) -> list[Batch]:
    """The same batches with their features computed once, on all the cores at hand."""
    local = WorkerSettings(jobs=workers.jobs if workers else None)
    blocks = parallel_map(
        lambda _, batch: batch.features(), None, lazy, local, description="Features"
    )
    return [
        replace(batch, features=functools.partial(np.asarray, block))
        for batch, block in zip(lazy, blocks, strict=True)
    ]


def select_columns(whole: Sequence[Batch], columns: np.ndarray) -> list[Batch]:
    """The same batches with only some columns."""
    return [replace(b, features=functools.partial(_columns, b, columns)) for b in whole]


def sample_batches(whole: Sequence[Batch], rows: int) -> list[Batch]:
    """Evenly spread batches that hold about so many rows."""
    return evenly_spaced(whole, math.ceil(len(whole) * rows / row_count(whole)))


def concatenate_batches(parts: Sequence[Batch]) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """All the features as (columns, rows), with the stocks and the targets."""
    return (
        np.hstack([batch.features() for batch in parts]),
        np.concatenate([batch.stocks for batch in parts]),
        np.concatenate([batch.targets for batch in parts]),
    )


def row_count(parts: Sequence[Batch]) -> int:
    """How many rows there are."""
    return sum(len(batch.targets) for batch in parts)


def _taken(
    feature_set: FeatureSet, day: Day, user_groups: Sequence[FeatureGroup], taken: np.ndarray
) -> np.ndarray:
    features = feature_set.matrix(day, user_groups)
    return features if taken.all() else features.compress(taken, axis=1)


def _columns(batch: Batch, columns: np.ndarray) -> np.ndarray:
    return batch.features()[columns]
