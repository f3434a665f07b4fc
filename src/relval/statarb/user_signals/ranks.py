"""Ranks across the assets of each bar, and normal scores made from them."""

import numpy as np
lazy from scipy.special import ndtri

from relval.kernels import kernel

SCORE_UNIT = 32
"""Scores are kept in one byte each, as so many parts of an SD."""
_GRID = 4096


def ranks(values: np.ndarray) -> np.ndarray:
    """Rank each row of (bars, assets) values from 0. Ties share their mean, and blanks stay blank.

    >>> ranks(np.array([[30.0, np.nan, 10, 30]]))
    array([[1.5, nan, 0. , 1.5]], dtype=float32)
    """
    keys = np.where(np.isnan(values), np.inf, values)  # a blank would take the sort's slow path
    return _ranks(keys, np.argsort(keys, axis=1))


def normal_scores(values: np.ndarray, among: np.ndarray) -> np.ndarray:
    """Turn each bar's values into normal scores, in `SCORE_UNIT` parts of an SD.

    Only ranks count, so a signal's scale, offset and outliers don't. A blank scores 0, as does an
    asset outside the mask `among`. Where all of a bar's values are equal, as for the flag of an
    event, each scores its sign.

    >>> normal_scores(np.array([[1e9, 2, np.nan, 1]]), np.ones((1, 4), bool)) / SCORE_UNIT
    array([[ 0.96875,  0.     ,  0.     , -0.96875]])
    """
    values = np.where(among, values, np.nan)
    table = np.rint(SCORE_UNIT * ndtri((np.arange(_GRID) + 0.5) / _GRID)).astype(np.int8)
    return _scores(values, ranks(values), table)


@kernel
def _ranks(keys: np.ndarray, order: np.ndarray) -> np.ndarray:
    ranked, width = np.full(keys.shape, np.nan, np.float32), keys.shape[1]
    for bar in range(len(keys)):
        first = 0
        while first < width and keys[bar, order[bar, first]] < np.inf:
            key, end = keys[bar, order[bar, first]], first + 1
            while end < width and keys[bar, order[bar, end]] == key:
                end += 1
            for place in range(first, end):
                ranked[bar, order[bar, place]] = (first + end - 1) / 2
            first = end
    return ranked


@kernel
def _scores(values: np.ndarray, ranked: np.ndarray, table: np.ndarray) -> np.ndarray:
    scores = np.zeros(values.shape, np.int8)
    for bar in range(len(values)):
        known = np.flatnonzero(~np.isnan(ranked[bar]))
        all_equal = (ranked[bar][known] == (len(known) - 1) / 2).all()
        for asset in known:
            if all_equal:
                scores[bar, asset] = SCORE_UNIT * np.sign(values[bar, asset])
            else:
                scores[bar, asset] = table[
                    int((ranked[bar, asset] + 0.5) / len(known) * len(table))
                ]
    return scores
