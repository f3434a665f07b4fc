"""The last days of a fold's past, on which a model must show that it beats zero."""

import math
from collections.abc import Sequence

import numpy as np

from relval.auction.models.batches import Batch

WATCHED_SHARE = 0.15
_EVIDENCE = 2.5  # standard errors


def split[T](days: Sequence[T]) -> tuple[Sequence[T], Sequence[T]]:
    """The days to learn from, and the last ones, to watch."""
    cut = len(days) - math.ceil(WATCHED_SHARE * len(days))
    return days[:cut], days[cut:]


def beats_zero(forecasts: Sequence[np.ndarray], watch: Sequence[Batch]) -> bool:
    """Whether the forecasts have a lower absolute error than zero, and not by luck.

    Moving from zero towards them, the error falls at the rate Σ forecast · sign(target). That must
    stand clear of its standard error, for which each stock's day is one draw: its targets overlap.
    """
    gain, rates = 0.0, []
    for made, batch in zip(forecasts, watch, strict=True):
        gain += (np.abs(batch.targets) - np.abs(batch.targets - made)).sum()
        rates += [*np.bincount(np.unique_inverse(batch.stocks)[1], made * np.sign(batch.targets))]
    return bool(gain > 0 and np.sum(rates) > _EVIDENCE * np.linalg.norm(rates))
