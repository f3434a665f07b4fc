"""The circular block bootstrap, for statistics that are made of means."""

import math

import numpy as np

from relval.kernels import vector_kernel


def resampled_means(values: np.ndarray, block: int, *, draws: int, seed: int) -> np.ndarray:
    """(draws, columns) means of (days, columns) values, redrawn in blocks of days.

    Blocks keep short-range dependence and clustered volatility. Each block's mean is taken once,
    and the draws only add those up.
    """
    days = len(values)
    wrapped = np.concatenate([values, values[: block - 1]])
    blocks = np.lib.stride_tricks.sliding_window_view(wrapped, block, axis=0).mean(axis=2)
    picks = np.random.default_rng(seed).integers(days, size=(draws, math.ceil(days / block)))
    return _means_of(np.array(blocks.T, float, order="C"), picks)


@vector_kernel
def _means_of(columns: np.ndarray, picks: np.ndarray) -> np.ndarray:
    means = np.empty((len(picks), len(columns)))
    for draw in range(len(picks)):
        for column in range(len(columns)):
            total = 0.0
            for pick in picks[draw]:
                total += columns[column, pick]
            means[draw, column] = total / picks.shape[1]
    return means
