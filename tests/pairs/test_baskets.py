"""Johansen's test against statsmodels and its definition, and the search for baskets."""

import math

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from polars.testing import assert_frame_equal
from scipy.linalg import eigh
from statsmodels.tsa.vector_ar.vecm import coint_johansen

from relval import pairs
from relval.errors import DataError, DataWarning
from relval.pairs.selection.johansen import Johansen
from relval.simulation import stocks

PLANTED = stocks.prices(days=1500, assets=24, groups=2, pairs=0, baskets=2)
TRUTH = [[f"G{i}_K0{i}{leg}" for leg in "ABC"] for i in (1, 2)]


@pytest.mark.filterwarnings("ignore::numpy.exceptions.ComplexWarning")  # statsmodels' own
@given(st.integers(0, 1000), st.integers(60, 600), st.integers(2, 5), st.integers(1, 4))
def test_the_scan_equals_statsmodels(seed, days, size, lags):
    prices = stocks.prices(seed=seed, days=days, assets=5, groups=1)
    found = pairs.baskets(prices, size=size, lags=lags)
    assert found.height == math.comb(5, size) and found["trace"].is_sorted(descending=True)
    for row in found.iter_rows(named=True):
        theirs = coint_johansen(prices[row["assets"]].to_numpy(), 0, lags)
        statistics = (theirs.trace_stat[0], theirs.max_eig_stat[0])
        assert (row["trace"], row["max_eigen"]) == pytest.approx(statistics, abs=1e-7)
        assert row["weights"] == pytest.approx(theirs.evec[:, 0] / theirs.evec[0, 0], rel=1e-7)


def test_at_no_lags_it_equals_the_definition():
    """statsmodels is no oracle here: it takes the levels from the row after."""
    row = pairs.baskets(PLANTED, lags=0).row(0, named=True)
    closes = PLANTED[row["assets"]].to_numpy()
    moments = np.cov(np.diff(closes, axis=0), closes[:-1], rowvar=False)
    s00, s01, s11 = moments[:3, :3], moments[:3, 3:], moments[3:, 3:]
    values, vectors = eigh(s01.T @ np.linalg.solve(s00, s01), s11)
    assert row["trace"] == pytest.approx(-1499 * np.log(1 - values).sum(), abs=1e-7)
    assert row["weights"] == pytest.approx(vectors[:, -1] / vectors[0, -1], rel=1e-7)
    spread = closes @ row["weights"]
    assert 0.5 ** (1 / row["half_life"]) == pytest.approx(np.polyfit(spread[:-1], spread[1:], 1)[0])


@pytest.mark.parametrize("size", [2, 3, 4, 5])
def test_p_values_are_uniform_on_random_walks(size):
    """Of 2,000 independent sets, so the SD of a share near 5% is 0.5%."""
    rng, sets = np.random.default_rng(size), np.arange(40 * size).reshape(-1, size)
    panels = (Johansen.of(rng.normal(size=(300, sets.size)).cumsum(axis=0)) for _ in range(50))
    p = np.concatenate([each.p_values(each.test(sets).trace, size) for each in panels])
    assert 0.03 < (p < 0.05).mean() < 0.065 and 0.45 < (p < 0.5).mean() < 0.54


def test_planted_baskets_are_found_where_no_pair_is():
    best = pairs.baskets(PLANTED).head(2)
    assert sorted(best["assets"].to_list()) == TRUTH
    assert best["by_chance"].max() == 0 and best["q_value"].max() < 1e-4
    assert best["smallest_leg"].min() > 0.1
    for legs in TRUTH:
        assert pairs.scan(PLANTED["date", *legs])["p_value"].min() > 0.05


def test_a_large_search_is_pruned_and_says_how():
    with pytest.warns(DataWarning, match="2,024 sets.*the 7 most correlated"):
        found = pairs.baskets(PLANTED, max_sets=600)
    assert found.height == found["assets"].n_unique() <= 600
    assert sorted(found["assets"].head(2).to_list()) == TRUTH
    with pytest.raises(DataError, match="takes up to 409 assets"):
        pairs.baskets(stocks.prices(days=200, assets=500), lags=20)


def test_collinear_sets_are_left_out_and_named():
    prices = PLANTED["date", *TRUTH[0]].with_columns(SUM=pl.col("G1_K01A") + pl.col("G1_K01B"))
    with pytest.warns(DataWarning, match="1 sets as degenerate.*G1_K01A/G1_K01B/SUM"):
        assert pairs.baskets(prices).height == 3
    with pytest.warns(DataWarning, match="degenerate"):
        assert pairs.baskets(prices, size=4).is_empty()


@pytest.mark.parametrize(("search", "size"), [(pairs.scan, 2), (pairs.baskets, 3)])
def test_sectors_and_a_universe_narrow_a_search(search, size):
    assets = PLANTED.columns[1:]
    with pytest.warns(DataWarning, match=f"not members: {assets[0]}"):
        found = search(PLANTED, sectors={name: name[:2] for name in assets}, universe=assets[1:])
    assert found.height == math.comb(11, size) + math.comb(12, size)
    with pytest.raises(DataError, match="No sector has"):
        search(PLANTED, sectors={name: name for name in assets})


def test_the_command_prints_and_writes_its_lists(cli):
    PLANTED.write_csv("prices.csv")
    assert ", ".join(TRUTH[0]) in cli("pairs", "baskets", "prices.csv", "--out", "found.csv").out
    assert ",".join(TRUTH[0]) in pl.read_csv("found.csv")["assets"].head(2)


@pytest.mark.parametrize("size", [3, 4])
def test_planted_baskets_are_chosen_and_earn(size):
    prices = stocks.prices(assets=24, pairs=0, baskets=4, basket_size=size, half_life=3)
    result = pairs.run(prices, legs=size, max_pairs=6, models="zscore", jobs=1)
    chosen = {tuple(sorted(names)) for names in result.selections["assets"]}
    assert sum(len({name[:-1] for name in names}) == 1 for names in chosen) == 4
    assert result.verdict.finding == "edge"
    assert result.positions.group_by("date").len()["len"].min() == size


@pytest.mark.parametrize("search", [pairs.scan, pairs.baskets])
def test_a_search_takes_no_shut_day_or_carried_close_for_a_price(search):
    prices = stocks.prices(days=300, assets=6, groups=1, pairs=1)
    every_day = prices.upsample("date", every="1d")
    expected, last = search(prices), prices.columns[-1]
    for padded in (every_day, every_day.fill_null(strategy="forward")):
        with pytest.warns(DataWarning, match="market was shut"):
            assert_frame_equal(search(padded), expected)
    ended = prices.with_columns(pl.when(pl.int_range(pl.len()) < 100).then(last).forward_fill())
    with pytest.warns(DataWarning, match=f"count as blank|of the window: {last}"):
        assert_frame_equal(search(ended), search(prices.drop(last)))
