"""What must not be in the prices that orders are sent from: a gap, a repeated row, a wild tick."""

import warnings
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from relval.data import JUMP, Calendar, Prices, forward_filled, is_intraday, plain_time
from relval.engine import Anomaly, SavedModels
from relval.errors import join_names
from relval.trading.rebasing import RecentPrices, with_carried_closes, with_earlier_rows

_LIVELY = 0.75  # the share of the run's last days on which a lively asset traded
_COPY_REACH = 5  # a row is compared with so many before it
_BY_CHANCE = 3  # so many closes, in whole cents, may repeat while the others move
_WILD_SDS, _WILD_MOVE = 20.0, 0.2  # earnings days reach about 12 SDs; a five-for-four split is 0.22
_HALT_JUMP = 5.0  # the factor that is wild however long the halt was


def price_anomalies(saved: SavedModels, prices: Prices) -> list[Anomaly]:
    """Check the aligned rows that the run hasn't seen, or the newest if it has seen them all."""
    old: RecentPrices = saved.memory
    both = with_earlier_rows(old, with_carried_closes(prices))
    first = min(int(np.searchsorted(both.times, saved.last, side="right")), len(both.times) - 1)
    with warnings.catch_warnings(action="ignore", category=RuntimeWarning):  # all-blank columns
        ticks = list(_wild_ticks(old, both, first))
    idle = [*_idle_rows(old, prices, both, first), *_unfinished_rows(prices)]
    return [*_gaps(old, prices, both.times[first]), *idle, *ticks]


def _gaps(old: RecentPrices, prices: Prices, since: np.ndarray) -> Iterator[Anomaly]:
    times = prices.times[~np.isnan(prices.closes).all(axis=1)]
    past = np.union1d(old.recent_times(), times)
    new = times[times >= since]
    past = past[past < since]
    recent = Calendar.infer(past, prices.calendar.zone).recent
    for days in replace(prices.calendar, recent=recent).missing(past, new):
        span = " to ".join(dict.fromkeys(str(plain_time(day)) for day in days[[0, -1]]))
        unit = "bar" if is_intraday(days) else "day"
        count = f"{len(days):,} {unit}s" if len(days) > 1 else f"a {unit}"
        after = new[
            np.searchsorted(new if is_intraday(days) else prices.calendar.dates(new), days[-1])
        ]
        yield Anomaly(
            after, f"It has no prices for {count} on which the market seems open: {span}."
        )


def _idle_rows(old: RecentPrices, prices: Prices, both: Prices, first: int) -> Iterator[Anomaly]:
    """Rows on which most of the assets that usually trade repeat an earlier row, or are blank."""
    recent = old.closes[np.isin(old.times, old.recent_times())]
    lively = (np.isfinite(recent).mean(axis=0) >= _LIVELY) & np.isfinite(prices.closes).any(axis=0)
    closes, count = both.closes[:, lively], int(lively.sum())
    for row in range(first, len(closes)):
        time, blank = both.times[row], int(np.isnan(closes[row]).sum())
        earlier = closes[max(row - _COPY_REACH, 0) : row][::-1]
        same = np.isclose(earlier, closes[row], rtol=1e-9, atol=0).sum(axis=1)
        if (most := same.max(initial=0)) > max(count / 2, min(count - 1, _BY_CHANCE), 1):
            source = plain_time(both.times[row - 1 - same.argmax()])
            seen = f"{most:,} of {count:,} closes on {plain_time(time)} repeat those of {source}."
            yield Anomaly(time, seen)
        elif blank > count / 2 and (blank < count or row == len(closes) - 1):
            yield Anomaly(time, f"{blank:,} of {count:,} closes on {plain_time(time)} are blank.")


def _unfinished_rows(prices: Prices) -> Iterator[Anomaly]:
    """Rows at the end that were dropped as if the market were shut, on a day when it trades."""
    if prices.shut is None:
        return
    later, last = prices.shut[prices.shut > prices.times[-1]], prices.times[-1]
    if len(later := later[np.is_busday(prices.calendar.dates(later), prices.calendar.week)]):
        seen = f"The closes on {plain_time(later[-1])} are blank, or nearly all are"
        yield Anomaly(later[-1], f"{seen}, so the newest are those of {plain_time(last)}.")


def _wild_ticks(old: RecentPrices, both: Prices, first: int) -> Iterator[Anomaly]:
    """Moves as large as a split, or far beyond both the asset's own and the day's usual ones."""
    marks, priced = forward_filled(both.closes), np.isfinite(both.closes)
    rows = np.arange(len(marks))[:, None]
    waited = np.sqrt(rows[1:] - np.maximum.accumulate(rows * priced)[:-1])[first - 1 :]
    moves = np.where(priced[1:], np.diff(np.log(marks), axis=0), np.nan)[first - 1 :]
    sd = 1.4826 * np.nanmedian(np.abs(np.diff(np.log(old.closes), axis=0)), axis=0)
    common = np.nanmedian(moves, axis=1, keepdims=True) if moves.shape[1] > 2 else 0.0
    own = np.abs(moves - common)
    wild = np.abs(moves) > np.minimum(np.log(JUMP) * waited, np.log(_HALT_JUMP))
    wild |= own > np.maximum(_WILD_SDS * sd, _WILD_MOVE) * waited
    for row in np.flatnonzero(wild.any(axis=1)):
        time, columns = both.times[first + row], np.flatnonzero(wild[row])
        ticks = (
            f"{both.assets[i]} moves {np.expm1(moves[row, i]):+,.0%}, to "
            f"{marks[first + row, i]:.6g}"
            for i in columns
        )
        seen = (
            f"On {plain_time(time)}, {join_names(ticks, 3)}: a bad tick, or a split that isn't "
            "adjusted?"
        )
        yield Anomaly(time, seen)
