"""The whole study: it can't see the future, finds what is planted, and invents nothing."""

from dataclasses import replace

import numpy as np
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from polars.testing import assert_frame_equal

from relval import pairs
from relval.data import read_prices
from relval.pairs.models import model
from relval.pairs.settings import RunSettings
from relval.simulation import stocks
from relval.trading import TradingTerms, settle_models
from relval.walkforward import advance

PRICES = stocks.prices(days=520, assets=16, groups=2, gaps=0.3, seed=3)
QUICK = {"window": 200, "jobs": 1}
modes = st.fixed_dictionaries(
    {
        "select": st.sampled_from(["cointegration", "distance", "correlation"]),
        "hedge": st.sampled_from(["frozen", "rolling", "kalman"]),
        "group": st.sampled_from(["tree", "residual-tree", "none"]),
        "expanding": st.booleans(),
        "tune": st.sampled_from([(), (), "entry=1,2"]),
    }
)


def decided(prices, date, **changes):
    result = pairs.run(prices, **QUICK, **changes)
    assert result.positions.height
    return (
        result.positions.filter(pl.col("date") <= date),
        result.forecasts.filter(pl.col("date") <= date).drop("actual"),
        result.selections.filter(pl.col("cutoff") < date),
    )


def check_blind(row, **changes):
    date, rng = PRICES["date"][row], np.random.default_rng(row)
    altered = read_prices(PRICES)[0].disturbed(row + 1, rng).frame()
    whole = decided(PRICES, date, **changes)
    for other in (altered, PRICES.head(row + 1)):
        for ours, theirs in zip(whole, decided(other, date, **changes), strict=True):
            assert_frame_equal(ours, theirs, check_exact=True)


@settings(max_examples=12)
@given(st.integers(330, 510), modes)
def test_later_prices_change_nothing_earlier(row, mode):
    check_blind(row, entry=1, **mode)


@pytest.mark.parametrize(
    ("legs", "hedge"), list(enumerate(["frozen", "kalman", "rolling", "frozen"], 2))
)
def test_no_model_sees_later_prices_with_any_number_of_legs(legs, hedge):
    check_blind(470, models="all", legs=legs, hedge=hedge, max_pairs=6)


def test_a_leaky_model_fails_that_property(monkeypatch):
    honest = model.PairsFit.step

    def scaled_by_its_own_block(self, state, now):
        return honest(self, state, replace(now, closes=now.closes * np.nanmean(now.closes) / 100))

    monkeypatch.setattr(model.PairsFit, "step", scaled_by_its_own_block)
    with pytest.raises(AssertionError, match="are different"):
        check_blind(420, entry=1)


@pytest.mark.parametrize(
    ("name", "hedge", "legs"),
    [("ridge", "frozen", 2), ("ridge", "rolling", 3), ("ou", "kalman", 4), ("copula", "kalman", 2)],
)
def test_a_block_equals_its_days_one_by_one(name, hedge, legs, monkeypatch):
    prices = read_prices(PRICES)[0]
    fitted = model.PairsModel(RunSettings(hedge=hedge, entry=1, legs=legs), name).fit(
        prices.past(0, 300), 0
    )
    block, _ = advance(fitted, None, prices, 300, 520)
    monkeypatch.setattr(model.PairsFit, "takes_blocks", False)
    days, _ = advance(fitted, None, prices, 300, 520)
    together, apart = (
        settle_models(prices, 300, {"": each}, TradingTerms(), 1e6)[""].held
        for each in (block, days)
    )
    assert together.any() and len(days) == 220
    np.testing.assert_allclose(together, apart, rtol=1e-12)


def test_the_result_is_the_same_for_any_jobs():
    one, two = (pairs.run(PRICES, window=200, jobs=jobs) for jobs in (1, 2))
    assert one.summary() == two.summary() and one.positions.equals(two.positions)


def test_planted_pairs_are_found_and_earn():
    result = pairs.run(stocks.prices(seed=1), models="all")
    chosen = result.selections.unique(["a", "b"]).rows(named=True)
    assert sum(row["a"][:-1] == row["b"][:-1] and "P" in row["a"] for row in chosen) == 10
    assert result.verdict.finding == "edge"
    assert all(measures["sharpe"] > 1 for measures in result.models.values())


def test_no_edge_is_seldom_called_one():
    """With no costs, so that costs can't hide a false edge."""
    free = {"models": "zscore", "fee_bps": 0, "borrow_rate": 0, "select": "correlation", **QUICK}
    markets = (stocks.prices(seed=seed, days=700, assets=12, no_edge=True) for seed in range(60))
    assert sum(pairs.run(prices, **free).verdict.finding == "edge" for prices in markets) <= 3


def test_a_forecast_gates_entries_by_their_cost():
    trades = {
        name: m["trades"] for name, m in pairs.run(PRICES, fee_bps=150, **QUICK).models.items()
    }
    assert trades["zscore"] > max(trades["ar1"], trades["ridge"])


def test_a_fold_with_no_pair_stays_in_cash_and_says_so():
    result = pairs.run(PRICES, min_correlation=0.999, **QUICK)
    assert result.positions.is_empty() and "took no risk" in result.verdict.text
    assert any("no pair qualified" in note for note in result.notes)


def test_sectors_borrowing_and_volume_narrow_the_universe(tmp_path):
    assets = PRICES.columns[1:]
    pl.DataFrame({"Symbol": assets, "Sector": [a[:2] for a in assets]}).write_csv(
        tmp_path / "s.csv"
    )
    (tmp_path / "b.txt").write_text("\n".join(a for a in assets if a != "G1_P01A"))
    long = PRICES.unpivot(index="date", variable_name="ticker", value_name="close")
    long = long.with_columns(volume=pl.when(pl.col("ticker") == "G2_P02B").then(5).otherwise(10**6))
    narrow = {
        "sectors": tmp_path / "s.csv",
        "shortable": tmp_path / "b.txt",
        "select": "correlation",
    }
    chosen = pairs.run(long, **narrow, **QUICK).selections
    assert chosen.height and all(a[:2] == b[:2] for a, b in chosen["a", "b"].rows())
    assert not {"G1_P01A", "G2_P02B"} & {*chosen["a"], *chosen["b"]}


def test_a_result_that_rests_on_bad_ticks_says_so():
    class Lucky:
        def fit(self, past, seed):
            return self

        def step(self, state, now):
            return {"G1_P01B": 100.0}, None

    split = PRICES.with_columns(
        pl.col("G1_P01B").forward_fill() * (1 + 9 * (pl.int_range(520) > 515))
    )
    assert "of the result (1 in all)" in pairs.run(split, models=[Lucky], **QUICK).verdict.text


def test_the_us_panel_has_no_edge(reference):
    result = pairs.run(reference / "prices" / "us_close.parquet", start="2017", models="zscore")
    assert result.verdict.finding != "edge" and result.models["zscore"]["trades"] > 100


@pytest.mark.parametrize("legs", [2, 3])
def test_names_change_nothing(legs):
    names = {name: f"S{99 - place}" for place, name in enumerate(PRICES.columns[1:])}
    ours, theirs = (
        pairs.run(each, legs=legs, models="all", **QUICK) for each in (PRICES, PRICES.rename(names))
    )
    renamed = ours.selections.with_columns(pl.col("assets").list.eval(pl.element().replace(names)))
    assert renamed.height > 10
    assert_frame_equal(renamed.drop("a", "b"), theirs.selections.drop("a", "b"))
    assert_frame_equal(ours.returns, theirs.returns)


def test_sectors_may_be_a_frame():
    names = PRICES.columns[1:]
    sectors = pl.DataFrame({"asset": names, "sector": [name[:2] for name in names]})
    picks = pairs.run(PRICES, models="zscore", sectors=sectors, **QUICK).selections
    assert picks.height and (picks["a"].str.head(2) == picks["b"].str.head(2)).all()


def test_a_verdict_claims_no_capital_that_the_trades_did_not_grow_with():
    large = {"models": "zscore", "capital": 1e9, **QUICK}
    assert "still at most 100,000" in pairs.run(PRICES, **large).verdict.text
    assert "--gross" not in pairs.run(PRICES, gross=1e8, **large).verdict.text
