"""Measures and tests, against hand-worked values, SciPy, statsmodels and arch."""

import math

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from relval import evaluation as ev

RNG = np.random.default_rng


def test_sharpe_in_annual_units():
    returns = np.array([0.01, -0.005, 0.002, 0.007, -0.003])
    assert ev.sharpe(returns, per_year=252) == pytest.approx(5.474264, abs=1e-6)
    assert ev.sharpe(returns, per_year=252, rate=0.05) == pytest.approx(4.992453, abs=1e-6)


@pytest.mark.parametrize("value", [0.001, 0.0])
def test_sharpe_without_risk_is_undefined(value):
    assert math.isnan(ev.sharpe(np.full(10, value), per_year=252))


def test_the_first_peak_is_the_capital():
    equity = np.cumprod([0.9, 5 / 6, 1.04])
    assert ev.drawdowns(equity, 1.0).max() == pytest.approx(0.25)


@given(st.lists(st.floats(0.1, 10), min_size=1))
def test_drawdowns_equal_their_definition(equity):
    peaks = np.maximum.accumulate([1.0, *equity])[1:]
    np.testing.assert_allclose(ev.drawdowns(np.array(equity), 1.0), 1 - equity / peaks)


def test_the_interval_agrees_with_archs_bootstrap():
    from arch.bootstrap import CircularBlockBootstrap

    returns = RNG(0).standard_t(5, 1000) / 100 + 0.0005
    theirs = CircularBlockBootstrap(10, returns, seed=0).conf_int(
        ev.sharpe, 3000, "percentile", extra_kwargs={"per_year": 252}
    )
    # each end has a Monte Carlo error of about 0.025
    assert ev.sharpe_interval(returns, per_year=252) == pytest.approx(theirs.ravel(), abs=0.1)


def test_the_deflated_sharpe_ratio_is_even_at_the_simulated_best_of_the_trials():
    luck = RNG(0).standard_normal((20_000, 100)).max(axis=1).mean()
    z = stats.norm.ppf((np.arange(1000) + 0.5) / 1000)
    returns = z / z.std(ddof=1) + luck / math.sqrt(999)
    assert ev.deflated_sharpe(returns, 100) == pytest.approx(0.5, abs=0.02)
    assert ev.deflated_sharpe(returns, 1) == pytest.approx(stats.norm.cdf(luck), abs=1e-3)


@pytest.mark.parametrize("scale", [1, 1e-4])
def test_a_negative_variance_gives_way_to_bartletts(scale):
    loss, other = (np.array([2, 0, 2, 0, 2, 0, 2, 1]) * scale) ** 2, np.full(8, scale**2)
    assert ev.diebold_mariano(loss, other, horizon=2).statistic == pytest.approx(4.311631, abs=1e-6)


def test_without_overlap_the_tests_are_scipys():
    loss, other = RNG(1).exponential(size=(2, 80)).round(1)
    assert ev.diebold_mariano(loss, other).p_value == pytest.approx(
        stats.ttest_rel(loss, other).pvalue
    )
    assert ev.wilcoxon(loss, other).p_value == pytest.approx(
        stats.wilcoxon(loss, other, method="approx").pvalue
    )


@pytest.mark.parametrize("test", [ev.diebold_mariano, ev.wilcoxon])
def test_overlapping_labels_keep_the_false_alarm_rate(test):
    draws = [np.convolve(RNG(seed).normal(size=304), np.ones(5), "valid") for seed in range(400)]
    alarms = {h: np.mean([test(d, 0 * d, horizon=h).p_value < 0.05 for d in draws]) for h in (1, 5)}
    assert alarms[5] < 0.09 and alarms[1] > 0.25


@pytest.mark.parametrize("test", [ev.diebold_mariano, ev.wilcoxon])
def test_identical_forecasts_have_no_statistic(test):
    loss = RNG(0).random(50)
    assert test(loss, loss).mean == 0 and math.isnan(test(loss, loss).statistic)


def scored(leads, trials=1):
    rng = RNG(5)
    rows = [
        pl.DataFrame({"model": name, "day": range(200), "actual": 0.0}).with_columns(
            predicted=rng.normal(size=200) * (1 - lead)
        )
        for name, lead in leads.items()
    ]
    scoring = ev.Scoring(time="day", baseline="base")
    return ev.score_forecasts(pl.concat(rows), scoring, headline="a", trials=trials)


def test_a_marginal_forecast_is_no_edge_once_trials_are_counted():
    lead = next(
        x for x in np.arange(0, 1, 0.01) if scored({"base": 0, "a": x}).verdict.finding == "edge"
    )
    assert "200 trials" in scored({"base": 0, "a": lead}, trials=200).verdict.text
    assert scored({"base": 0, "a": lead}, trials=200).verdict.finding == "none"
    clear = scored({"base": 0, "a": 0.5, "b": 0}, trials=200)
    assert clear.verdict.finding == "edge"
    assert [name for name, m in clear.models.items() if m["in_confidence_set"]] == ["a"]


@pytest.mark.parametrize("seed", range(4))
def test_the_confidence_set_is_archs(seed):
    from arch.bootstrap import MCS

    losses = RNG(seed).normal(size=(400, 6)) + np.array([0, 0.02, 0.05, 0.2, 0.35, 0.6])
    theirs = MCS(losses, size=0.05, reps=2000, bootstrap="circular", seed=0)
    theirs.compute()
    ours = ev.confidence_set(dict(enumerate(losses.T)), size=0.05, seed=0)
    for model, p_value in theirs.pvalues["Pvalue"].items():
        assert (model in ours) == (p_value > 0.05) or abs(p_value - 0.05) < 0.02


def test_equal_models_stand_or_fall_together():
    loss = RNG(0).random(100)
    assert ev.confidence_set({"a": loss, "b": loss, "c": loss + 1}, size=0.05, seed=0) == ["a", "b"]
