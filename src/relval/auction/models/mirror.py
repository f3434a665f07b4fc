"""The market's mirror image, in which buyers are sellers and every rise is a fall.

A book that leans to the bid says about as much of a rise as its image does of a fall. So each row
teaches twice, which matters where rows are few and the signal is faint.
"""

import functools
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from relval.auction.day import FIELDS, PRICES, Day
from relval.auction.feature_groups.feature_set import FeatureSet
from relval.auction.feature_groups.group import FeatureGroup
from relval.auction.history import evenly_spaced
from relval.auction.models.batches import Batch
from relval.store import storable

_SAMPLE_DAYS = 3
_MAJORITY = 0.9
_OTHER_SIDE = {
    "ask_price": "bid_price", "bid_price": "ask_price", "ask_size": "bid_size",
    "bid_size": "ask_size",
}  # fmt: skip


def mirrored(day: Day) -> Day:
    """The day with prices inverted, bids and asks swapped, and imbalances and targets negated."""
    columns = {name: day[_OTHER_SIDE.get(name, name)] for name in FIELDS}
    with np.errstate(divide="ignore"):
        columns |= {name: 1 / columns[name] for name in PRICES}
    columns["imbalance_buy_sell_flag"] = -day.imbalance_buy_sell_flag
    return replace(
        day,
        quotes=list(columns.values()),
        revealed=-day.revealed,
        target=None if day.target is None else -day.target,
        previous=[each and mirrored(each) for each in day.previous],
        memo=None,
    )


@storable("auction.Mirror")
@dataclass(frozen=True, eq=False)
class Mirror:
    """What mirroring a day does to each feature: ``offset + sign * value``, both (columns, 1).

    A return changes sign, a rank becomes one less itself, and any other column stays as it is.
    """

    sign: np.ndarray
    offset: np.ndarray

    @classmethod
    def of(
        cls, feature_set: FeatureSet, days: Sequence[Day], user_groups: Sequence[FeatureGroup]
    ) -> Self:
        """Find out from a few days and their images, so that a user's columns need no labels."""
        sample = evenly_spaced(days, _SAMPLE_DAYS)
        straight, image = (
            np.hstack([feature_set.matrix(day, user_groups) for day in each], dtype=float)
            for each in (sample, map(mirrored, sample))
        )
        sign, offset = np.array(list(map(_reflection, straight, image, strict=True)), np.float32).T[
            ..., None
        ]
        return cls(sign, offset)

    def image(self, features: np.ndarray) -> np.ndarray:
        """The mirror image of float32 (columns, rows)."""
        return self.offset + self.sign * features

    def doubled(self, batches: Sequence[Batch]) -> list[Batch]:
        """Each day's batch, with its image."""
        return [
            Batch(
                functools.partial(self._both, batch),
                np.tile(batch.stocks, 2),
                np.concatenate([batch.targets, -batch.targets]),
            )
            for batch in batches
        ]

    def _both(self, batch: Batch) -> np.ndarray:
        features = batch.features()
        return np.hstack([features, self.image(features)])


def _reflection(straight: np.ndarray, image: np.ndarray) -> tuple[float, float]:
    """One column's sign and offset. It is reflected if that explains nearly all that changed."""
    changed = np.abs(straight - image) > 0
    if not changed.any():
        return 1, 0
    total, change = (straight + image)[changed], (straight - image)[changed]
    offset = np.median(total).round(1)  # an inverted price is only nearly a reflected one
    return (-1, offset) if np.mean(np.abs(total - offset) < np.abs(change)) > _MAJORITY else (1, 0)
