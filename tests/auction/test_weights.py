"""The index weights, and the index-neutral step."""

import numpy as np
import polars as pl
import pytest

from relval import auction
from relval.auction.day import ByStock
from relval.auction.index import neutralised
from relval.errors import DataError


@pytest.mark.parametrize("method", ["null", "regression"])
def test_planted_weights_are_recovered(method):
    rows = auction.simulate(days=12, assets=30, truth=True)
    truth = rows.select("stock_id", "weight").unique().sort("stock_id")
    found = auction.weights(rows, method=method)
    assert found["stock_id"].equals(truth["stock_id"])
    np.testing.assert_allclose(found["weight"], truth["weight"], atol=1e-6)


def test_the_standard_errors_are_the_size_of_the_errors():
    rows = auction.simulate(days=12, assets=30, truth=True)
    noise = np.random.default_rng(0).normal(0, 0.03, rows.height)
    fit = auction.fit_weights(rows.with_columns(pl.col("target") + noise))
    truth = rows.select("stock_id", "weight").unique().sort("stock_id")["weight"].to_numpy()
    assert 0.6 < ((fit.weights.values - truth) / fit.standard_error).std() < 1.5


def test_part_of_the_index_or_too_few_ticks_give_no_weights(rows):
    with pytest.raises(DataError, match=r"can't be identified.*only a part"):
        auction.weights(rows.filter(pl.col("stock_id") < 6))
    with pytest.raises(DataError, match=r"stocks need more than \d+ ticks.*there are 8"):
        auction.weights(rows.filter(pl.col("time_id") < 8))
    with pytest.raises(DataError, match="no targets"):
        auction.weights(rows.drop("target"))


def test_the_competitions_weights(reference):
    found = auction.weights(reference / "auction/whole_days.parquet")
    published = pl.read_csv(reference / "auction/index_weights.csv")
    assert (found["weight"].round(3) == published["weight"]).sum() == 200
    with pytest.raises(DataError, match="can't be identified"):
        auction.weights(reference / "auction/stock_histories.parquet")


def test_only_a_tick_with_the_whole_index_is_made_neutral():
    weights = ByStock(np.arange(3), np.array([0.5, 0.45, 0.05]))
    forecasts = np.array([[1, 3, 5], [1, 3, np.nan], [1, np.nan, 5]])
    means = [[0.5 + 1.35 + 0.25], [1.85 / 0.95], [0]]
    np.testing.assert_allclose(neutralised(forecasts, np.arange(3), weights), forecasts - means)
