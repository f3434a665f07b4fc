"""Simulated closes as whole bars, in a market that stocks join and leave."""

from dataclasses import replace

import numpy as np
import polars as pl

from relval.data import Calendar, Prices, forward_filled
from relval.durations import DAY, YEAR_SECONDS, parse_duration
from relval.simulation.processes import autoregression, weekdays
from relval.simulation.settings import PriceSimulation

_START = "2015-01-05"
_OVERNIGHT = 0.2  # the share of a bar's variance that comes before its open
_DELISTING_RETURN = 0.3  # up or down, evenly, so that it can't be forecast


def bar_times(settings: PriceSimulation) -> np.ndarray:
    """Return the bars' times: weekdays, weeks, month ends, or instants around the clock."""
    bar, steps = parse_duration(settings.bar), np.arange(settings.days)
    if bar < DAY:
        return np.datetime64(_START, "us") + steps * np.timedelta64(round(bar), "s")
    if (months := 12 * bar / YEAR_SECONDS) >= 1:
        return (np.datetime64(_START, "M") + (steps + 1) * round(months)).astype(
            "datetime64[D]"
        ) - 1
    return (
        weekdays(settings.days, _START)
        if bar == DAY
        else np.datetime64(_START) + steps * round(bar / DAY)
    )


def whole_bars(
    prices: Prices, sd: float, settings: PriceSimulation, rng: np.random.Generator
) -> pl.DataFrame:
    """Return a long table of bars around these closes, whose returns have about this `sd`.

    The open, the range and the volume owe nothing to later bars.
    """
    opening, reaching, sizing, trading, *others = rng.spawn(7)
    closes, shape = prices.closes, prices.closes.shape
    calendar = Calendar.infer(bar_times(replace(settings, days=2000)), holidays=False)
    moves = np.nan_to_num(np.diff(np.log(forward_filled(closes)), axis=0, prepend=np.nan))
    bridge = sd * np.sqrt(_OVERNIGHT * (1 - _OVERNIGHT)) * opening.standard_normal(shape)
    opens = closes * np.exp(bridge - (1 - _OVERNIGHT) * moves)
    above, below = np.exp(sd / 2 * np.abs(reaching.standard_normal((*shape, 2)))).transpose(2, 0, 1)
    usual = settings.value_traded * calendar.days_per_year / calendar.bars_per_year
    activity = autoregression(0.2 * trading.standard_normal(shape), 0.7) + 0.3 * (
        np.minimum(np.abs(moves) / sd, 5) - 0.7
    )
    columns = {
        "open": opens,
        "high": np.maximum(opens, closes) * above,
        "low": np.minimum(opens, closes) / below,
        "close": closes,
        "volume": np.ceil(usual * sizing.lognormal(0, 0.7, shape[1]) * np.exp(activity) / closes),
    }
    listed, changes = _comings_and_goings(closes, settings, calendar.bars_per_year, *others)
    bar, asset = np.nonzero(listed)
    keys = {"date": prices.times[bar], "asset": pl.Series(prices.assets).gather(asset)}
    return pl.DataFrame(
        keys | {name: each[listed] for name, each in (columns | changes).items()}, nan_to_null=True
    )


def _comings_and_goings(
    closes: np.ndarray, settings: PriceSimulation, per_year: float, *generators: np.random.Generator
) -> tuple[np.ndarray, dict[str, np.ndarray]]:
    """The bars that have a row, and any columns of membership and delisting returns."""
    ending, paying, joining = generators
    listed, columns = ~np.isnan(closes), {}
    if settings.membership:
        flips = joining.random(closes.shape) < settings.membership / per_year
        flips[0] = flips[0] | (paying.random(closes.shape[1]) < min(settings.membership, 0.2))
        columns["member"] = (flips.cumsum(axis=0) % 2 == 0).astype(np.int8)
    if settings.delistings:
        ends = listed & (ending.random(closes.shape) < settings.delistings / per_year)
        listed &= ends.cumsum(axis=0) - ends == 0
        paid = paying.choice([-_DELISTING_RETURN, _DELISTING_RETURN], closes.shape[1])
        columns["delisting_return"] = np.where(ends, paid, np.nan)
    return listed, columns
