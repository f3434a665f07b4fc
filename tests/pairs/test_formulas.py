"""The scan, the hedges, the forecasts and the rule, against other libraries and plain loops."""

import warnings

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from statsmodels.stats.multitest import multipletests
from statsmodels.tsa.adfvalues import mackinnonp
from statsmodels.tsa.stattools import coint

from relval import pairs
from relval.errors import DataError, DataWarning
from relval.pairs.commands.replicate import chapter_pair
from relval.pairs.models.forecasters import fit_ridge
from relval.pairs.models.hedges import Hedge
from relval.pairs.selection.cointegration import p_values
from relval.pairs.settings import HedgeSettings
from relval.simulation import stocks

CLOSES = chapter_pair()["A", "B"].to_numpy(order="c")[:300]


@given(st.integers(0, 1000), st.integers(30, 400), st.none() | st.integers(0, 6))
def test_the_scan_equals_statsmodels(seed, days, lags):
    prices = stocks.prices(seed=seed, days=days, assets=3, groups=1)
    prices[7, 1] = None
    with warnings.catch_warnings(action="ignore", category=DataWarning):
        found = pairs.scan(prices, lags=lags)
    filled = prices.fill_null(strategy="forward")
    for row in found.iter_rows(named=True):
        a, b = filled[row["a"]].to_numpy(), filled[row["b"]].to_numpy()
        statistic, p_value, _ = coint(a, b, maxlag=lags, autolag="aic" if lags is None else None)
        assert (row["statistic"], row["p_value"]) == pytest.approx((statistic, p_value), abs=1e-7)
        line = np.polyfit(b, a, 1)
        spread = a - np.polyval(line, b)
        phi = np.polyfit(spread[:-1], spread[1:], 1)[0]
        assert row["hedge"] == pytest.approx(line[0])
        assert not 0 < phi < 1 or row["half_life"] == pytest.approx(-np.log(2) / np.log(phi))
    np.testing.assert_allclose(
        found["q_value"], multipletests(found["p_value"], method="fdr_bh")[1]
    )


def test_p_values_over_the_whole_table():
    statistics = np.linspace(-20, 2, 111)
    np.testing.assert_allclose(
        p_values(statistics), [mackinnonp(s, N=2) for s in statistics], atol=1e-12
    )


def test_degenerate_pairs_are_left_out_with_the_reason():
    prices = chapter_pair().with_columns(C="B", D=2 * pl.col("B") + 5, E=7.0)
    with pytest.warns(DataWarning) as caught:
        found = pairs.scan(prices)
    assert sorted(found["a", "b"].rows()) == [("A", "B"), ("A", "C"), ("A", "D")]
    assert "constant: E" in str(caught[0].message) and "3 pairs as degenerate" in str(
        caught[1].message
    )
    with pytest.raises(DataError, match="no spread"):
        pairs.backtest(prices, pair=("B", "D"))


@pytest.mark.parametrize("command", [pairs.scan, pairs.forecast, pairs.backtest])
def test_too_few_rows_are_refused_with_the_number_needed(command):
    with pytest.raises(DataError, match=r"needs at least \d+ rows"):
        command(chapter_pair().head(12))


def test_the_rolling_hedge_is_a_regression_on_the_days_before():
    path, _ = Hedge.start(CLOSES[:100], HedgeSettings(hedge="rolling", hedge_window=50)).follow(
        CLOSES
    )
    for day in (50, 170, 299):
        a, b = CLOSES[day - 50 : day].T
        line = np.polyfit(b, a, 1)
        z = (CLOSES[day, 0] - np.polyval(line, CLOSES[day, 1])) / (a - np.polyval(line, b)).std(
            ddof=1
        )
        assert path.z[day] == pytest.approx(z)


@pytest.mark.parametrize("legs", [2, 4])
def test_the_kalman_hedge_is_the_textbook_filter(legs):
    closes = stocks.prices(days=300, assets=legs).drop("date").to_numpy()
    start = Hedge.start(closes[:100], HedgeSettings(hedge="kalman"))
    state, covariance, z = start.line[:-1], start.covariance, []
    for a, *b in closes:
        covariance, h = covariance + np.diag(start.drift), np.array([1, *b])
        variance = h @ covariance @ h + start.noise
        gain = covariance @ h / variance
        z.append((a - h @ state) / variance**0.5)
        state, covariance = (
            state + gain * (a - h @ state),
            covariance - np.outer(gain, h @ covariance),
        )
    np.testing.assert_allclose(start.follow(closes)[0].z, z, atol=1e-8)


def test_ridge_equals_scikit_learns():
    from sklearn.linear_model import Ridge
    from sklearn.pipeline import make_pipeline
    from sklearn.preprocessing import StandardScaler

    x = np.random.default_rng(0).normal(3, [1, 5, 0.1], (50, 3))
    y = x @ [1, -2, 3] + np.sin(x[:, 0])
    theirs = make_pipeline(StandardScaler(), Ridge(10)).fit(x, y).predict(x)
    np.testing.assert_allclose(fit_ridge(x, y, (10.0,))[0].predict(x), theirs)


def plain_trades(z, first, entry, stop, max_days):
    """The rows on which each trade fills in and out."""
    trades, day, last = [], first, len(z) - 1
    while day <= last - 2:
        if not entry <= abs(z[day]) < stop:
            day += 1
            continue
        side, opened = -np.sign(z[day]), day + 1
        day = opened
        while -stop < side * z[day] < 0 and day + 1 - opened < max_days and day < last - 1:
            day += 1
        trades.append((opened, day := day + 1))
    return trades


@given(st.integers(0, 1000), st.floats(0.5, 2.5), st.integers(1, 30))
def test_the_rule_and_the_grid_equal_a_plain_loop(seed, entry, max_days):
    prices = stocks.prices(seed=seed, days=300, assets=2).with_columns(date=pl.int_range(300))
    a, b = prices.drop("date").to_numpy().T
    spread = a - np.polyval(np.polyfit(b[:100], a[:100], 1), b)
    settings = {"train": 100, "stop": 3, "max_days": max_days}
    result = pairs.backtest(prices, entry=entry, **settings)
    z = spread / spread[:100].std(ddof=1)
    assert result.trades["opened", "closed"].rows() == plain_trades(z, 99, entry, 3, max_days)
    grid = pairs.backtest_grid(prices, entry=[0.4, entry], fee_bps=[0, 5], **settings)
    assert grid["net"][-1] == pytest.approx(result.models["zscore"]["net"], abs=1e-6)
