"""LightGBM: fed a day at a time, the same on any number of threads, and saved as text."""

import functools
import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from relval.auction.models.batches import Batch, concatenate_batches, row_count, sample_batches
from relval.auction.models.forest import Forest, parse
from relval.errors import SetupError
from relval.store import storable
from relval.walkforward import threads

_BINNING_ROWS = 50_000
_THREAD_ROWS = 100_000  # with fewer for each thread, they mostly wait for one another
_PATIENCE = 40
_BINS = {"verbose": -1, "max_bin": 63, "feature_pre_filter": False, "enable_bundle": False}
_STEADY = {"deterministic": True, "force_col_wise": True, "metric": "l1", "bagging_freq": 1}


@storable("auction.Trees")
@dataclass(frozen=True, eq=False)
class Trees:
    """A booster, as LightGBM's text."""

    text: str

    @classmethod
    def fit(
        cls, train: Sequence[Batch], parameters: Mapping[str, Any], watch: Sequence[Batch] = ()
    ) -> Self:
        """Grow ``num_iterations`` trees, or stop where the absolute error on `watch` is least.

        The bins come from a sample of the days. Each day is then binned and dropped, so training
        needs a byte for each value.
        """
        library = _library()
        binning = {**_BINS, "num_threads": min(threads(), 1 + row_count(train) // _THREAD_ROWS)}
        sample = concatenate_batches(sample_batches(train, _BINNING_ROWS))[0]
        bins = library.Dataset(sample.T, np.zeros(sample.shape[1]), params=binning)
        data = _dataset(train, bins)
        booster = library.train(
            {**binning, **_STEADY, **parameters},
            data,
            valid_sets=[_dataset(watch, bins)] if watch else None,
            callbacks=[library.early_stopping(_PATIENCE, verbose=False)] if watch else None,
        )
        text = booster.model_to_string()  # what follows the trees names the threads
        return cls(text[: text.index("end of trees")] + "end of trees\n")

    @property
    def count(self) -> int:
        """How many trees there are."""
        return self.text.count("\nTree=")

    def gains(self) -> np.ndarray:
        """How much each column's splits lowered the training loss."""
        forest = self._forest
        return np.bincount(forest.column, forest.gain, forest.width)

    def predict(self, features: np.ndarray, stocks: np.ndarray | None = None) -> np.ndarray:
        """Forecasts for float32 (columns, rows)."""
        return self._forest.predict(features)

    @functools.cached_property
    def _forest(self) -> Forest:
        return parse(self.text)


class _Feed:
    """One batch, as LightGBM's ``Sequence``. It is read once, whole."""

    def __init__(self, batch: Batch) -> None:
        self.batch, self.batch_size = batch, len(batch.targets)

    def __len__(self) -> int:
        return self.batch_size

    def __getitem__(self, rows: slice) -> np.ndarray:
        return np.ascontiguousarray(self.batch.features().T[rows])


def _dataset(parts: Sequence[Batch], bins: Any) -> Any:
    library = _library()
    library.Sequence.register(_Feed)
    weights = [batch.weights for batch in parts if batch.weights is not None]
    return library.Dataset(
        [_Feed(batch) for batch in parts],
        np.concatenate([batch.targets for batch in parts]),
        weight=np.concatenate(weights) if weights else None,
        reference=bins,
        params=bins.params,
    )


def _library() -> Any:
    # By default idle threads spin for so long that a busy machine makes a fit many times slower.
    os.environ.setdefault("GOMP_SPINCOUNT", "3000")
    try:
        import lightgbm
    except OSError as error:
        raise SetupError(
            f"LightGBM can't load the OpenMP library ({error}). Install it: `brew install libomp` "
            "on macOS, `apt install libgomp1` on Debian or Ubuntu, `dnf install libgomp` on Fedora."
        ) from error
    return lightgbm
