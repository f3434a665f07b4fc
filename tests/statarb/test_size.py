"""The learned rule at its own size: impact, the aim for risk, attribution, and the real book."""

import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_allclose
from scipy.linalg import solve_discrete_are

import relval
from relval import statarb
from relval.data import read_prices
from relval.errors import DataWarning, SettingsError
from relval.simulation import stocks
from relval.statarb.rules.planning import trading_rates
from relval.statarb.settings import RunSettings
from relval.statarb.study import STUDY

pytestmark = pytest.mark.filterwarnings("ignore::relval.errors.DataWarning")

HEADLINE = "ridge/learned"
BARS = stocks.prices(days=700, assets=24, groups=3, ohlcv=True, value_traded=2e7)
DATES = BARS["date"].unique(maintain_order=True)
SECTORS = {asset: asset[:2] for asset in BARS["asset"].unique()}
SMALL = {"window": 200, "jobs": 1, "models": HEADLINE}


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    out = tmp_path_factory.mktemp("size") / "run"
    statarb.run(BARS, sectors=SECTORS, capital=2e6, out=out, end=DATES[-4], **SMALL)
    return relval.load(out)


def test_the_rate_of_trading_solves_the_riccati_equation_of_its_quadratic_cost():
    one, horizons = np.ones(1), np.array([0.5, 4, 16])
    [rate], mix = trading_rates(0.3 * one, 0.5 * one, 2 * one, 0.05 * one, horizons)
    trade = 0.05 * rate**0.5
    quadratic = (0.3 + 1.5 * 0.5 * trade**0.5) / trade
    [[value]] = solve_discrete_are([[1]], [[1]], [[2]], [[quadratic]])
    assert rate == pytest.approx(value / (quadratic + value), rel=0.01)
    assert np.exp(np.log(horizons) @ mix[:, 0]) == pytest.approx(np.log(0.5) / np.log(1 - rate))


def test_it_takes_the_risk_asked_for_and_says_when_caps_or_costs_forbid(run):
    assert run.models[HEADLINE]["annual_volatility"] == pytest.approx(0.05, rel=0.15)
    assert not any("--risk" in note for note in run.notes)
    capped = statarb.run(BARS, leverage=0.2, capital=2e6, **SMALL)
    assert any("--risk asks for 5.0%" in note and "--leverage" in note for note in capped.notes)
    dear = statarb.run(BARS, fee_bps=300, **SMALL)
    assert any("paid for its costs" in note for note in dear.notes)


def test_a_larger_account_trades_more_slowly_and_within_the_cap(run):
    large, small = statarb.run(BARS, capital=5e8, **SMALL).models[HEADLINE], run.models[HEADLINE]
    held_for = [each["gross_exposure"] / each["turnover"] for each in (large, small)]
    assert held_for[0] > 2 * held_for[1] and large["net"] > 0


def test_every_split_of_the_profit_sums_to_it_and_the_sectors_are_those_of_the_trades(run):
    sums = dict(run.attribution.group_by("by").agg(pl.sum("profit")).rows())
    assert sums == pytest.approx(
        dict.fromkeys(("signal", "side", "sector", "size", "factor"), run.models[HEADLINE]["net"])
    )
    parts = dict(run.attribution["part", "profit"].rows())
    trades = run.trades.filter(model=HEADLINE)
    assert parts["G1"] == pytest.approx(
        trades.filter(pl.col("asset").str.starts_with("G1"))["gross"].sum()
    )
    assert parts["long"] == pytest.approx(trades.filter(pl.col("shares") > 0)["gross"].sum())
    assert parts["residuals"] > 0 and run.delays["delay"].to_list() == [0, 1, 2, 5, 20]


def test_sector_neutral_leaves_no_net_exposure_to_any(run):
    def largest(result):
        [view] = [each for each in result.views if each.title == "Exposure by sector"]
        return view.frame["absolute_net_exposure"].max()

    loose, neutral = (
        statarb.run(BARS, sectors=SECTORS, sector_neutral=flag, capital=2e6, **SMALL)
        for flag in (False, True)
    )
    assert largest(neutral) < min(0.003, 0.7 * largest(loose))
    with pytest.raises(SettingsError, match="Add --sectors"):
        statarb.run(BARS, sector_neutral=True, **SMALL)


def test_whole_bars_give_the_same_by_day_as_in_a_block():
    options = RunSettings(**SMALL)
    prices = STUDY.read(BARS, options)[0]
    fitted, state = STUDY.build(HEADLINE, options).fit(prices.past(0, 300), 0), None
    assert {"overnight_2", "volume_5", "shadow_20"} <= set(fitted.rule.names)
    for day in range(300, 330):
        output, state = fitted.step(state, prices.now(day, day + 1))
    block, _ = fitted.step(None, prices.now(300, 330))
    assert output.wanted.any()
    assert_allclose(output.wanted, block.wanted)


def test_from_the_runs_own_book_the_orders_are_the_runs_own(run):
    book = run.positions.filter(model=HEADLINE, date=DATES[-4])
    data = BARS.filter(pl.col("date") <= DATES[-4])
    own, real = run.predict(data), run.predict(data, holdings=book["asset", "shares"])
    assert dict(real["asset", "exact_target"].rows()) == pytest.approx(
        dict(own["asset", "exact_target"].rows())
    )


def test_nearly_the_target_brings_no_order_and_an_empty_book_moves_only_part_of_the_way(run):
    target = run.predict(BARS, capital=5e6)
    nearly = target.select("asset", shares=(0.97 * pl.col("exact_target")).round())
    assert not run.predict(BARS, capital=5e6, holdings=nearly)["order"].abs().sum()
    empty = run.predict(BARS, capital=5e6, holdings=nearly.with_columns(shares=0))
    assert 0 < empty["weight"].abs().sum() < 0.9 * target["weight"].abs().sum()


def test_each_order_has_its_share_of_volume_and_its_cost_and_small_ones_can_be_left_out(run):
    orders, prices = run.predict(BARS), read_prices(BARS)[0]
    columns = np.searchsorted(prices.assets, orders["asset"].to_list())
    usual = np.median((prices.closes * prices.volume)[-60:, columns], axis=0)
    sd = (prices.closes[-60:] / prices.closes[-61:-1])[:, columns].std(axis=0, ddof=1)
    sizes = orders["order_value"].abs().to_numpy()
    assert_allclose(orders["volume_share"], sizes / usual)
    assert_allclose(orders["expected_cost"], sizes * (5e-4 + 0.7 * sd * np.sqrt(sizes / usual)))
    with pytest.warns(DataWarning, match="under --min-order"):
        fewer = run.predict(BARS, min_order=np.median(sizes))
    assert_allclose(fewer["order"], np.where(sizes < np.median(sizes), 0, orders["order"]))
    with pytest.warns(DataWarning, match="the book is not hedged"):
        run.predict(BARS, min_order=0.999 * sizes.max())
    with pytest.warns(DataWarning, match="had opens, highs, lows"):
        run.predict(BARS["date", "asset", "close", "volume"])
