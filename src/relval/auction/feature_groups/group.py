"""What a feature group is."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass

import numpy as np

from relval.auction.day import Day

Columns = Iterator[tuple[str, np.ndarray]]
"""Names, each with values that broadcast to (ticks, stocks)."""


@dataclass(frozen=True)
class FeatureGroup:
    """Features that are taken or left together. One definition serves history and the live tick.

    Attributes
    ----------
    memory : how many earlier ticks a value may depend on, which is all that the live tick
        computes. None stands for the whole day, with the ticks to come blank.
    """

    name: str
    define: Callable[[Day], Iterable[tuple[str, np.ndarray]]]
    memory: int | None = None


def group(*, memory: int | None) -> Callable[[Callable[[Day], Columns]], FeatureGroup]:
    """Make a group that is named after its function."""
    return lambda define: FeatureGroup(define.__name__, define, memory)
