"""New data that looks wrong, from which ``predict`` gives nothing until the user vouches for it."""

from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np

from relval.data import plain_time
from relval.errors import DataError
from relval.walkforward import position

_SHOWN = 5


class Anomaly(NamedTuple):
    """The time whose data is in doubt, and a sentence on what was seen."""

    time: Any
    seen: str


def refuse_anomalies(
    anomalies: Iterable[Anomaly], times: np.ndarray, accept: Sequence[Any]
) -> list[str]:
    """Refuse the doubts whose times aren't in `accept`, and return a note on each of the others.

    A time is accepted by name, so that yesterday's ``--accept`` never covers today's bad tick.
    """
    anomalies = sorted(anomalies, key=lambda doubt: doubt.time)
    times = np.union1d(times, np.array([doubt.time for doubt in anomalies], times.dtype))
    vouched: set[Any] = set()
    for text in map(str, accept):
        first, stop = (position(times, text, "--accept", after=after) for after in (False, True))
        vouched.update(times[first:stop])
    if standing := [doubt for doubt in anomalies if doubt.time not in vouched]:
        seen = " ".join(doubt.seen for doubt in standing[-_SHOWN:])
        if len(standing) > _SHOWN:
            seen += f" There are {len(standing) - _SHOWN:,} earlier doubts."
        dates = ",".join(dict.fromkeys(str(plain_time(doubt.time)) for doubt in anomalies))
        raise DataError(
            f"The data looks wrong, so nothing was predicted. {seen} Correct it, or, if it is "
            f"right, add --accept {dates}"
        )
    return [f"Accepted: {doubt.seen}" for doubt in anomalies]
