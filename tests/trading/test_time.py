"""At any bar length, later rows change nothing earlier, and ``predict`` equals a longer run."""

import functools

import numpy as np
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from polars.testing import assert_frame_equal

import relval
from relval import pairs, statarb
from relval.errors import DataError
from relval.simulation import stocks

pytestmark = pytest.mark.filterwarnings("ignore::relval.errors.DataWarning")

COMMON = {"window": 170, "refit": 90, "jobs": 1, "participation": 0.002, "fill": "open"}
QUICK = {
    pairs: COMMON | {"models": "zscore,ar1", "entry": 1, "select": "correlation"},
    statarb: COMMON | {"models": "ridge/learned"},
}
both = pytest.mark.parametrize("study", QUICK, ids=["pairs", "statarb"])


@functools.cache
def market(bar):
    changes = {"5min": 1.0, "1h": 1.0, "1d": 0.1, "1w": 0.02}[bar]
    return stocks.prices(
        days=420,
        assets=12,
        groups=2,
        bar=bar,
        gaps=0.2,
        seed=5,
        membership=changes,
        delistings=changes / 2,
    )


@functools.cache
def whole(study, bar):
    return study.run(market(bar), **QUICK[study])


@both
@settings(max_examples=16)
@given(
    bar=st.sampled_from(["5min", "1h", "1d", "1w"]),
    row=st.integers(300, 418),
    change=st.sampled_from(["cut", "prices", "volume", "member"]),
)
def test_later_prices_volumes_and_membership_change_no_earlier_position(study, bar, row, change):
    bars, rng = market(bar), np.random.default_rng(row)
    last = bars["date"].unique().sort()[row]
    later, jolt = pl.col("date") > last, pl.Series(rng.uniform(0.8, 1.25, bars.height))
    other = {
        "cut": bars.filter(~later),
        "prices": bars.with_columns(
            pl.col("open", "high", "low", "close") * pl.when(later).then(jolt).otherwise(1)
        ),
        "volume": bars.with_columns(pl.col("volume") * pl.when(later).then(jolt**9).otherwise(1)),
        "member": bars.with_columns(member=pl.when(later).then(jolt > 0.85).otherwise("member")),
    }[change]
    expected = whole(study, bar).positions.filter(~later)
    assert expected.height
    assert_frame_equal(study.run(other, **QUICK[study]).positions.filter(~later), expected)


def check_predict(study, bars, folder, rows, **changes):
    """Each target that `predict` gives, from a short file, is what a longer run wanted."""
    times, options = bars["date"].unique().sort(), QUICK[study] | {"refit": "never"} | changes
    study.run(bars.filter(pl.col("date") <= times[340]), out=folder / "saved", **options)
    wanted = 0
    for row in rows:
        known = bars.filter(pl.col("date") <= times[row])
        longer = study.run(known, out=folder / str(row), **options)
        sheet = relval.load(folder / "saved").predict(known.filter(pl.col("date") >= times[335]))
        assert_frame_equal(
            sheet.drop("verdict"), relval.load(folder / str(row)).predict(known).drop("verdict")
        )
        wanted += sheet.height and longer.positions.height
    assert wanted
    return sheet


@both
def test_predict_equals_a_longer_run_on_hourly_bars_in_a_zone(study, tmp_path):
    bars = market("1h").with_columns(pl.col("date").dt.replace_time_zone("Asia/Tokyo"))
    sheet = check_predict(study, bars, tmp_path, (341, 360, 400))
    assert sheet["date"].dtype.time_zone == "Asia/Tokyo"


@both
def test_predict_equals_a_longer_run_across_a_change_of_membership(study, tmp_path):
    bars = stocks.prices(days=420, assets=12, groups=2, seed=5, ohlcv=True)
    times = bars["date"].unique().sort()
    held = study.run(bars, **QUICK[study] | {"refit": "never"}).positions
    date, leaver = held.filter(pl.col("date") > times[345])["date", "asset"].row(0)
    spells = (
        bars.select("asset")
        .unique()
        .with_columns(start=times[0], end=pl.when(asset=leaver).then(date))
    )
    spells.write_csv(tmp_path / "members.csv")
    row = times.index_of(date)
    sheet = check_predict(
        study, bars, tmp_path, (row, row + 1, row + 20), universe=tmp_path / "members.csv"
    )
    assert leaver not in sheet["asset"]


def test_a_universe_that_was_given_in_python_is_asked_for_again(tmp_path):
    bars = stocks.prices(days=420, assets=6)
    members = bars.columns[1:]
    pairs.run(bars.head(410), window=170, universe=members, out=tmp_path / "run")
    with pytest.raises(DataError, match="Give universe again"):
        relval.load(tmp_path / "run").predict(bars)
    assert relval.load(tmp_path / "run").predict(bars, universe=members).width


def test_the_live_leg_of_a_halted_pair_is_ordered_out(tmp_path):
    closes = stocks.prices(days=420, assets=2)
    a, b = closes.columns[1:]
    options = {"window": 170, "refit": "never", "entry": 1, "models": "zscore"}
    result = pairs.run(closes, **options)
    opened = result.trades.filter(pl.col("days") > 8)["opened"][-1]
    row = closes["date"].index_of(opened)
    held = dict(result.positions.filter(date=opened)["asset", "shares"].rows())
    halted = closes.with_columns(pl.when(pl.col("date") <= opened).then(b))
    pairs.run(closes.head(row + 1), out=tmp_path / "run", **options)
    for bars, order in ((2, 0), (5, -held[a])):
        sheet = relval.load(tmp_path / "run").predict(halted.head(row + 1 + bars), holdings=held)
        assert dict(sheet["asset", "order"].rows()) == pytest.approx({a: order, b: 0})
