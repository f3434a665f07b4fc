"""Columns that put the rows in the same order, which trees can't tell apart."""

from collections.abc import Sequence

import numpy as np
import polars as pl

from relval.auction.feature_groups.feature_set import FeatureSet
from relval.auction.models.batches import Batch, concatenate_batches, sample_batches

_ROWS = 50_000
_ALIKE = 0.999


def duplicates(rows: Sequence[Batch], feature_set: FeatureSet) -> pl.DataFrame:
    """Each column whose rank correlation with an earlier one is at least 0.999 in size.

    A blank takes the middle rank, so columns that are blank in different rows differ.
    """
    features, _, _ = concatenate_batches(sample_batches(rows, _ROWS))
    table = pl.DataFrame(dict(zip(feature_set.names, features, strict=True)), nan_to_null=True)
    centred = pl.all().rank() - (pl.all().count() + 1) / 2
    ranks = table.select(centred.fill_null(0)).to_numpy()
    products = ranks.T @ ranks
    with np.errstate(all="ignore"):
        correlations = products / np.sqrt(np.outer(products.diagonal(), products.diagonal()))
    alike = np.tril(np.abs(correlations) >= _ALIKE, -1)
    later = np.flatnonzero(alike.any(axis=1))
    first, names = alike.argmax(axis=1)[later], np.array(feature_set.names)
    return pl.DataFrame(
        {
            "column": names[later],
            "group": feature_set.owners[later],
            "same_as": names[first],
            "in_group": feature_set.owners[first],
            "rank_correlation": correlations[later, first],
        }
    )
