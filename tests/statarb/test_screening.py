"""Signals that foretell returns too well are named, and honest ones are not."""

import numpy as np
import polars as pl
from statarb.planted import (
    ASSETS,
    DAYS,
    NOISE,
    PRICES,
    SMALL,
    TRUTH,
    long,
)

from relval import statarb
from relval.data import read_prices
from relval.settings import FileOptions
from relval.statarb.user_signals import screening
from relval.statarb.user_signals.information import forward_returns
from relval.statarb.user_signals.panel import with_signals
from relval.statarb.user_signals.reader import read_signals

DAY, WEEK, MONTH, YEAR = forward_returns(read_prices(PRICES)[0].closes, [1, 5, 21, 250])
ROWS = np.arange(DAYS)[:, None]


def screened(signals, source="signals", closes=PRICES):
    prices, provenance = read_prices(closes)
    table = read_signals(long(**signals), prices, 1e9, FileOptions())[0]
    found = screening.screen(with_signals(prices, provenance, {source: table})[0])
    return [{each.signal for each in own} for own in found]


def test_the_screen_sees_weak_rare_and_partial_leaks_and_passes_honest_signals():
    leaks = {
        "noisy": WEEK + 1.5 * np.nanstd(WEEK) * NOISE,
        "monthly": np.where(ROWS % 21 == 0, -MONTH, np.nan),
        "partial": np.where(ROWS > 400, WEEK, NOISE),
        "third_day": np.roll(DAY, -2, axis=0),
        "winners": np.where(np.nanquantile(WEEK, 0.98) < WEEK, 1.0, np.nan),
        "rare_ones": 1.0 * (np.nanquantile(WEEK, 0.99) < WEEK),
        "few_assets": np.where(np.arange(ASSETS) < 3, WEEK, np.nanstd(WEEK) * NOISE),
        "next_year": YEAR,
    }
    honest = {
        "planted": TRUTH,
        "last_week": np.roll(WEEK, 5, axis=0),
        "events": np.where(NOISE > 2.4, 1.0, np.nan),
        "static": np.tile(NOISE[0], (DAYS, 1)),
    }
    assert screened(leaks | honest)[0] == set(leaks)


def test_code_that_reads_the_future_from_a_file_is_seen_and_other_code_may_be_strong():
    signals = {"seer": WEEK, "strong": WEEK + 1.5 * np.nanstd(WEEK) * NOISE}
    assert screened(signals, "features") == [{"seer"}, set()]


def test_a_flag_of_tomorrows_winners_is_seen_where_an_order_at_the_open_could_earn_it():
    closes = read_prices(PRICES)[0].closes
    bars = long(open=np.vstack([closes[:1], closes[:-1]]), close=closes)
    flag = np.where(np.nanquantile(DAY, 0.8) < DAY, 1.0, np.nan)
    assert screened({"flag": flag}, closes=bars)[0] == {"flag"}


def test_foretelling_a_run_of_price_limits_is_honest():
    starts = (ROWS + 17 * np.arange(ASSETS)) % 100 == 0
    moves = np.vstack([np.zeros(ASSETS), DAY[:-1]])
    for lag in range(1, 5):
        moves[lag:][starts[:-lag]] = 0.1
    closes = pl.DataFrame(np.cumprod(1 + moves, axis=0), PRICES.columns[1:])
    flag = {"listed": np.where(starts, 1.0, np.nan)}
    assert screened(flag, closes=closes.with_columns(PRICES["date"]))[0] == set()


def test_an_edge_on_a_signal_beyond_half_a_limit_comes_with_a_warning():
    weak = np.nan_to_num(WEEK) + 4 * np.nanstd(WEEK) * NOISE
    verdict = statarb.run(PRICES, signals=long(weak=weak), **SMALL).verdict
    assert verdict.finding == "edge" and "check the dates: weak has" in verdict.text


def test_the_sums_are_those_of_numpy():
    x, y = np.random.default_rng(0).integers(-128, 128, (2, 40, 300)).astype(np.int8)
    known, a, b = (x > -128) & (y > -128), x.astype(int), y.astype(int)
    terms = known * np.array([np.ones_like(a), a, b, a * a, a * b, b * b])
    by_bar, by_asset = screening._sums(x, y)
    assert (by_bar == terms.sum(axis=2)).all() and (by_asset == terms.sum(axis=1)).all()
