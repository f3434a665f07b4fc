"""``--features``: the shapes that a user's function may return, and its test for leaks."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from statarb.planted import PRICES, SMALL

import relval
from relval import statarb
from relval.data import read_prices
from relval.errors import LeakError, ModelError, SettingsError
from relval.statarb.user_signals import user_features
from relval.statarb.user_signals.user_features import UserFeatures

pytestmark = pytest.mark.filterwarnings("ignore::relval.errors.DataWarning")


FEATURES = """
def weekly(bars):
    return bars.groupby("asset")["close"].pct_change(5)

def table(bars):
    wide = bars.pivot(index="date", columns="asset", values="close")
    return wide.pct_change(5).stack().to_frame("weekly").iloc[::-1]

def wide(bars):
    return bars.pivot(index="date", columns="asset", values="close").pct_change(5)

def awkward(bars):
    rose = weekly(bars) > 0
    return bars.assign(rose=rose.groupby(bars["asset"]).shift(), ratio=1 / rose).set_index("date")

def slow(bars):
    return bars.groupby("asset")["close"].pct_change(25)

def peeks(bars):
    return bars.assign(fair=weekly(bars), centred=bars["close"] - bars["close"].mean())
"""


def test_features_are_checked_for_leaks_and_must_be_passed_again(tmp_path):
    (file := tmp_path / "mine.py").write_text(FEATURES)
    prices = PRICES[:300, :9]
    with pytest.raises(LeakError, match=r"later bars: centred\."):
        statarb.run(prices, features=f"{file}:peeks", **SMALL)
    with pytest.raises(SettingsError, match=r"takes FILE\.py:NAME"):
        statarb.run(prices, features=file, **SMALL)
    result = statarb.run(prices, features=f"{file}:weekly", out=tmp_path / "run", **SMALL)
    assert "weekly" in result.attribution["part"]
    for passed in (None, f"{file}:table"):
        with pytest.raises(ModelError, match="features"):
            relval.load(tmp_path / "run", features=passed)
    relval.load(tmp_path / "run", features=f"{file}:weekly").predict(PRICES[250:305, :9])


def test_features_may_come_by_row_by_key_or_from_polars(tmp_path):
    (tmp_path / "a.py").write_text(FEATURES)
    (tmp_path / "b.py").write_text(
        "import polars as pl\n"
        "def weekly(bars):\n"
        "    return bars.with_columns(weekly=pl.col('close').pct_change(5).over('asset'))\n"
    )
    prices = read_prices(PRICES.head(20))[0]
    expected = prices.closes[5:] / prices.closes[:-5] - 1
    for spec in ("a.py:weekly", "a.py:table", "a.py:wide", "b.py:weekly"):
        table = UserFeatures.load(tmp_path / spec).signals(prices, 1e9)
        assert_allclose(table.held(*table.columns).values[5:], expected)
    table = UserFeatures.load(tmp_path / "a.py:awkward").signals(prices, 0)
    assert_array_equal(table.held("rose").values[6:], expected[:-1] > 0)
    assert_array_equal(table.held("ratio").values[5:], np.where(expected > 0, 1, np.nan))


def test_a_feature_with_a_long_window_is_checked_on_enough_bars(tmp_path, monkeypatch):
    monkeypatch.setattr(user_features, "_CHECKED_ROWS", 0)
    monkeypatch.setattr(user_features, "_CHECKED_BARS", 20)
    (tmp_path / "a.py").write_text(FEATURES)
    [note] = UserFeatures.load(tmp_path / "a.py:slow").check(read_prices(PRICES[:70, :5])[0])
    assert "passed the leak finder" in note
