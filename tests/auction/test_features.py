"""The features: against a plain reference, free of the write-up's faults, and a user's own."""

import numpy as np
import polars as pl
import pytest
from auction.plain import Plain
from hypothesis import given
from hypothesis import strategies as st
from polars.testing import assert_frame_equal

import relval
from relval import auction
from relval.errors import DataError, DataWarning, LeakError, ModelError, SettingsError

KEYS = ["date_id", "seconds_in_bucket", "stock_id"]


def assert_plain(rows, weights, count):
    """float32 holds 6e-8 of a value. The small absolute term is for differences of equal prices."""
    ours = auction.features(rows, weights=weights, jobs=1)
    plain = Plain(rows, dict(weights.iter_rows()))
    blank = ours.filter(pl.col("mid_price").is_null()).head(10)
    sample = pl.concat([ours.sample(count, seed=0), blank])
    expected = pl.DataFrame(
        [plain.features(*key) for key in sample[KEYS].rows()],
        strict=False,
        infer_schema_length=None,
    )
    assert set(expected.columns) == set(ours.columns) - set(KEYS)
    for name in expected.columns:
        theirs = expected[name].cast(float).to_numpy()
        np.testing.assert_allclose(sample[name], theirs, rtol=1e-6, atol=1e-11, err_msg=name)
        assert np.isfinite(theirs).any(), name


def test_features_equal_a_plain_reference(rough, weights):
    assert_plain(rough.filter(pl.col("date_id") >= 19), weights, 250)


def test_features_equal_a_plain_reference_on_real_rows(reference):
    rows = pl.read_parquet(reference / "auction/whole_days.parquet").filter(pl.col("stock_id") < 40)
    assert_plain(rows, pl.read_csv(reference / "auction/index_weights.csv"), 250)


def test_the_write_ups_faults_are_not_repeated():
    rows = auction.simulate(days=2, assets=3).with_columns(
        ask_price=1.000026, bid_price=0.999812, wap=0.999812, imbalance_size=0.0
    )
    table = auction.features(rows, groups="writeup")
    assert table["ask_price_bid_price_wap_imb2"].is_null().all()  # a tie, and not -1.9e12
    assert table["imbalance_buy_sell_size_ret_1"].is_null().all()
    assert table.filter(seconds_in_bucket=0)["matched_size_shift_1"].is_null().all()
    assert table.filter(date_id=0)["global_median_size"].is_null().all()
    assert not np.isinf(table.to_numpy()).any()


def test_the_columns_that_need_weights_are_left_out_without_them(rows, weights):
    day = rows.filter(date_id=0)
    extra = set(auction.features(day, weights=weights).columns) - set(auction.features(day).columns)
    assert len(extra) == 12
    assert all("weight" in name or name.endswith("_less_index") for name in extra)


def test_order_frame_kind_and_jobs_change_nothing(rough):
    rows = rough.filter(pl.col("date_id") > 19)
    shuffled = rows.sample(fraction=1, shuffle=True, seed=1).to_pandas()
    ours = auction.features(rows, jobs=1)
    assert_frame_equal(ours, auction.features(shuffled, jobs=2), check_exact=True)
    assert set(ours.drop(KEYS).dtypes) == {pl.Float32}


@given(day=st.integers(22, 23), tick=st.integers(0, 53), cut=st.booleans())
def test_no_feature_depends_on_later_ticks_or_on_todays_targets(rough, day, tick, cut):
    rows = rough.filter(pl.col("date_id") >= 22)
    later = pl.col("time_id") > 55 * day + tick
    numbers = pl.col(pl.Float64)
    changed = rows.with_columns(pl.when(later).then(numbers * 1.5).otherwise(numbers))
    changed = changed.with_columns(pl.when(pl.col("date_id") < day).then("target").otherwise(9.0))
    known = rows.filter(~later).height
    ours = auction.features(changed.filter(~later) if cut else changed, jobs=1)
    assert_frame_equal(ours[:known], auction.features(rows, jobs=1)[:known], check_exact=True)


def test_the_leak_finder_agrees(rough):
    def compute(table):
        found = auction.features(table, jobs=1)
        return found.with_columns(
            time_id=55 * pl.col("date_id") + pl.col("seconds_in_bucket") // 10
        )

    rows = rough.filter(pl.col("date_id") >= 22).drop("row_id")
    assert relval.find_leaks(compute, rows, time="time_id", cuts=3).columns == []


def test_a_users_functions_become_groups(rows, own_features):
    table = auction.features(rows.filter(date_id=0), groups="book", features=own_features)
    assert table.columns[-5:] == ["lean", "depth_rank", "last", "calm_2", "calm_4"]
    expected = table.select(pl.col("liquidity_imbalance").diff(2).over("stock_id")).to_series()
    np.testing.assert_allclose(table["lean"], expected, atol=1e-6)


@pytest.mark.parametrize(
    ("body", "error", "words"),
    [
        ("return np.roll(day.wap, -1, axis=0)", LeakError, "later ticks: mine"),
        ("return day.wap - np.nanmean(day.wap, axis=0)", LeakError, "later ticks"),
        ("return day.revealed * day.wap[-1]", LeakError, "later ticks"),
        ("return day.alike(day.wap[::-1])", LeakError, "later ticks"),
        ("return day.earlier('wap', 9) * day.wap[-1]", LeakError, "later ticks"),
        ("return day.earlier('target', 0)", SettingsError, "from 1 to 10 days"),
        ("return day.lag(day.wap, -1)", SettingsError, "would read the future"),
        (
            "return np.random.default_rng().random(day.wap.shape)",
            ModelError,
            "one call to the next",
        ),
        ("return day.target", ModelError, "it gave NoneType"),
        ("return day.wap[:7]", ModelError, r"broadcast to \(ticks, stocks\)"),
        ("return day.wapp", ModelError, "line 3.*Did you mean 'wap'"),
        ("day.wap[0] = 1", ModelError, "read-only"),
        ("return {'volume': day.wap}", ModelError, "already a column named 'volume'"),
        ("return {f'on_{day.date_id}': day.wap}", ModelError, "same columns"),
    ],
)
def test_a_bad_feature_is_refused(rows, tmp_path, body, error, words):
    (tmp_path / "f.py").write_text(f"import numpy as np\ndef mine(day):\n    {body}\n")
    with pytest.raises(error, match=words):
        auction.features(rows.filter(pl.col("date_id") < 2), features=tmp_path / "f.py", jobs=1)


def test_bad_input_names_the_fault(rows):
    day = rows.filter(date_id=0)
    with pytest.raises(SettingsError, match="Did you mean 'lags'"):
        auction.features(day, groups="lag")
    with pytest.raises(DataError, match="seconds_in_bucket is 5, but"):
        auction.features(day.with_columns(pl.col("seconds_in_bucket") + 5))
    with pytest.raises(DataError, match="stock 1 has the weight -1"):
        auction.features(day, weights=pl.DataFrame({"stock_id": [0, 1], "weight": [2, -1]}))
    with pytest.raises(DataError, match="names none of the stocks"):
        auction.features(day, weights=pl.DataFrame({"stock_id": [99], "weight": [1]}))
    with pytest.warns(DataWarning, match="not in the index: 11"):
        auction.features(day, weights=pl.DataFrame({"stock_id": range(11), "weight": 1 / 11}))


def test_a_users_feature_reads_earlier_days_by_date_and_stock(rough, tmp_path):
    (tmp_path / "f.py").write_text(
        "def before(day): return day.earlier('target', 2)\n"
        "def calm(day): return day.usual(lambda then: abs(then.target), 3)\n"
    )
    table = auction.features(rough, groups="clock", features=tmp_path / "f.py", jobs=1)
    for ago in (1, 2, 3):
        then = rough.select(pl.col("date_id") + ago, *KEYS[1:], pl.col("target").alias(str(ago)))
        table = table.join(then, on=KEYS, how="left")
    np.testing.assert_allclose(table["before"], table["2"], rtol=1e-6)
    calm = table.select(pl.mean_horizontal(pl.col("1", "2", "3").abs())).to_series()
    np.testing.assert_allclose(table["calm"], calm, rtol=1e-6)
