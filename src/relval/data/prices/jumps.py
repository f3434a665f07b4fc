"""Moves so large that they may be an unadjusted split or a bad tick."""

import numpy as np

from relval.data.history import forward_filled

JUMP = 1.45
"""A price that rises by this factor, or falls by its inverse. A three-for-two split does."""

_BLOCK = 2**16  # cells at a time, which stay in the processor's cache


def is_jump(marks: np.ndarray) -> np.ndarray:
    """Mark the (days, assets) last traded prices that jumped from the day before."""
    ratio = np.ones(marks.shape)
    np.divide(marks[1:], marks[:-1], out=ratio[1:], where=marks[:-1] != 0)  # 0 is a total loss
    return (ratio > JUMP) | (ratio < 1 / JUMP)


def jumps(closes: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The day, the asset and the ratio of each jump from the last traded price."""
    found, last, rows = [], closes[:1], max(_BLOCK // closes.shape[1], 32)
    for start in range(1, max(len(closes), 2), rows):
        marks = np.concatenate([last, closes[start : start + rows]])
        low, high = np.fmin.reduce(marks), np.fmax.reduce(marks)  # a jump needs room between them
        columns = np.flatnonzero((high > JUMP * low) | (np.isnan(marks[-1]) & (low > 0)))
        last, marks = marks[-1:].copy(), forward_filled(marks[:, columns])
        last[0, columns] = marks[-1]
        day, place = np.nonzero(is_jump(marks))
        found.append((day + start - 1, columns[place], marks[day, place] / marks[day - 1, place]))
    day, asset, ratio = map(np.concatenate, zip(*found, strict=True))
    return day, asset, ratio
