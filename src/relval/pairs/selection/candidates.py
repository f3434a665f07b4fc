"""The sets of assets that a search for baskets tests."""

import itertools
import math

import numpy as np
import polars as pl

from relval.pairs.selection.clusters import correlations, standardised


def count_sets(group: np.ndarray, size: int) -> int:
    """Count the sets of `size` assets that keep to one numbered group."""
    return sum(math.comb(members, size) for members in np.bincount(group).tolist())


def candidate_sets(
    returns: np.ndarray, group: np.ndarray, size: int, most: int
) -> tuple[np.ndarray, int | None]:
    """Return (sets, size) ascending places of assets of one group, and any limit on neighbours.

    Where there are over `most` sets, each asset is tried only with its neighbours: the assets of
    its group whose returns are most correlated with its own, with either sign. It gets as many as
    `most` allows, and at least enough for one set.

    >>> candidate_sets(np.empty((0, 4)), np.array([0, 1, 0, 0]), 3, 100)
    (array([[0, 2, 3]], dtype=int32), None)
    """
    if count_sets(group, size) <= most:
        members = (np.flatnonzero(group == each).astype(np.int32) for each in np.unique(group))
        return np.vstack([each[_combinations(len(each), size)] for each in members]), None
    assets, neighbours = len(group), size - 1
    while assets * math.comb(neighbours + 1, size - 1) <= most:
        neighbours += 1
    nearness = np.where(group[:, None] == group, np.abs(correlations(standardised(returns))), -1)
    np.fill_diagonal(nearness, np.inf)
    nearest = np.argsort(-nearness, axis=1, kind="stable")[:, : neighbours + 1].astype(np.int32)
    with_itself = np.pad(_combinations(neighbours, size - 1) + 1, ((0, 0), (1, 0)))
    sets = np.sort(nearest[:, with_itself].reshape(-1, size), axis=1)
    sets = sets[(group[sets] == group[sets[:, :1]]).all(axis=1)]
    return pl.DataFrame(sets, orient="row").unique(maintain_order=True).to_numpy(), neighbours


def _combinations(count: int, size: int) -> np.ndarray:
    places = itertools.chain.from_iterable(itertools.combinations(range(count), size))
    return np.fromiter(places, np.int32).reshape(-1, size)
