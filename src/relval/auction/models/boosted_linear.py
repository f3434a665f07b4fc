"""The trees' learner: a line, and trees on what it leaves, in units of each row's risk.

    forecast = line + size * trees

`size` is the expected absolute target. Dividing by it lets calm and wild stocks teach the same
trees, and weighting each row by it keeps the loss the absolute error. The last days of the past
choose the number of trees. If the model can't beat zero on them, it forecasts zero.
"""

import functools
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from relval.auction.models.batches import (
    Batch,
    concatenate_batches,
    row_count,
    sample_batches,
    select_columns,
)
from relval.auction.models.linear import MedianRegression, ScaleModel
from relval.auction.models.mirror import Mirror
from relval.auction.models.trees import Trees
from relval.auction.models.validation import beats_zero, split
from relval.auction.settings import BoostingSettings
from relval.store import storable

_UNWATCHED_TREES = 50
_POOLING_ROWS = 3000
_SIZE_ROWS = 100_000


@storable("auction.Base")
@dataclass(frozen=True, eq=False)
class LinearBase:
    """The line and the size, each on its own group's columns. Either is None without them."""

    line_columns: np.ndarray
    size_columns: np.ndarray
    line: MedianRegression | None = None
    size: ScaleModel | None = None

    @classmethod
    def fit(cls, train: Sequence[Batch], owners: np.ndarray) -> Self:
        """Fit on batches whose columns belong to the groups in `owners`."""
        base = cls(np.flatnonzero(owners == "linear"), np.flatnonzero(owners == "risk"))
        if len(base.size_columns):
            terms, _, targets = concatenate_batches(
                select_columns(sample_batches(train, _SIZE_ROWS), base.size_columns)
            )
            base = replace(base, size=ScaleModel.fit(terms, targets))
        if len(base.line_columns):
            rows = concatenate_batches(
                [replace(b, features=functools.partial(base._terms, b)) for b in train]
            )
            base = replace(base, line=MedianRegression.fit(*rows, pooling=_POOLING_ROWS))
        return base

    def predict(self, features: np.ndarray, stocks: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The line's forecasts, and the sizes."""
        size = self._size(features)
        if self.line is None:
            return np.zeros(len(stocks)), size
        return self.line.predict(self._scaled(features, size), stocks), size

    def training_batch(self, batch: Batch) -> Batch:
        """What the trees see of a batch, and what they must forecast."""
        line, size = self.predict(batch.features(), batch.stocks)
        features = functools.partial(_extended_batch, batch, line, size)
        return Batch(features, batch.stocks, (batch.targets - line) / size, size)

    def _size(self, features: np.ndarray) -> np.ndarray:
        if self.size is None:
            return np.ones(features.shape[1])
        return self.size.predict(features[self.size_columns])

    def _scaled(self, features: np.ndarray, size: np.ndarray) -> np.ndarray:
        """The first half of the terms are prices. The rest are shares, which need a unit."""
        prices, shares = np.split(features[self.line_columns], 2)
        return np.vstack([prices, shares * size])

    def _terms(self, batch: Batch) -> np.ndarray:
        features = batch.features()
        return self._scaled(features, self._size(features))


@storable("auction.Blend")
@dataclass(frozen=True, eq=False)
class BoostedLinearModel:
    """The line, the size and the trees.

    With a `mirror`, it learns from each row and its image, and averages its two views of a row.
    """

    base: LinearBase
    trees: Trees
    trusted: bool = True
    mirror: Mirror | None = None

    @classmethod
    def fit(
        cls,
        past: Sequence[Batch],
        owners: np.ndarray,
        settings: BoostingSettings,
        seed: int,
        mirror: Mirror | None = None,
    ) -> tuple[Self, Self]:
        """Return the model without the last days, and the one with them."""
        if len(past) < 2:
            few = replace(settings, trees=min(settings.trees, _UNWATCHED_TREES))
            return (only := cls._grown(past, (), owners, few, seed, mirror)), only
        trial = cls.trial(past, owners, settings, seed, mirror)
        if not trial.trusted:
            return trial, trial
        chosen = replace(settings, trees=trial.trees.count)
        return trial, cls._grown(past, (), owners, chosen, seed, mirror)

    @classmethod
    def trial(
        cls,
        past: Sequence[Batch],
        owners: np.ndarray,
        settings: BoostingSettings,
        seed: int,
        mirror: Mirror | None = None,
    ) -> Self:
        """Fit on all but the last days, which stop the trees and decide whether it is trusted."""
        train, watch = split(past)
        grown = cls._grown(train, watch, owners, settings, seed, mirror)
        forecasts = [grown.predict(batch.features(), batch.stocks) for batch in watch]
        return replace(grown, trusted=beats_zero(forecasts, watch))

    @classmethod
    def _grown(
        cls,
        train: Sequence[Batch],
        watch: Sequence[Batch],
        owners: np.ndarray,
        settings: BoostingSettings,
        seed: int,
        mirror: Mirror | None,
    ) -> Self:
        if mirror:
            train, watch = mirror.doubled(train), mirror.doubled(watch)
        base = LinearBase.fit(train, owners)
        fitted, watched = ([base.training_batch(each) for each in part] for part in (train, watch))
        return cls(base, Trees.fit(fitted, boosting(settings, train, seed), watched), mirror=mirror)

    def predict(self, features: np.ndarray, stocks: np.ndarray) -> np.ndarray:
        """Forecasts for float32 (columns, rows)."""
        if not self.trusted:
            return np.zeros(len(stocks))
        if self.mirror is None:
            return self._one_view(features, stocks)
        both = np.hstack([features, self.mirror.image(features)])
        straight, image = self._one_view(both, np.tile(stocks, 2)).reshape(2, -1)
        return (straight - image) / 2

    def _one_view(self, features: np.ndarray, stocks: np.ndarray) -> np.ndarray:
        line, size = self.base.predict(features, stocks)
        return line + size * self.trees.predict(_extended(features, line, size))


def boosting(settings: BoostingSettings, train: Sequence[Batch], seed: int) -> dict[str, Any]:
    """LightGBM's parameters for residuals.

    Huber's loss with a corner at half the mean absolute target learns as the absolute error does,
    without that loss's sort of every leaf.
    """
    typical = sum(np.abs(batch.targets).sum() for batch in train) / row_count(train)
    return {
        "objective": "huber",
        "alpha": max(typical / 2, 1e-9),
        "boost_from_average": False,
        "num_iterations": settings.trees,
        "num_leaves": settings.leaves,
        "learning_rate": settings.learning_rate,
        "min_data_in_leaf": settings.leaf_rows,
        "feature_fraction": 0.3,
        "bagging_fraction": 0.5,
        "seed": seed,
    }


def _extended(features: np.ndarray, line: np.ndarray, size: np.ndarray) -> np.ndarray:
    return np.vstack([features, line / size, size], dtype=np.float32)


def _extended_batch(batch: Batch, line: np.ndarray, size: np.ndarray) -> np.ndarray:
    return _extended(batch.features(), line, size)
