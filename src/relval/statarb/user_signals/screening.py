"""A test of the user's signals for foretelling returns as no honest signal does.

A file can't go through the leak finder, and code may read a file. Each signal's scores are
correlated with those of later returns in three ways: across the assets of each bar; on its events
alone, which blanks and ties would hide; and over time in each asset.
"""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from relval.data import Prices, plain_time
from relval.durations import DAY
from relval.kernels import kernel
from relval.statarb.universe import could_fill
from relval.statarb.user_signals.information import forward_returns, mean_and_t
from relval.statarb.user_signals.panel import PricesWithSignals, is_scored
from relval.statarb.user_signals.ranks import normal_scores
from relval.statarb.user_signals.reader import is_new
from relval.trading import recognise_limit

_MOST_IC = {1: 0.12, 5: 0.25, 20: 0.4, 60: 0.5, 250: 0.7}
"""By horizon in days, a correlation beyond any honest signal's. Good ones have a third of it."""
_MOST_IN_PART = 0.5  # the same on events alone, or in one asset
_MOST_ON_FEW_BARS = 0.8  # the same where one factor's move could decide the mean
_MOST_FOR_CODE = 0.75  # a price that is pure noise foretells its own return with 0.71
_UNUSUAL = 0.5  # the share of a limit from which a signal is named, though it passes
_LATER_BARS = (2, 3, 4, 5)  # each is also tested by itself, against the limit for one bar
_MARGIN = 3.0  # standard errors above the limit, as many periods and horizons are tried
_STRETCH = 126  # bars, for a leak in only a part of the file
_FRESH = 3  # the age up to which a value counts, so that a weekend's does
_FEW_BARS = 10
_FEWEST_RETURNS = 50  # that don't overlap, for one asset to be judged
_USUAL = 2  # the score up to which a value is no event, as are the zeros of a rare flag
_ALL = slice(None)
_BLANK = np.int8(-128)


class Suspect(NamedTuple):
    """A signal that foretells returns too well: how well, which returns, and from when to when."""

    signal: str
    correlation: float
    returns: str
    first: str | int
    last: str | int


class Screening(NamedTuple):
    """The signals that are beyond a limit, and the others that are beyond half of one."""

    suspects: list[Suspect]
    unusual: list[Suspect]


class _LaterReturns(NamedTuple):
    """The (bars, assets) scores of returns that span so many `bars`, and an honest signal's limit.

    An order can't earn all of the next bar, and an honest event may well foretell it.
    """

    words: str
    scores: np.ndarray
    bars: int
    limit: float
    is_next_bar: bool = False


type _Finding = tuple[float, str, slice]
"""A correlation, words for the returns that it is with, and its bars."""


def screen(prices: Prices) -> Screening:
    """Test each of the signals that `prices` carry, and give its strongest finding.

    A value counts only if its order could have filled: anyone can foretell a run of price limits.
    """
    found = Screening([], [])
    if not isinstance(prices, PricesWithSignals):
        return found
    later = list(_later_returns(prices))
    among = is_scored(prices) & could_fill(prices, recognise_limit(prices, None))
    for place, name in enumerate(prices.signal_names):
        scores, ages = (
            each[..., place].copy() for each in (prices.signal_scores, prices.signal_ages)
        )
        fresh = np.where(among & (ages <= _FRESH), scores, _BLANK)
        if name in prices.unverified:
            is_event = among & is_new(ages, prices) & (np.abs(scores) > _USUAL)
            findings = _findings(fresh, np.where(is_event, scores, _BLANK), later)
        else:
            findings = _findings_for_code(fresh, later), []
        for kept, own in zip(found, findings, strict=True):
            if own:
                correlation, words, rows = max(own, key=lambda each: abs(each[0]))
                span = map(plain_time, prices.times[rows][[0, -1]])
                kept.append(Suspect(name, correlation, words, *span))
                break
    return found


def _findings(
    fresh: np.ndarray, events: np.ndarray, later: list[_LaterReturns]
) -> tuple[list[_Finding], list[_Finding]]:
    """What is beyond a limit for a file's signal, and what is only unusual."""
    beyond, in_some, unusual = list[_Finding](), list[_Finding](), list[_Finding]()
    for returns in later:
        by_bar, by_asset = _sums(fresh, returns.scores)
        beyond += _beyond(by_bar, returns)
        if not returns.is_next_bar:
            unusual += _beyond(by_bar, returns._replace(limit=_UNUSUAL * returns.limit))
            in_part = returns._replace(limit=max(returns.limit, _MOST_IN_PART))
            beyond += _beyond(_sums(events, returns.scores)[0], in_part, centred=False)
            in_some += _in_some_assets(by_asset, in_part)
    return beyond or in_some, unusual


def _findings_for_code(fresh: np.ndarray, later: list[_LaterReturns]) -> list[_Finding]:
    return [
        finding
        for returns in later
        for finding in _beyond(
            _sums(fresh, returns.scores)[0], returns._replace(limit=_MOST_FOR_CODE)
        )
    ]


def _later_returns(prices: Prices) -> Iterator[_LaterReturns]:
    among = is_scored(prices)

    def scored(returns: np.ndarray) -> np.ndarray:
        return np.where(np.isnan(returns), _BLANK, normal_scores(returns, among))

    if prices.opens is not None:  # which an order that fills at the open earns
        scores = _shifted(scored(prices.closes / prices.opens), 1)
        yield _LaterReturns("the next bar's return from its open", scores, 1, _MOST_IN_PART)
    for bars in _MOST_IC:
        days = bars * max(prices.calendar.bar / DAY * 5 / 7, 1)
        limit = float(np.interp(np.log(days), np.log(list(_MOST_IC)), list(_MOST_IC.values())))
        scores = scored(forward_returns(prices.closes, [bars])[0])
        if bars > 1:
            yield _LaterReturns(f"the return of the next {bars} bars", scores, bars, limit)
            continue
        yield _LaterReturns("the next bar's return", scores, 1, limit, is_next_bar=True)
        for lag in _LATER_BARS:
            yield _LaterReturns(f"the return {lag} bars later", _shifted(scores, lag - 1), 1, limit)


def _shifted(scores: np.ndarray, bars: int) -> np.ndarray:
    """Give each bar the scores of so many `bars` later."""
    return np.vstack([scores[bars:], np.full_like(scores[:bars], _BLANK)])


def _beyond(sums: np.ndarray, returns: _LaterReturns, *, centred: bool = True) -> list[_Finding]:
    """The mean correlation, over all the bars or a stretch of them, if it is clearly too high."""
    daily, length = _correlations(sums, centred=centred), max(_STRETCH, 8 * returns.bars)
    stretches = (slice(at, at + length) for at in range(0, len(daily), length // 2))
    for rows in (_ALL, *stretches):
        known = np.flatnonzero(np.isfinite(daily[rows]))
        if len(known) < (max(_FEW_BARS, 4 * returns.bars) if rows.stop else 1):
            continue
        mean, is_few = float(daily[rows][known].mean()), len(known) < _FEW_BARS
        limit = max(returns.limit, _MOST_ON_FEW_BARS) if is_few else returns.limit
        if abs(mean) <= limit:
            continue
        periods = min(len(known), np.ptp(known) / returns.bars + 1)
        pairs = periods * (sums[0, rows][known].mean() - centred)  # that are independent
        error = math.sqrt((1 - limit**2) / pairs)
        if not is_few:
            error = max(error, mean / mean_and_t(daily[rows], returns.bars)[1])
        if abs(mean) - limit > _MARGIN * error:
            return [(mean, returns.words, rows)]
    return []


def _in_some_assets(sums: np.ndarray, returns: _LaterReturns) -> list[_Finding]:
    """The mean correlation over time of the assets in which it is clearly too high."""
    own, counts = _correlations(sums), sums[0] / returns.bars
    excess = np.arctanh(np.minimum(np.abs(own), 0.999)) - np.arctanh(returns.limit)  # Fisher's z
    found = own[(counts >= _FEWEST_RETURNS) & (excess * np.sqrt(counts) > _MARGIN)]
    if not len(found):
        return []
    words = f"{returns.words} in {len(found):,} of the assets"
    return [(math.copysign(np.abs(found).mean(), found.sum()), words, _ALL)]


def _correlations(sums: np.ndarray, *, centred: bool = True) -> np.ndarray:
    """From `_sums`. Unless `centred`, both scores are measured from 0, which is the median."""
    n, x, y, xx, xy, yy = sums.astype(float)
    if centred:
        xx, xy, yy = n * xx - x * x, n * xy - x * y, n * yy - y * y
    return xy / np.sqrt(np.where(xx * yy > 0, xx * yy, np.nan))


@kernel
def _sums(x: np.ndarray, y: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Sum 1, x, y, xx, xy and yy where both scores are known: (6, bars), and (6, assets)."""
    by_bar, by_asset = np.zeros((6, len(x)), np.int64), np.zeros((6, x.shape[1]), np.int64)
    terms = np.empty((6, x.shape[1]), np.int16)
    for bar in range(len(x)):
        for asset in range(x.shape[1]):
            known = (x[bar, asset] != _BLANK) & (y[bar, asset] != _BLANK)
            terms[0, asset] = known
            terms[1, asset], terms[2, asset] = known * x[bar, asset], known * y[bar, asset]
        for row, (left, right) in enumerate(((1, 1), (1, 2), (2, 2))):
            for asset in range(x.shape[1]):
                terms[3 + row, asset] = terms[left, asset] * terms[right, asset]
        for row in range(6):
            total = 0
            for asset in range(x.shape[1]):
                total += terms[row, asset]
                by_asset[row, asset] += terms[row, asset]
            by_bar[row, bar] = total
    return by_bar, by_asset
