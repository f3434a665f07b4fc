"""A user's signals: how they are read, what they earn, and what is refused."""

from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats
from sklearn.linear_model import Ridge
from statarb.planted import (
    ASSETS,
    DAYS,
    HEADLINE,
    NO_EDGE,
    NOISE,
    PRICES,
    SIGNALS,
    SMALL,
    TRUTH,
    long,
)

import relval
from relval import statarb
from relval.data import read_prices
from relval.errors import DataError, DataWarning
from relval.evaluation import Verdict
from relval.settings import FileOptions
from relval.simulation import stocks
from relval.statarb.commands.signals import _verdict
from relval.statarb.user_signals.information import forward_returns, information, mean_and_t
from relval.statarb.user_signals.ranks import SCORE_UNIT, normal_scores
from relval.statarb.user_signals.reader import read_signals

pytestmark = pytest.mark.filterwarnings("ignore::relval.errors.DataWarning")


def held(rows, prices, life=1e9):
    return read_signals(pl.DataFrame(rows), prices, life, FileOptions())[0].held("x")


def test_a_value_holds_from_its_own_date_until_the_next_or_the_end_of_its_life():
    prices = read_prices(PRICES.head(12))[0]  # from Monday 2015-01-05
    dates = ["2015-01-10", "2014-12-31", "2015-01-14", "2016-01-01"]
    rows = {"date": dates, "asset": ["G1_01"] * 4, "x": [2.0, 1, None, 3]}
    values, ages = held(rows, prices, life=7 * 86400)
    assert_array_equal(values[:, 0], [1, 1, 1, np.nan, np.nan, 2, 2, 2, 2, 2, np.nan, np.nan])
    assert ages[:7, 0].tolist() == [5, 6, 7, 8, 9, 2, 3] and np.isnan(values[:, 1:]).all()


def test_stacked_tables_may_share_a_date_and_an_asset():
    rows = {"date": ["2015-01-05"] * 2, "asset": ["G1_01"] * 2, "x": [2.0, None], "y": [None, 3]}
    assert held(rows, read_prices(PRICES.head(12))[0]).values[0, 0] == 2


def test_among_intraday_bars_a_date_alone_waits_for_its_day_to_end():
    prices = read_prices(stocks.prices(days=60, assets=4, bar="1h"))[0]
    for date, first in (("2015-01-05", 24), ("2015-01-05 03:30", 4)):
        values = held({"date": [date], "asset": [prices.assets[0]], "x": [1.0]}, prices).values
        assert np.isfinite(values[:, 0]).argmax() == first


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ({"asset": ["G1_01"], "x": [1.0]}, "no column for the date"),
        ({"date": ["2015-01-05"], "asset": ["G1_01"], "x": ["high"]}, "no column for a signal"),
        ({"date": ["2015-01-05"], "asset": ["ZZ"], "x": [1.0]}, "names none of the assets"),
        ({"date": ["2030-01-05"], "asset": ["G1_01"], "x": [1.0]}, "starts after the prices end"),
        ({"date": ["2015-01-05"] * 2, "asset": ["G1_01"] * 2, "x": [1, 2]}, "row 2.*two rows"),
    ],
)
def test_a_bad_table_is_refused_with_its_fix(rows, message):
    with pytest.raises(DataError, match=message):
        statarb.run(PRICES, signals=pl.DataFrame(rows), **SMALL)


@given(st.integers(0, 2**32 - 1))
def test_scores_are_normal_scores_whatever_the_scale(seed):
    values = np.random.default_rng(seed).integers(20, size=(3, 40)).astype(float)
    among = np.ones(values.shape, bool)
    scores = normal_scores(values, among)
    expected = stats.norm.ppf((stats.rankdata(values, axis=1) - 0.5) / 40)
    assert_allclose(scores / SCORE_UNIT, expected, atol=0.6 / SCORE_UNIT + 0.005)
    assert_array_equal(scores, normal_scores(np.exp(values) - 1e3, among))


def test_information_is_spearmans_correlation_and_the_quantiles_of_pandas():
    closes, values = read_prices(PRICES.head(40))[0].closes.copy(), NOISE[:40].copy()
    closes[10:13, 0], values[5, :7] = np.nan, np.nan
    found, tied = (
        information(each, forward_returns(closes, [1, 5])) for each in (values, values.round())
    )
    later = pd.DataFrame(closes).ffill().pct_change(5).shift(-5)
    for day in range(35):
        own, returns = pd.Series(values[day]).dropna(), later.iloc[day]
        returns = returns[own.index]
        assert found.coefficients[1, day] == pytest.approx(
            stats.spearmanr(own, returns)[0], abs=1e-12
        )
        assert tied.coefficients[1, day] == pytest.approx(
            stats.spearmanr(own.round(), returns)[0], abs=1e-12
        )
        means = (returns - returns.mean()).groupby(pd.qcut(own, 5, labels=False)).mean()
        assert_allclose(found.quantile_returns[1, day], means, atol=1e-12)
    assert np.isnan(found.coefficients[:, 35:]).all()


def test_the_t_statistic_is_newey_and_wests():
    from statsmodels.api import OLS

    daily = np.convolve(NOISE[:, 0], np.ones(5), "valid") + 0.3
    theirs = OLS(daily, np.ones(len(daily))).fit(cov_type="HAC", cov_kwds={"maxlags": 18})
    assert mean_and_t(daily, overlap=10)[1] == pytest.approx(theirs.tvalues[0])


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    folder = tmp_path_factory.mktemp("signals")
    SIGNALS.write_parquet(folder / "signals.parquet")
    PRICES.head(540).write_parquet(folder / "prices.parquet")
    statarb.run(
        folder / "prices.parquet", signals=folder / "signals.parquet", out=folder / "run", **SMALL
    )
    return folder


@pytest.fixture(scope="module")
def whole():
    return statarb.run(PRICES, signals=SIGNALS, **SMALL)


def test_a_planted_signal_is_found_and_credited_with_the_profit(whole):
    assert whole.verdict.finding == "edge" and not whole.suspect_signals
    assert whole.coefficients["planted"] < 0
    earned = dict(whole.attribution.filter(by="signal")["part", "profit"].rows())
    gross = whole.models[HEADLINE]["gross"]
    assert earned["planted"] > 0.85 * gross and abs(earned["noise"]) < 0.05 * gross
    assert abs(earned["limits and fills"]) < 0.1 * gross
    late = dict(whole.delays["delay", "gross_sharpe"].rows())
    assert late[0] == whole.models[HEADLINE]["gross_sharpe"] and late[1] < late[0] / 2


def test_later_signals_change_no_earlier_position(whole):
    day = PRICES["date"][450]
    other = SIGNALS.with_columns(
        planted=pl.when(pl.col("date") >= day).then("noise").otherwise("planted")
    )
    positions = statarb.run(PRICES, signals=other, **SMALL).positions
    for until, is_same in ((day, True), (PRICES["date"][451], False)):
        before = pl.col("date") <= until
        assert positions.filter(before).equals(whole.positions.filter(before)) == is_same


def test_predict_takes_the_signals_and_gives_what_a_longer_run_gives(files, whole):
    run = relval.load(files / "run")
    expected = whole.positions.filter(model=HEADLINE, date=PRICES["date"][550])
    for passed in ({}, {"signals": SIGNALS.filter(pl.col("date") >= PRICES["date"][535])}):
        orders = run.predict(PRICES[535:550], **passed)
        assert dict(orders["asset", "exact_target"].rows()) == pytest.approx(
            dict(expected["asset", "shares"].rows())
        )
    with pytest.raises(DataError, match="now missing: planted"):
        run.predict(PRICES[535:550], signals=SIGNALS.drop("planted"))
    with pytest.warns(DataWarning, match="up to date: planted, noise"):
        run.predict(PRICES[535:550], signals=SIGNALS.filter(pl.col("date") < PRICES["date"][545]))
    with pytest.warns(DataWarning, match="differ from what the run saw.*: noise"):
        run.predict(PRICES[535:550], signals=SIGNALS.with_columns(noise=-pl.col("noise")))


def test_rare_events_count_while_they_are_fresh():
    events = TRUTH > 1.6
    kick = np.vstack([np.zeros((2, ASSETS)), events[:-2]]).cumsum(axis=0)
    prices = NO_EDGE.with_columns(
        pl.col(name) * np.exp(0.008 * own)
        for name, own in zip(NO_EDGE.columns[1:], kick.T, strict=True)
    )
    result = statarb.run(prices, signals=long(event=events).filter("event"), **SMALL)
    assert result.coefficients["event (fresh)"] > 0 and result.models[HEADLINE]["gross_sharpe"] > 2


def test_a_signal_made_from_next_weeks_return_gets_no_edge():
    closes = read_prices(PRICES)[0].closes
    result = statarb.run(PRICES, signals=long(seer=forward_returns(closes, [5])[0]), **SMALL)
    assert result.models[HEADLINE]["sharpe_low"] > 3 and result.verdict.finding == "none"
    assert (
        "seer has a correlation of 1.00 with the return of the next 5 bars" in result.verdict.text
    )


class Named(Ridge):
    def fit(self, rows, labels):
        assert {"residual_5", "planted", "season", "season_signals"} <= set(rows.columns)
        return super().fit(rows[["planted"]], labels)

    def predict(self, rows):
        return super().predict(rows[["planted"]])


def test_a_regressor_gets_named_columns():
    signals = SIGNALS.rename({"noise": "season"})
    result = statarb.run(PRICES, signals=signals, **SMALL | {"models": [Named()]})
    assert result.models["Named"]["gross_sharpe"] > 3
    parts = result.attribution.filter(by="signal")["part"]
    assert parts.to_list() == ["Named", "limits and fills", "costs"]


def test_long_only_the_markets_rise_is_a_part_of_its_own_and_no_signal_takes_a_parts_name():
    signals = long(costs=TRUTH, **{"costs (fresh)": NOISE})
    result = statarb.run(PRICES[:330], signals=signals, long_only=True, **SMALL)
    parts, own = result.attribution.filter(by="signal"), result.models[HEADLINE]
    earned = dict(parts["part", "profit"].rows())
    assert len(earned) == parts.height and sum(earned.values()) == pytest.approx(own["net"])
    assert {"costs_signals", "costs (fresh)_signals"} < set(earned)
    equity = result.returns.filter(model=HEADLINE)["equity"].to_numpy()
    market = PRICES[:330, 1:].select(pl.mean_horizontal(pl.all().pct_change())).to_series()
    assert earned["equal weights"] == pytest.approx(market[2 - len(equity) :].dot(equity[1:-1]))


def test_a_note_says_when_signals_are_unused_or_tell_no_assets_apart():
    late = np.where(np.arange(DAYS)[:, None] < 9 * (np.arange(ASSETS) == 0), np.nan, 1.0)
    prices = PRICES[:270].with_columns(pl.nth(1) * late[:270, 0])
    result = statarb.run(prices, signals=long(same=late), **SMALL | {"models": "pca/ou"})
    assert any("pca/ou doesn't use your signals" in note for note in result.notes)
    assert any("can't help: same" in note for note in result.provenance.remarks())


def test_a_study_measures_flags_and_adds_up_copies_but_claims_no_edge_on_a_rule_that_loses():
    flags = np.where(TRUTH > 1, 1.0, np.nan)
    study = statarb.signals(PRICES[:400], long(a=TRUTH, b=TRUTH, flag=flags), **SMALL)
    assert "any one signal" in study.verdict.text and "Together" in study.verdict.text
    assert study.verdict.finding == "edge"
    assert study.decay.filter(signal="flag", lag=2)["t_statistic"].item() > 3
    added = pl.DataFrame({"signal": "a", "sharpe_difference": 1.0, "q_value": 0.001})
    assert _verdict(added, {}, Verdict("It loses."), 1).finding == "none"


def test_the_command_reports_on_each_signal_and_counts_the_trials(cli, files):
    given = files / "prices.parquet", files / "signals.parquet"
    flags = (
        "--window",
        200,
        "--jobs",
        1,
        "--horizons",
        "2,10",
        "--trials",
        500,
        "--out",
        "study",
        "--json",
    )
    summary = cli("statarb", "signals", *given, *flags).json
    planted, noise = summary["signals"]
    assert summary["finding"] == "edge" and "planted (by" in summary["verdict"]
    assert planted["difference_low"] > 0 and noise["q_value"] > 0.05 and summary["trials"] >= 500
    assert planted["sharpe_with"] == relval.load(files / "run").models[HEADLINE]["sharpe"]
    assert planted["used_share"] == 1 and noise["used_share"] < 1
    assert planted["turnover_share"] == pytest.approx(0.8, abs=0.02)
    study = relval.load("study")
    decay = dict(study.decay.filter(signal="planted")["lag", "ic"].rows())
    assert decay[2] < -0.1 and abs(decay[1]) < 0.03
    means = study.quantiles.filter(signal="planted", returns="raw", horizon=2)["mean_return"]
    assert means[0] > 0 > means[-1]
    assert study.information.height == 8 and abs(study.overlap["correlation"][1]) < 0.03
    assert "What each signal adds" in Path("study/report.html").read_text("utf-8")
    assert cli("statarb", "signals", given[0]).status == 2
    assert "only 540" in cli("statarb", "signals", *given, "--horizons", "1,600").err
