"""When models are fitted, and on what. No fold depends on how many rows follow it."""

import datetime as dt
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from relval.data import is_intraday, plain_time
from relval.data.calendar import MONDAY, weekday_number
from relval.durations import DAY, TRADING_DAYS, count_bars, parse_duration
from relval.errors import DataError, SettingsError
from relval.store import storable

_MONTHS = {"month": 1, "quarter": 3, "half-year": 6, "year": 12}
_ROWS = {"day": 1, "week": 5} | {
    name: TRADING_DAYS // 12 * months for name, months in _MONTHS.items()
}
_LONGEST_HOLIDAY = 10


@dataclass(frozen=True)
class Fold:
    """One fit and the steps that it serves, as positions in the history's times.

    The fit sees ``start:cut`` and serves ``first:stop``. `cutoff` is the last time that it sees.
    A fold `follows` another if that one's steps hand it their state.
    """

    start: int
    cut: int
    first: int
    stop: int
    cutoff: Any
    follows: bool = field(default=False, compare=False)

    def seed(self, seed: int) -> int:
        """This fold's seed, which depends on its cutoff and not on its place in the file."""
        time = int(np.asarray(self.cutoff).astype(np.int64)) % 2**32
        return int(np.random.SeedSequence([seed, time]).generate_state(1)[0] >> 1)


@storable("schedule")
@dataclass(frozen=True, kw_only=True)
class Schedule:
    """A walk-forward plan.

    Attributes
    ----------
    window : the times that each fit sees; with `expanding`, the fewest.
    refit : a calendar period, a duration, or a number of weekdays. Where times are numbers, folds
        start on its multiples, and a week is 5, a month 21 and a year 252.
    gap : times left out between a fit's past and the first one that it serves. With -1 and a
        daily refit, a fit also sees the day that it serves, for a decision at that day's close.
    longest : with `expanding`, the most times that a fit sees.
    """

    window: int
    refit: str | int
    expanding: bool = False
    gap: int = 0
    longest: int | None = None

    def period(self, times: np.ndarray) -> np.ndarray:
        """Number the period that each time falls in."""
        refit = self.refit
        if refit == "never":
            return np.zeros(times.shape, np.int64)
        if times.dtype.kind != "M":
            if isinstance(refit, str):
                refit = _ROWS.get(refit) or count_bars(parse_duration(refit), DAY, TRADING_DAYS)
            return times // refit
        if isinstance(refit, int):
            return weekday_number(times.astype("datetime64[D]")) // refit
        if refit in _MONTHS:
            return times.astype("datetime64[M]").astype(np.int64) // _MONTHS[refit]
        length = parse_duration({"day": "1d", "week": "1w"}.get(refit, refit))
        return (times - MONDAY) // np.timedelta64(round(length), "s")

    def first_step(self, times: np.ndarray, start: int | None = None) -> int:
        """The first position served: `start`, or else the first boundary with a whole window."""
        needed = self.window + self.gap
        if start is not None and needed <= start < len(times):
            return start
        starts = [needed] if self.refit == "never" else self._boundaries(times)
        for position in starts:
            if max(needed, start or 0) <= position < len(times):
                return position
        if start is not None and start >= len(times):
            raise DataError(f"--start is after the last row, {plain_time(times[-1])}.")
        then = "" if self.refit in ("day", "never") else ", then the start of a refit period,"
        raise DataError(
            f"Too little history: the data has {len(times):,} bars, and the first fit needs "
            f"{needed:,}{then} and one more to score. Give a longer file or a shorter --window."
        )

    def folds(self, times: np.ndarray, first: int) -> list[Fold]:
        """The folds that serve every position from `first` on."""
        edges = [first, *(edge for edge in self._boundaries(times) if edge > first), len(times)]
        folds = (self.fold(times, *edges[i : i + 2]) for i in range(len(edges) - 1))
        return [replace(fold, follows=fold.first > first) for fold in folds]

    def fold(self, times: np.ndarray, first: int, stop: int) -> Fold:
        """The fold that serves ``first:stop``."""
        cut = first - self.gap
        start = max(cut - ((self.longest or cut) if self.expanding else self.window), 0)
        return Fold(start, cut, first, stop, times[cut - 1])

    def opens_period(self, before: Any, time: Any) -> bool:
        """Whether a refit falls due after the time `before`, and by `time`."""
        first, second = self.period(np.array([before, time]))
        return bool(second > first)

    def upcoming(self, times: np.ndarray) -> list[Fold]:
        """The fold for the next time to come, if that could open a period; else nothing."""
        reach: Any = 1
        if times.dtype.kind == "M":
            reach = max([np.timedelta64(_LONGEST_HOLIDAY + 1, "D"), *np.diff(times[-2:]) * 2])
        if self.gap < 0 or not self.opens_period(times[-1], times[-1] + reach):
            return []
        return [replace(self.fold(times, len(times), len(times)), follows=True)]

    def _boundaries(self, times: np.ndarray) -> list[int]:
        return (np.flatnonzero(np.diff(self.period(times))) + 1).tolist()


def position(times: np.ndarray, text: str, flag: str, *, after: bool = False) -> int:
    """The position of the first time at `text` or later; with `after`, of the first one past it.

    A year or a month alone, such as 2015 or 2015-06, stands for the whole of it.
    """
    try:
        if times.dtype.kind != "M":
            return int(np.searchsorted(times, int(text) + after))
        whole = len(text) in (4, 7)
        if is_intraday(times) and len(text) > len("2024-01-31"):
            instant = dt.datetime.fromisoformat(text)
            instant = instant.astimezone(dt.UTC).replace(tzinfo=None) if instant.tzinfo else instant
            return int(np.searchsorted(times, np.datetime64(instant), "right" if after else "left"))
        time = np.datetime64(text if whole else dt.datetime.fromisoformat(text).date())
        return int(np.searchsorted(times.astype(time.dtype), time, "right" if after else "left"))
    except ValueError:
        kind = "a date" if times.dtype.kind == "M" else "a row or day number"
        example = plain_time(times[-1])
        raise SettingsError(f"{flag} must be {kind}, such as {example}, not {text!r}.") from None
