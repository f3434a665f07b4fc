"""A file's signals can't go through the leak finder, so they are tested for being too good."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from relval.data import Prices, plain_time
from relval.durations import DAY
from relval.evaluation import Verdict
from relval.statarb.user_signals.information import correlations, forward_returns, mean_and_t
from relval.statarb.user_signals.panel import PricesWithSignals, is_scored
from relval.statarb.user_signals.ranks import normal_scores

_MOST_IC = {1: 0.12, 5: 0.25, 20: 0.4, 60: 0.5}
"""By horizon in days, a correlation beyond any honest signal's. Good ones have a third of it."""
_LATER_BARS = (2, 3, 4, 5)  # each is also tested by itself, against the limit for one bar
_MARGIN = 3.0  # standard errors above the limit, as many periods and horizons are tried
_STRETCH = 126  # bars, for a leak in only a part of the file
_FRESH = 3  # the age up to which a value is new, so that a weekend's counts
_FEWEST_BARS = 10


class Suspect(NamedTuple):
    """A signal that foretells returns too well: how well, which returns, and from when to when."""

    signal: str
    correlation: float
    returns: str
    first: str | int
    last: str | int


def suspects(prices: Prices) -> list[Suspect]:
    """Return the signals from a file whose new values foretell returns as no honest signal does."""
    if not isinstance(prices, PricesWithSignals) or not prices.unverified:
        return []
    among, found = is_scored(prices), dict[str, Suspect]()
    for horizon, lag, returns in _tests(prices):
        days = horizon * max(prices.calendar.bar / DAY * 5 / 7, 1)
        limit = np.interp(np.log(days), np.log(list(_MOST_IC)), list(_MOST_IC.values()))
        scores = np.where(np.isnan(returns), np.float32("nan"), normal_scores(returns, among))
        for name in prices.unverified:
            place = prices.signal_names.index(name)
            fresh = among & (prices.signal_ages[..., place] <= _FRESH)
            own = np.where(fresh, prices.signal_scores[..., place], np.float32("nan"))
            if excess := _beyond(correlations(own, scores), limit, horizon):
                correlation, rows = excess
                words = f"the return {lag} bars later" if lag else _next_bars(horizon)
                span = map(plain_time, prices.times[rows][[0, -1]])
                if name not in found or abs(correlation) > abs(found[name].correlation):
                    found[name] = Suspect(name, correlation, words, *span)
    return list(found.values())


def doubted(verdict: Verdict, found: list[Suspect]) -> Verdict:
    """Withhold the verdict on a strategy that saw suspect signals."""
    if not found:
        return verdict
    reasons = "; ".join(
        f"{each.signal} has a correlation of {each.correlation:.2f} with {each.returns}, from "
        f"{each.first} to {each.last}"
        for each in found[:3]
    )
    return Verdict(
        f"No edge is claimed, since a signal seems to have seen the future: {reasons}. No honest "
        "signal does that. Check that each value is dated when it became known, or give its code "
        "with --features, which is tested for leaks."
    )


def _tests(prices: Prices) -> Iterator[tuple[int, int, np.ndarray]]:
    """The bars that each test's returns span, the bar that it is if it is one, and the returns."""
    for horizon in _MOST_IC:
        returns = forward_returns(prices.closes, [horizon])[0]
        yield horizon, 0, returns
        for lag in _LATER_BARS if horizon == 1 else ():
            later = np.full(returns.shape, np.nan)
            later[: 1 - lag] = returns[lag - 1 :]
            yield 1, lag, later


def _beyond(daily: np.ndarray, limit: float, overlap: int) -> tuple[float, slice] | None:
    """The mean over all the bars, or over a stretch of them, if it is clearly beyond the limit."""
    length = max(_STRETCH, 8 * overlap)
    for rows in (
        slice(None),
        *(slice(at, at + length) for at in range(0, len(daily), length // 2)),
    ):
        if np.isfinite(daily[rows]).sum() >= max(_FEWEST_BARS, 4 * overlap if rows.stop else 0):
            mean, t = mean_and_t(daily[rows], overlap)
            if abs(mean) > limit and abs(t) * (1 - limit / abs(mean)) > _MARGIN:
                return mean, rows
    return None


def _next_bars(horizon: int) -> str:
    return "the next bar's return" if horizon == 1 else f"the return of the next {horizon} bars"
