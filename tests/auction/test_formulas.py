"""Kernels, regressions and the simulator, each against something independent."""

import lightgbm
import numpy as np
import pandas as pd
import polars as pl
import pytest
import statsmodels.api as sm
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays

from relval import auction
from relval.auction import kernels
from relval.auction.models import forest
from relval.auction.models.batches import Batch
from relval.auction.models.boosted_linear import beats_zero
from relval.auction.models.linear import MedianRegression, ScaleModel
from relval.errors import StoreError

grids = arrays(
    float,
    array_shapes(min_dims=2, max_dims=2, max_side=7),
    elements=st.one_of(st.integers(-9, 9).map(lambda n: n / 4), st.just(np.nan)),
)


def same(ours, theirs):
    np.testing.assert_allclose(ours, np.asarray(theirs, float), rtol=1e-9, atol=1e-7)


@given(grids, st.integers(1, 8))
def test_kernels_along_time_equal_pandas(values, ticks):
    table = pd.DataFrame(values)
    mean, sd = kernels.window_moments(values, ticks)
    same(mean, table.rolling(ticks).mean())
    same(sd, table.rolling(ticks).std())
    same(kernels.expanding_median(values), table.expanding().median())
    restart = np.arange(len(values)) % ticks == 0
    same(kernels.running_mean(values, restart), table.groupby(restart.cumsum()).expanding().mean())


@given(grids)
def test_kernels_across_stocks_equal_pandas(values):
    table, weights = pd.DataFrame(values), np.arange(values.shape[1], dtype=float)
    same(kernels.ranks(values), (table.rank(axis=1) - 0.5).div(table.count(axis=1), axis=0))
    held = (table.notna() * weights).sum(axis=1)
    same(kernels.weighted_mean(values, weights)[:, 0], (table * weights).sum(axis=1) / held)
    less = table.T - 1
    spread = [table.T.min(), table.T.median(), table.T.max()]
    same(
        kernels.sorted_summary(np.sort(values)),
        [less.count(), less.sum(), (less**2).sum(), *spread],
    )


@given(grids)
def test_kernels_across_columns_equal_pandas_and_a_sort(values):
    table = pd.DataFrame(values)
    shapes = [moment.where(table.std() > 0) for moment in (table.skew(), table.kurt())]
    same(kernels.sample_moments(values), [table.mean(), table.std(), *shapes])
    trio = [values, values[::-1].copy(), values[:, ::-1].copy()]
    low, middle, high = np.sort(trio, axis=0)
    with np.errstate(all="ignore"):
        same(kernels.triplet(*trio), (high - middle) / (middle - low))


def test_narrowing_blanks_what_float32_cannot_hold():
    values, out = np.array([1.5, np.inf, -1e300, 2.0]), np.empty(4, np.float32)
    kernels.store_float32(values, np.arange(4), out)
    same(out, [1.5, np.nan, np.nan, 2])
    kernels.store_float32(values, np.array([2, 3]), out[:2])
    same(out[:2], [np.nan, 2])


@pytest.mark.parametrize(("fewest", "leaves"), [(5, 31), (2, 128), (2, 129), (10_000, 31)])
def test_the_forest_equals_lightgbm_to_the_last_bit(fewest, leaves):
    """Up to 128 leaves are numbered in one byte. With too few rows there are no splits."""
    rng = np.random.default_rng(0)
    x = rng.standard_normal((2, 1500, 5)).round(2).astype(np.float32)
    x[..., :2][rng.random((2, 1500, 2)) < 0.2] = np.nan
    x[1, ::7] = np.nan  # blanks in columns that had none in training
    y = np.nan_to_num(x[0], nan=2).prod(axis=1) + 1
    options = {"verbose": -1, "min_data_in_leaf": fewest, "num_leaves": leaves, "num_threads": 1}
    booster = lightgbm.train(options, lightgbm.Dataset(x[0], y), 20)
    ours = forest.parse(booster.model_to_string())
    for rows in x:
        np.testing.assert_array_equal(ours.predict(rows.T), booster.predict(rows, num_threads=1))
    if fewest == 5:
        with pytest.raises(StoreError, match="damaged"):
            forest.parse(
                booster.model_to_string().replace("max_feature_idx=4", "max_feature_idx=1")
            )


def test_the_line_is_the_median_regression():
    rng = np.random.default_rng(1)
    x = rng.uniform(-1, 1, (2, 4000))
    y = 2 * x[0] - x[1] + rng.standard_t(2, 4000)
    ours = MedianRegression.fit(x, np.zeros(4000, int), y).predict(x / 2, np.zeros(4000, int))
    # Huber's corner and the clipped tails move a slope by less than its standard error, 0.04.
    np.testing.assert_allclose(ours, sm.QuantReg(y, x.T).fit().params @ x / 2, atol=0.03)


def test_a_stock_has_its_own_slope_as_far_as_its_rows_allow():
    rng = np.random.default_rng(2)
    stocks = np.repeat([7, 3, 9], [5000, 5000, 10])
    x = rng.uniform(-1, 1, (1, len(stocks)))
    y = np.select([stocks == 7, stocks == 3], [1, 3], 9) * x[0] + rng.normal(0, 1, len(stocks))
    line = MedianRegression.fit(x, stocks, y, pooling=100)
    slopes = 2 * line.predict(np.full((1, 4), 0.5), np.array([7, 3, 9, 42]))
    np.testing.assert_allclose(slopes, [1, 3, 2, 2], atol=0.25)


def test_the_size_is_a_gamma_regression():
    rng = np.random.default_rng(3)
    tick, x = rng.integers(0, 2, 8000), rng.uniform(-1, 1, 8000)
    y = rng.laplace(size=8000) * np.exp(0.5 * x + 0.7 * tick)
    design = np.c_[tick == 0, tick == 1, x]
    theirs = sm.GLM(np.abs(y), design, sm.families.Gamma(sm.families.links.Log())).fit()
    ours = ScaleModel.fit(np.array([tick, x]), y).predict(np.array([tick, x]))
    np.testing.assert_allclose(ours * np.abs(y).mean(), theirs.fittedvalues, rtol=0.015)


def test_noise_is_seldom_trusted_though_its_rows_overlap():
    rng, stocks = np.random.default_rng(4), np.tile(np.arange(100), 20)

    def trusted(signal):
        forecast, noise = rng.standard_normal((2, 100))[:, stocks]
        return beats_zero([0.1 * forecast], [Batch(None, stocks, signal * forecast + noise)])

    assert sum(trusted(0) for _ in range(300)) <= 6  # 0.6% are expected
    assert all(trusted(1) for _ in range(20))


def test_the_simulator_is_shaped_like_the_competition():
    rows = auction.simulate(days=20, assets=200, truth=True)
    c, target = pl.col, pl.col("target")
    book = (c("bid_size") - c("ask_size")) / (c("bid_size") + c("ask_size"))
    figures = {
        8.7: target.std(),
        5.9: target.abs().mean(),
        0.79: pl.corr(target, target.shift().over("date_id", "stock_id")),
        3.3: (c("ask_price") - c("bid_price")).median() * 1e4,
        27e3: c("bid_size").median(),
        12.5e6: c("matched_size").median(),
        0.17: (c("imbalance_buy_sell_flag") == 0).mean(),
        -0.12: pl.corr(book, target),
    }
    for real, figure in figures.items():
        assert rows.select(figure).item() == pytest.approx(real, rel=0.2)
    assert rows.filter(c("seconds_in_bucket") < 300)["near_price"].is_null().all()
    assert rows.height < 20 * 200 * 55
    assert rows["wap"].has_nulls()
    assert rows["far_price"].max() > 10
    gains = [(rows["target"] - k * rows["best_forecast"]).abs().mean() for k in (0.7, 1, 1.3)]
    assert np.argmin(gains) == 1
    assert rows.head(1000).equals(auction.simulate(days=1, assets=200, truth=True).head(1000))
