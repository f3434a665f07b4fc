"""Which days a market trades on, judged from its own past."""

import numpy as np

_EXCHANGES = (
    "XNYS", "XSHG", "XHKG", "XLON", "XETR", "XPAR", "XTKS", "XBOM", "XBKK", "XTAI", "XASX", "XTSE",
    "XSWX", "XSES", "BVMF", "XKRX",
)  # fmt: skip
_EVIDENCE_DAYS = 730  # calendar days of the past that identify an exchange
_FEWEST_HOLIDAYS = 5
_AGREEMENT = 0.85  # of the holidays in the past and the exchange's, the share that are in both
_USUAL_CLOSURE = 2  # weekdays, as at Easter


def missing_times(past: np.ndarray, new: np.ndarray) -> list[np.ndarray]:
    """Return each stretch of times that `new` skips although the market was probably open.

    Where the holidays in `past` are an exchange's, that exchange's calendar decides. Otherwise a
    stretch is missing if it is longer than any closure in `past`, and than two weekdays.

    Parameters
    ----------
    past, new : ascending dates or row numbers. `new` follows `past`.

    Examples
    --------
    >>> missing_times(np.arange(10), np.array([10, 13]))
    [array([11, 12])]
    """
    seen, times = np.diff(past).astype(np.int64), np.append(past[-1:], new)
    dated = past.dtype.kind == "M"
    daily = dated and len(seen) > 0 and seen.min() == 1
    if not daily or np.mean(~np.is_busday(past)) > 0.1:
        usual = int(seen.max(initial=1))
        long = np.flatnonzero(np.diff(times).astype(np.int64) > 1.5 * usual)
        return [np.arange(times[i] + 1, times[i + 1]) for i in long]
    if not (skipped := _skipped_weekdays(times)):
        return []
    past = past[past > past[-1] - _EVIDENCE_DAYS]
    if (sessions := _exchange_sessions(past, times[-1])) is not None:
        return [days for each in skipped if len(days := np.intersect1d(each, sessions))]
    longest = max([_USUAL_CLOSURE, *map(len, _skipped_weekdays(past))])
    return [days for days in skipped if len(days) > longest]


def _weekdays(first: np.datetime64, last: np.datetime64) -> np.ndarray:
    days = np.arange(first, last + 1)
    return days[np.is_busday(days)]


def _skipped_weekdays(times: np.ndarray) -> list[np.ndarray]:
    places = np.flatnonzero(np.busday_count(times[:-1] + 1, times[1:]) > 0)
    return [_weekdays(times[i] + 1, times[i + 1] - 1) for i in places]


def _exchange_sessions(past: np.ndarray, until: np.datetime64) -> np.ndarray | None:
    """The sessions of the first exchange that was shut when this market was, if there is one."""
    weekdays = _weekdays(past[0], past[-1])
    shut = ~np.isin(weekdays, past)
    if shut.sum() < _FEWEST_HOLIDAYS:
        return None
    import exchange_calendars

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
