"""The one calendar: how long a bar is, on which days a market trades, and how many make a year."""

import functools
from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np
import polars as pl
lazy import exchange_calendars

from relval.durations import DAY, TRADING_DAYS, YEAR_SECONDS, spell_duration

WEEKDAYS = "1111100"
MONDAY = np.datetime64("1970-01-05")

_DAYS_A_YEAR = {5: TRADING_DAYS, 6: 312, 7: 365}
_FIRST_ROWS, _FIRST_DAYS = 30, 28  # the start of a history, from which its calendar is inferred
_LONGEST_INTRADAY_BAR, _LONGEST_WEEKEND = 20 * 3600, 4 * DAY
_EXCHANGES = (
    "XNYS", "XSHG", "XHKG", "XLON", "XETR", "XPAR", "XTKS", "XBOM", "XBKK", "XTAI", "XASX", "XTSE",
    "XSWX", "XSES", "BVMF", "XKRX",
)  # fmt: skip
_EVIDENCE_DAYS = 730  # calendar days of the past that identify an exchange
_FEWEST_HOLIDAYS = 5
_AGREEMENT = 0.85  # of the holidays in the past and the exchange's, the share that are in both
_USUAL_CLOSURE = 2  # trading days, as at Easter
_ONE_DAY, _LOOKAHEAD = np.timedelta64(1, "D"), np.timedelta64(21, "D")


@dataclass(frozen=True)
class Calendar:
    """When a market's bars fall. The default is daily bars on weekdays.

    Times are dates (``datetime64[D]``), instants (``datetime64[us]``, in UTC if there is a `zone`),
    or row numbers, which count as trading days.

    Attributes
    ----------
    bar : the length of a bar, in seconds.
    week : which days trade, from Monday on, as NumPy's ``weekmask``.
    zone : the time zone in which days begin, where the file has one.
    recent : the last dates that traded, from which an exchange's holidays are recognised.
    """

    bar: float = DAY
    bars_per_year: float = TRADING_DAYS
    week: str = WEEKDAYS
    zone: str | None = None
    recent: np.ndarray | None = field(default=None, compare=False, repr=False)

    @classmethod
    def infer(cls, times: np.ndarray, zone: str | None = None, *, holidays: bool = True) -> Self:
        """Infer the bar and the week from the first of `times`, so that later ones change nothing.

        With `holidays`, the last two years of `times` also say which exchange this is.

        Examples
        --------
        >>> hours = np.arange("2024-01-01T00", "2024-02-01T00", dtype="datetime64[h]")
        >>> Calendar.infer(hours.astype("datetime64[us]")).bars_per_year
        8760
        """
        if times.dtype.kind != "M" or len(times) < 2:
            return cls(zone=zone)
        bar = float(np.median(_seconds(np.diff(times[:_FIRST_ROWS]))))
        if bar > _LONGEST_WEEKEND:
            return cls(zone=zone).with_bar(bar)
        local = cls(zone=zone).dates
        first = local(times[times < times[0] + np.timedelta64(_FIRST_DAYS, "D")])
        days, counts = np.unique(first, return_counts=True)
        week = _week(days)
        per_year = _DAYS_A_YEAR[week.count("1")]
        if bar < _LONGEST_INTRADAY_BAR and is_intraday(times):
            per_year *= int(np.median(counts[1:-1] if len(counts) > 2 else counts.max()))
        else:
            bar = DAY
        last = times[times > times[-1] - np.timedelta64(_EVIDENCE_DAYS, "D")]
        return cls(bar, per_year, week, zone, np.unique(local(last)) if holidays else None)

    def with_bar(self, bar: float) -> Self:
        """Return the calendar of the same market with bars of another length."""
        if bar > _LONGEST_WEEKEND:
            return replace(self, bar=bar, bars_per_year=max(round(YEAR_SECONDS / bar), 1))
        open_for = (
            self.bar * self.bars_per_year / self.days_per_year if self.bar < DAY > bar else DAY
        )
        return replace(self, bar=bar, bars_per_year=self.days_per_year * open_for / bar)

    def __str__(self) -> str:
        days = f", {self.week.count('1')} days a week" if self.bar <= DAY else ""
        return f"{spell_duration(self.bar)}{days}, {self.bars_per_year:,g} a year"

    @property
    def days_per_year(self) -> int:
        """The days on which the market trades in a year."""
        return _DAYS_A_YEAR[self.week.count("1")]

    @property
    def periods_per_year(self) -> float:
        """How many of the returns that `by_day` gives make a year."""
        return self.days_per_year if self.bar < DAY else self.bars_per_year

    def dates(self, times: np.ndarray) -> np.ndarray:
        """Return the market's own date at each time."""
        if not is_intraday(times):
            return times
        return self.stamps(times).dt.date().to_numpy()

    def stamps(self, times: np.ndarray, name: str = "date") -> pl.Series:
        """Return times as a column for a table, in the market's zone if it has one."""
        column = pl.Series(name, times)
        if self.zone is None or not is_intraday(times):
            return column
        return column.dt.replace_time_zone("UTC").dt.convert_time_zone(self.zone)

    def by_day(self, times: np.ndarray, values: np.ndarray) -> np.ndarray:
        """Sum intraday `values`, which start at the first of `times`, to days. Others stay."""
        if not is_intraday(times):
            return values
        days = self.dates(times[: len(values)])
        return np.add.reduceat(values, np.append(0, np.flatnonzero(days[1:] != days[:-1]) + 1))

    def elapsed(self, times: np.ndarray) -> np.ndarray:
        """Return the years from each time to the next. Between dates, a year is 365 days."""
        if times.dtype.kind != "M":
            return np.diff(times) / self.bars_per_year
        return _seconds(np.diff(times)) / (365 * DAY)

    def years(self, times: np.ndarray) -> np.ndarray:
        """Number the year that each time falls in."""
        if times.dtype.kind != "M":
            return (times // self.bars_per_year).astype(int)
        return self.dates(times).astype("datetime64[Y]").astype(int) + 1970

    def week_of_year(self, times: np.ndarray) -> np.ndarray:
        """Number the week of the year that each time falls in, from 0 to 51."""
        if times.dtype.kind != "M":
            return (times % TRADING_DAYS * 52 // TRADING_DAYS).astype(np.int64)
        days = self.dates(times)
        return np.minimum((days - days.astype("datetime64[Y]")).astype(np.int64) // 7, 51)

    def sessions(self, first: np.datetime64, last: np.datetime64) -> np.ndarray:
        """Return the dates from `first` to `last` on which the market is known to trade."""
        days = _days(first, last)
        days = days[np.is_busday(days, self.week)]
        known = self._exchange_sessions(last)
        if known is None:
            return days
        assert self.recent is not None
        return days[np.isin(days, known) | (days < self.recent[0])]

    def next_time(self, time: Any) -> Any:
        """Return the time of the bar after `time`. For daily bars it skips known holidays."""
        if not isinstance(time, np.datetime64):
            return time + 1
        if self.bar != DAY:
            return (time + np.timedelta64(round(self.bar), "s")).astype(time.dtype)
        return self.sessions(time + _ONE_DAY, time + _LOOKAHEAD)[0]

    def bars_between(self, first: Any, last: Any) -> int:
        """Count the bars after `first`, up to and including `last`."""
        if not isinstance(first, np.datetime64):
            return int(last - first)
        if self.bar == DAY:
            return len(self.sessions(first + _ONE_DAY, last))
        return round(float(_seconds(last - first)) / YEAR_SECONDS * self.bars_per_year)

    def missing(self, past: np.ndarray, new: np.ndarray) -> list[np.ndarray]:
        """Return each stretch of times that `new` skips although the market was probably open.

        Where the holidays are a known exchange's, its calendar decides. Otherwise a stretch is
        missing if it is longer than any closure in `past`, and than two days.

        Examples
        --------
        >>> Calendar().missing(np.arange(10), np.array([10, 13]))
        [array([11, 12])]
        """
        times = np.append(past[-1:], new)
        if times.dtype.kind != "M" or self.bar > DAY:
            usual = max(int(np.diff(past).astype(np.int64).max(initial=1)), round(self.bar / DAY))
            long = np.flatnonzero(np.diff(times).astype(np.int64) > 1.5 * usual)
            return [np.arange(times[i], times[i + 1])[1:] for i in long]
        within = self._missing_within_days(past, times) if is_intraday(times) else []
        if not (skipped := self._skipped_days(times)):
            return within
        if (known := self._exchange_sessions(skipped[-1][-1])) is not None:
            return within + [days for each in skipped if len(days := np.intersect1d(each, known))]
        longest = max(map(len, self._skipped_days(past)), default=0)
        if self.week.count("1") < 7:
            longest = max(longest, _USUAL_CLOSURE)
        return within + [days for days in skipped if len(days) > longest]

    def _skipped_days(self, times: np.ndarray) -> list[np.ndarray]:
        days = np.unique(self.dates(times))
        places = np.flatnonzero(np.busday_count(days[:-1] + _ONE_DAY, days[1:], self.week) > 0)
        between = (np.arange(days[i], days[i + 1])[1:] for i in places)
        return [each[np.is_busday(each, self.week)] for each in between]

    def _missing_within_days(self, past: np.ndarray, times: np.ndarray) -> list[np.ndarray]:
        """Pauses that are not the usual ones, which start at a time of day seen often before."""

        def pauses(series: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
            long = np.flatnonzero(_seconds(np.diff(series)) > 1.5 * self.bar)
            return long, self.stamps(series[long + 1]).dt.time().to_physical().to_numpy()

        openings, counts = np.unique(pauses(past)[1], return_counts=True)
        places, resumed = pauses(times)
        step = np.timedelta64(round(self.bar), "s")
        unusual = places[~np.isin(resumed, openings[counts > 2])]
        return [np.arange(times[i] + step, times[i + 1], step) for i in unusual]

    def _exchange_sessions(self, until: np.datetime64) -> np.ndarray | None:
        if self.recent is None or self.week != WEEKDAYS:
            return None
        year = max(until, self.recent[-1]).astype("datetime64[Y]")
        year_end = (year + np.timedelta64(1, "Y")).astype("datetime64[D]") - _ONE_DAY
        return _exchange_sessions(self.recent.tobytes(), year_end)


def is_intraday(times: np.ndarray) -> bool:
    """Whether times are instants, and not dates or row numbers."""
    return times.dtype.kind == "M" and times.dtype != "datetime64[D]"


def is_weekend(days: np.ndarray) -> np.ndarray:
    """Mark the dates that are Saturdays or Sundays."""
    return ~np.is_busday(days, WEEKDAYS)


def weekday_number(days: np.ndarray) -> np.ndarray:
    """Count the weekdays from a fixed Monday to each date."""
    return np.busday_count(MONDAY, days, WEEKDAYS)


def _days(first: np.datetime64, last: np.datetime64) -> np.ndarray:
    return np.arange(first, last + _ONE_DAY)


def _seconds(spans: Any) -> Any:
    return spans / np.timedelta64(1, "s")


def _week(days: np.ndarray) -> str:
    """A weekend day trades if it has a bar in most weeks.

    Where only Sunday does, Friday may not.
    """
    seen = np.bincount((days - MONDAY).astype(int) % 7, minlength=7)
    spanned = np.bincount((_days(days[0], days[-1]) - MONDAY).astype(int) % 7, minlength=7)
    saturday, sunday = 2 * seen[5:] > spanned[5:]
    friday = not (sunday and not saturday and spanned[4] and not seen[4])
    return "1111" + "".join("1" if trades else "0" for trades in (friday, saturday, sunday))


@functools.lru_cache(16)
def _exchange_sessions(recent: bytes, until: np.datetime64) -> np.ndarray | None:
    """The sessions of the first exchange that was shut when this market was, if there is one."""
    past = np.frombuffer(recent, "datetime64[D]")
    weekdays = _days(past[0], past[-1])
    weekdays = weekdays[~is_weekend(weekdays)]
    shut = ~np.isin(weekdays, past)
    if shut.sum() < _FEWEST_HOLIDAYS:
        return None
    for name in _EXCHANGES:
        try:
            calendar = exchange_calendars.get_calendar(name, start=str(past[0]), end=str(until))
        except ValueError:  # its holidays aren't known for these years
            continue
        sessions = calendar.sessions.to_numpy().astype("datetime64[D]")
        holiday = ~np.isin(weekdays, sessions)
        if (shut & holiday).sum() >= _AGREEMENT * (shut | holiday).sum():
            return sessions
    return None
