"""``statarb run``: no sight of the future, edges only where planted, and the account's limits."""

import json
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from sklearn.linear_model import Ridge

from relval import statarb
from relval.data import read_prices
from relval.errors import DataError, ModelError, SettingsError
from relval.simulation import stocks
from relval.statarb.settings import MODELS, RunSettings
from relval.statarb.study import STUDY
from relval.trading import TradingTerms, settle_models
from relval.walkforward import parallel_map

PRICES = stocks.prices(days=450, assets=12, groups=2, gaps=0.4)
SMALL = {"window": 200, "epochs": 2, "jobs": 1}
LINEAR = [name for name in MODELS if name.startswith(("ridge", "pca"))]


def held(result, until=None):
    rows = result.positions.filter(pl.col("date") <= until) if until else result.positions
    return {(model, date, asset): shares for model, date, asset, shares in rows.iter_rows()}


def weights(result, prices, model):
    """Each holding over equity, at the closes that sized it."""
    closes = prices.fill_null(strategy="forward").with_columns(pl.col("date").shift(-1))
    equity = result.returns.filter(model=model).select("date", pl.col("equity").shift())
    rows = result.positions.filter(model=model).join(equity, on="date")
    rows = rows.join(closes.unpivot(index="date", variable_name="asset"), on=["date", "asset"])
    return rows.select(
        "date", "asset", weight=pl.col("shares") * pl.col("value") / pl.col("equity")
    )


def jolted(prices, first):
    history = read_prices(prices)[0]
    return history.disturbed(first, np.random.default_rng(first)).frame()


@pytest.fixture(scope="module")
def everything():
    return statarb.run(PRICES, models="all", **SMALL)


def test_any_twin_goes_with_any_rule(everything):
    assert len(MODELS) == 20 and everything.headline == "ridge/learned"
    assert all(everything.models[name]["turnover"] > 0 for name in MODELS)
    assert everything.returns["equity"].is_finite().all()


def test_other_prices_after_a_date_change_no_position_up_to_it(everything):
    other = statarb.run(jolted(PRICES, 401), models="all", **SMALL)
    assert held(other, PRICES["date"][400]) == held(everything, PRICES["date"][400])
    assert held(other, PRICES["date"][402]) != held(everything, PRICES["date"][402])


@settings(max_examples=6)
@given(rows=st.integers(265, 449), cut=st.booleans())
def test_nor_does_cutting_or_changing_them_at_any_date(everything, rows, cut):
    other = statarb.run(PRICES.head(rows) if cut else jolted(PRICES, rows), models=LINEAR, **SMALL)
    last = PRICES["date"][rows - 1]
    expected = {key: shares for key, shares in held(everything, last).items() if key[0] in LINEAR}
    assert held(other, last) == pytest.approx(expected, rel=1e-6)


def test_a_stock_that_lists_later_changes_nothing_before(everything):
    late = PRICES.with_columns(A_LATE=pl.when(pl.int_range(450) > 420).then(pl.nth(1) * 2))
    other, last = statarb.run(late, models=LINEAR, **SMALL), PRICES["date"][420]
    expected = {key: shares for key, shares in held(everything, last).items() if key[0] in LINEAR}
    assert held(other, last) == pytest.approx(expected, rel=1e-6)


@pytest.mark.parametrize("name", ["ridge/learned", "pca/ou", "autoencoder/ou", "stacked/level"])
def test_a_block_equals_its_days_and_the_model_agrees_with_the_ledger(name):
    prices = read_prices(PRICES)[0]
    options = RunSettings(
        price_limit=0.02, lot=10, market="cn" if "level" in name else None, **SMALL
    )
    fit, past = STUDY.build(name, options).fit, prices.past(0, 300)
    [fitted], state, days = parallel_map(fit, past, [0], options, description="Fitting"), None, []
    for day in range(300, 400):
        output, state = fitted.step(state, prices.now(day, day + 1))
        days.append(output)
    block, _ = fitted.step(None, prices.now(300, 400))
    steps = {"by day": days, "at once": [block]}
    by_day, at_once = settle_models(prices, 300, steps, TradingTerms.of(options), 1e7).values()
    assert_allclose(by_day.held, at_once.held)
    assert_allclose([output.extra["equity"] for output in days], by_day.equity, rtol=1e-12)
    assert by_day.unfilled["blocked_at_limit"] and by_day.unfilled["blocked_no_price"]


def test_results_are_the_same_on_two_workers(everything):
    models = ["ridge/learned", "autoencoder/trend", "pca/ou"]
    both = statarb.run(PRICES, models=models, **SMALL | {"jobs": 2})
    assert held(both) == {
        key: shares for key, shares in held(everything).items() if key[0] in models
    }


def test_the_planted_reversion_is_found_and_the_headline_leads():
    result = statarb.run(stocks.prices(days=1100, pairs=0), models="ridge/learned", jobs=1)
    lead, baseline = result.models["ridge/learned"], result.models["pca/ou"]
    assert result.verdict.finding == "edge" and lead["sharpe"] > baseline["sharpe"] + 1
    assert abs(lead["market_beta"]) < 0.05 and abs(baseline["market_beta"]) < 0.05
    assert result.forecasts.select(pl.corr("predicted", "actual")).item() > 0.05
    assert (result.forecasts["cutoff"] < result.forecasts["date"]).all()


def test_without_an_edge_no_model_earns_before_costs():
    result = statarb.run(stocks.prices(days=1000, assets=12, no_edge=True), models="all", **SMALL)
    years = result.returns["date"].n_unique() / 252
    assert max(abs(one["gross_sharpe"]) for one in result.models.values()) * years**0.5 < 3
    assert result.verdict.finding != "edge"


def test_no_edge_prices_are_martingales_and_the_default_ones_revert():
    def autocorrelation(**changes):
        prices = stocks.prices(days=3000, assets=60, groups=1, pairs=0, **changes)
        returns = prices.select(pl.exclude("date").pct_change())[1:].to_numpy()
        own = returns - returns.mean(axis=1, keepdims=True)
        return (own[1:] * own[:-1]).mean() / own.var(), np.abs(returns.mean(0)).max()

    assert autocorrelation()[0] < -0.025
    lag, drift = autocorrelation(no_edge=True, nonlinear=2)
    assert abs(lag) < 0.025 and drift < 0.002  # four standard errors


def test_the_cap_and_the_leverage_hold():
    prices = stocks.prices(days=450, assets=12, groups=2)
    result = statarb.run(prices, models=LINEAR[:3], max_weight=0.05, leverage=0.2, **SMALL)
    for name in result.models:
        sizes = weights(result, prices, name).with_columns(pl.col("weight").abs())
        assert sizes["weight"].max() <= 0.05 + 1e-9
        assert sizes.group_by("date").agg(pl.sum("weight"))["weight"].max() == pytest.approx(0.2)


def test_the_chinese_market_is_long_only_in_lots_and_taxed():
    result = statarb.run(PRICES, models=LINEAR[:3], market="cn", fee_bps=0, **SMALL)
    shares, lead = result.positions["shares"], result.models["ridge/learned"]
    assert (shares > 0).all() and (shares % 100 == 0).all()
    assert lead["fees"] / (lead["turnover"] * 1e7 * 191 / 252) == pytest.approx(5e-4, rel=0.25)
    assert lead["net_exposure"] == pytest.approx(1, abs=0.03)
    assert "equal weights in the same stocks" in result.verdict.text
    assert f"Sharpe {lead['excess_sharpe']:.2f}" in result.verdict.text


class Flip:
    """Holds one stock on even days of the fold."""

    def fit(self, past, seed):
        assert len(past.times) == 200
        return self

    def step(self, state, now):
        return {"G1_08": 0.0 if state else 0.25}, not state


class RandomBuys:
    def fit(self, past, seed):
        self.seed = seed

    def step(self, state, now):
        chosen = np.random.default_rng(self.seed).random(len(now.assets)) < 0.5
        return chosen / chosen.sum(), None


def test_nothing_fills_in_a_suspension_or_against_a_recognised_limit():
    prices = stocks.prices(days=330, assets=12, groups=2)
    moves = (
        prices.select(pl.exclude("date").pct_change().fill_null(0) * 5).to_numpy().clip(-0.1, 0.1)
    )
    column = prices.columns.index("G1_08") - 1
    moves[259:270, column] = [0.01, 0.1, 0.01, 0.01, -0.1, *[0.01] * 6]
    closes = 100 * np.cumprod(1 + moves, axis=0)
    closes[266, column] = np.nan
    prices = pl.DataFrame(closes, prices.columns[1:], nan_to_null=True).with_columns(prices["date"])
    result = statarb.run(prices.select("date", pl.exclude("date")), models=[Flip()], **SMALL)
    days = set(result.positions.filter(model="Flip")["date"])
    # It buys for rows 260, 262 and so on, and sells for the rows between.
    assert [row for row in range(259, 270) if prices["date"][row] in days] == [262, 263, 264, 268]
    assert any("price limit of 10% was recognised" in note for note in result.notes)


def test_random_buys_in_a_rising_market_are_no_evidence():
    rising = PRICES.with_columns(pl.exclude("date") * 1.004 ** pl.int_range(450))
    result = statarb.run(rising, models=[RandomBuys()], long_only=True, **SMALL)
    assert result.models["RandomBuys"]["sharpe_low"] > 0
    assert result.verdict.text.startswith("There is no evidence")


def test_a_regressor_takes_the_forecasters_place():
    result = statarb.run(PRICES, models=["ridge/learned", Ridge(1e4)], **SMALL)
    ours, theirs = (
        result.forecasts.filter(model=name)["predicted"] for name in ("ridge/learned", "Ridge")
    )
    assert 0.9 < np.corrcoef(ours, theirs)[0, 1] < 1 - 1e-6


def test_targets_limit_what_is_traded():
    result = statarb.run(PRICES, models="ridge/learned,ridge/level", targets="G1_08,G2_07", **SMALL)
    assert set(result.positions.filter(pl.col("model") != "pca/ou")["asset"]) == {"G1_08", "G2_07"}


def test_tuning_chooses_inside_each_fold():
    prices = stocks.prices(days=450, assets=30)  # enough for a quarter to show the edge
    result = statarb.run(prices, models="ridge/learned", tune="patience=1000,0.1", **SMALL)
    assert result.summary()["tuned"]["ridge/learned"][-1] == "patience=0.1"


def test_row_numbers_duplicates_constants_and_bad_ticks_are_survived():
    odd = PRICES.with_columns(
        date=pl.int_range(450),
        COPY=pl.col("G1_08") * 2,
        FLAT=pl.lit(5.0),
        TICK=pl.col("G2_07") * (1 + 99 * (pl.int_range(450) == 150)),
    )
    result = statarb.run(odd, models=LINEAR, expanding=True, **SMALL)
    assert result.returns["equity"].is_finite().all() and "FLAT" not in result.positions["asset"]
    assert any("left out 1 stocks" in note for note in result.notes)


@pytest.mark.parametrize(
    ("prices", "changes", "error", "message"),
    [
        (PRICES[:, :3], {}, DataError, "at least 3 stocks"),
        (PRICES.head(150), {}, DataError, "Too little history"),
        (PRICES, {"targets": "G1_8"}, SettingsError, "Did you mean 'G1_08'"),
        (PRICES, {"models": "ridge/lerned"}, SettingsError, "Did you mean 'ridge/learned'"),
        (PRICES, {"entry": 0.5}, SettingsError, "--entry must be above"),
        (PRICES, {"tune": "long_only=true,false"}, SettingsError, "can't choose"),
        (PRICES.with_columns(date=pl.int_range(450)), {"market": "cn"}, DataError, "taxes by date"),
        (PRICES.drop("G1_08"), {"models": [Flip()]}, ModelError, "unknown assets: G1_08"),
    ],
)
def test_bad_input_is_refused_with_its_fix(prices, changes, error, message):
    with pytest.raises(error, match=message):
        statarb.run(prices, **SMALL | {"models": "ridge/trend"} | changes)


def test_the_command_writes_a_report_with_a_benchmark(cli):
    PRICES.write_csv("prices.csv")
    PRICES.select("date", CSI=pl.mean_horizontal(pl.exclude("date"))).head(440).write_csv(
        "index.csv"
    )
    flags = "--window", 200, "--jobs", 1, "--long-only", "--benchmark"
    summary = cli(
        "statarb", "run", "prices.csv", "--out", "run", "--json", *flags, "index.csv"
    ).json
    assert list(summary["models"]) == ["ridge/learned", "pca/ou"] + [
        f"autoencoder/{rule}" for rule in ("level", "trend", "catchup")
    ]
    assert summary == json.loads(Path("run/summary.json").read_text("utf-8"))
    assert "CSI doesn't cover 10 of the scored days." in summary["notes"]
    assert {row["against"] for row in summary["daily"]} == {"cash", "equal weights", "CSI"}
    page = Path("run/report.html").read_text("utf-8")
    for title in (
        "and its twin", "Correlation by stock", "Cumulative excess return by stock",
        "Blocked fills", "Information ratio and win rate by rule", "Gross against net",
        "Sharpe ratio against the fee", "Exposure to the market", "Results by year",
    ):  # fmt: skip
        assert title in page
    wide = cli("statarb", "run", "prices.csv", *flags, "prices.csv")
    assert wide.status == 2 and "one column of closes" in wide.err
