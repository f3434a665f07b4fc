"""``learned``: its record against a plain loop, and what it earns and avoids."""

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal
from sklearn.linear_model import Ridge

import relval
from relval import pairs
from relval.pairs.models.features import NAMES
from relval.pairs.models.learned import LearnedFit, LearnedModel
from relval.pairs.models.record import OpenRows, Record
from relval.pairs.study import STUDY
from relval.simulation import stocks
from relval.walkforward import advance

BARS = stocks.prices(days=520, assets=24, groups=2, half_life=3, gaps=0.2, ohlcv=True, seed=1)
DATES = BARS["date"].unique().sort()
QUICK = {"window": 300, "models": "learned", "jobs": 1}


@pytest.fixture(scope="module")
def whole():
    return pairs.run(BARS, **QUICK)


def test_the_record_is_ridge_on_the_rows_whose_outcomes_are_known():
    rng, horizon = np.random.default_rng(0), 3
    marks = 100 + rng.normal(size=(60, 5)).cumsum(axis=0)
    x, weights = rng.normal(size=(60, len(NAMES))), rng.normal(0, 0.2, (60, 2))
    legs = np.array([rng.permutation(5)[:2] for _ in range(60)])
    record = Record.empty(5, 2, horizon)
    for bars in np.split(np.arange(60), [1, 3, 30]):
        rows = OpenRows(x[bars], legs[bars], weights[bars], np.arange(len(bars)))
        record = record.adding(rows, marks[bars], np.ones(len(bars)))
    y = []
    for bar in range(60 - horizon - 1):
        returns = marks[bar + 1 + horizon] / marks[bar + 1] - 1
        y.append(weights[bar] @ (marks[bar + 1] * (returns - np.median(returns)))[legs[bar]])
    theirs = Ridge(len(y) + 200 * horizon, fit_intercept=False).fit(x[: len(y)], y)
    np.testing.assert_allclose(record.coefficients(), 2 * theirs.coef_)
    assert record.t_statistic == pytest.approx(np.sqrt(60)) == record.faded(10).t_statistic


def test_it_is_the_headline_beside_zscore_and_its_paper_book_is_the_ledgers(whole):
    assert whole.headline == "learned" and list(whole.models) == ["learned", "zscore"]
    assert (whole.record["confidence"] == 1).all()
    assert whole.record["paper_gain"].sum() == pytest.approx(
        whole.models["learned"]["net"], rel=1e-3
    )
    assert (whole.record[-1].select("volume_1", "gap_2", "close_1").to_numpy() != 0).all()
    traded = whole.trades.filter(model="learned")
    assert set(traded["a", "b"].rows()) <= set(whole.watchlist["a", "b"].rows())


@pytest.mark.parametrize("column", ["open", "high", "close", "volume"])
def test_no_later_part_of_a_bar_changes_an_earlier_forecast(whole, column):
    cut = DATES[450]
    later = (pl.col("date") > cut) * (pl.int_range(BARS.height) % 7) / 500
    other = pairs.run(BARS.with_columns(pl.col(column) * (1 + later)), **QUICK)
    ours, theirs = (each.forecasts.drop("actual", "pair_value") for each in (whole, other))
    known = pl.col("date") <= cut
    assert_frame_equal(ours.filter(known), theirs.filter(known), check_exact=True)
    assert not ours.equals(theirs)


def test_a_block_equals_its_days_one_by_one(monkeypatch):
    prices = STUDY.read(BARS, pairs.RunSettings())[0]
    model = LearnedModel(STUDY.resolve(pairs.RunSettings(window=300, hedge="kalman"), prices))
    fits = {first: model.fit(prices.past(first - 300, first), 0) for first in (300, 340)}
    ends = []
    for takes_blocks in (True, False):
        monkeypatch.setattr(LearnedFit, "takes_blocks", takes_blocks)
        state = None
        for first, fitted in fits.items():
            outputs, state = advance(fitted, state, prices, first, first + 40)
        ends.append([*outputs[-1].wanted, *state.record.coefficients(), state.record.gain])
        assert outputs[-1].wanted.any()
    np.testing.assert_allclose(*ends, rtol=1e-9)


@pytest.mark.filterwarnings("ignore::relval.errors.DataWarning")
def test_predict_and_a_refit_carry_the_record_on(whole, tmp_path):
    pairs.run(BARS.filter(pl.col("date") <= DATES[399]), out=tmp_path / "run", **QUICK)
    for first, row, options in ((395, 430, {}), (0, 500, {"refit": tmp_path / "next"})):
        data = BARS.filter(pl.col("date").is_between(DATES[first], DATES[row]))
        orders = relval.load(tmp_path / "run").predict(data, **options)
        held = whole.positions.filter(model="learned", date=DATES[row + 1])["asset", "shares"]
        wanted = orders.filter(pl.col("exact_target") != 0)["asset", "exact_target"]
        assert held.height and dict(wanted.rows()) == pytest.approx(dict(held.rows()))


def profits(**market):
    runs = (
        pairs.run(stocks.prices(**market, seed=seed), models="learned", jobs=1) for seed in range(3)
    )
    return np.sum([[run.models[name]["net"] for name in ("learned", "zscore")] for run in runs], 0)


def test_it_keeps_the_profit_on_planted_pairs():
    learned, zscore = profits(days=1000, assets=20)
    assert learned > 0.8 * zscore > 0


def test_it_holds_cash_where_the_record_shows_no_gain():
    result = pairs.run(stocks.prices(no_edge=True, seed=3), models="learned", fee_bps=20, jobs=1)
    assert result.models["zscore"]["net"] < 0 == result.models["learned"]["trades"]
    assert any("showed no sure gain" in note for note in result.notes)


@pytest.mark.filterwarnings("ignore::RuntimeWarning", "error::RuntimeWarning:relval.pairs")
def test_a_total_loss_at_a_delisting_leaves_the_record_finite():
    bars = stocks.prices(days=420, assets=12, groups=1, delistings=0.4, seed=2)
    lost = bars.with_columns(pl.selectors.starts_with("delist") * 0 - 1)
    record = pairs.run(lost, window=200, models="all", max_pairs=4, jobs=1).record
    assert np.isfinite(record[*NAMES, "t_statistic"].to_numpy()).all() and record["rows"][-1] > 0
