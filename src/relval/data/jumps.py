"""Moves so large that they may be an unadjusted split or a bad tick."""

import numpy as np

JUMP = 1.45
"""A price that rises by this factor, or falls by its inverse. A three-for-two split does."""


def is_jump(marks: np.ndarray) -> np.ndarray:
    """Mark the (days, assets) last traded prices that jumped from the day before."""
    jumped = np.zeros(marks.shape, bool)
    jumped[1:] = (marks[1:] > marks[:-1] * JUMP) | (marks[1:] * JUMP < marks[:-1])
    return jumped
