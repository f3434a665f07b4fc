"""Each formula and kernel, against another library or a plain loop. All are exact to rounding."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import stats
from sklearn.linear_model import LinearRegression, Ridge

from relval.statarb import filters, measures
from relval.statarb.commands.paper_protocol import block_scale
from relval.statarb.rules import examples, forecaster, ou
from relval.statarb.twins import linear


def correlated(seed, days, stocks):
    rng = np.random.default_rng(seed)
    return rng.normal(size=(days, 2)) @ rng.normal(size=(2, stocks)) + rng.normal(
        size=(days, stocks)
    )


def test_smooth_is_the_exponential_average_of_pandas():
    x = correlated(0, 50, 3)
    expected = pd.DataFrame(x).ewm(halflife=4, adjust=False).mean()
    assert_allclose(filters.smooth(x[1:], 4.0, x[0]), expected[1:])


def test_volatility_is_a_weighted_root_mean_square_of_earlier_moves():
    x = np.random.default_rng(0).uniform(0.5, 1.5, (80, 2))
    x[:5, 0], x[30:40, 1] = 0.0, np.nan
    sds, _ = filters.volatility(x, 20.0, filters.no_moves(2))
    squares = pd.DataFrame(np.where(x == 0, np.nan, x**2))
    expected = squares.ewm(halflife=20, ignore_na=True, min_periods=10).mean() ** 0.5
    assert_allclose(sds[1:], expected)
    assert np.isnan(sds[0]).all()


def test_a_bad_tick_counts_for_five_sds():
    calm = np.ones((30, 1))
    wild, large = (
        filters.volatility(np.vstack([calm, [size]]), 20.0, filters.no_moves(1))[0][-1]
        for size in (1000.0, 5.0)
    )
    assert wild == pytest.approx(large)


def test_trailing_moments_end_the_day_before():
    x = correlated(1, 40, 3)
    mean, sd = filters.trailing_moments(x, 10)
    earlier = pd.DataFrame(x).shift().rolling(10)
    assert_allclose(mean, earlier.mean()[10:])
    assert_allclose(sd, earlier.std(ddof=0)[10:])


def test_tethered_compounds_and_then_leans_toward_the_stock():
    returns, marks = correlated(2, 20, 1) / 100, 50 + correlated(3, 20, 1)
    log, expected = np.log(48.0), []
    for move, mark in zip(returns[:, 0], marks[:, 0], strict=True):
        log += np.log1p(move)
        expected.append(np.exp(log))
        log += (np.log(mark) - log) * (1 - 0.5 ** (1 / 7))
    assert_allclose(
        filters.compound_twin_prices(returns, marks, 7.0, np.array([48.0]))[0][:, 0], expected
    )


def test_seasonal_sums_the_coming_weeks_of_earlier_years():
    x, weeks = correlated(4, 600, 2), np.arange(600) // 5 % 52
    ahead, _ = filters.seasonal(x, weeks, np.zeros((52, 2)))
    keep = 0.5 ** (1 / 30)
    for day in (100, 250, 599):
        visits = [x[:day][weeks[:day] == (weeks[day] + n) % 52][::-1] for n in (1, 2, 3)]
        expected = sum(keep ** np.arange(len(each)) @ each for each in visits)
        assert_allclose(ahead[day], expected * np.sqrt((1 - keep**2) / 3))


@pytest.mark.parametrize(("days", "stocks"), [(60, 8), (12, 30)])
def test_ridge_is_every_leave_one_out_regression_of_scikit_learn(days, stocks):
    x, new = np.split(correlated(5, days + 4, stocks), [days])
    basis = linear.spectrum(x)
    alpha = 5 * basis.noise(basis.room(10)) * stocks
    estimates = linear.ridge(basis, 5).estimate(new)
    for i in range(stocks):
        fit = Ridge(alpha, fit_intercept=False).fit(np.delete(x, i, 1), x[:, i])
        assert_allclose(estimates[:, i], fit.predict(np.delete(new, i, 1)), atol=1e-5)  # float32


def test_pca_is_the_conditional_mean_under_its_factor_model():
    x = correlated(6, 200, 12)
    values, vectors = np.linalg.eigh(x.T @ x / 200)
    covariance = vectors[:, -2:] * values[-2:] @ vectors[:, -2:].T + values[
        :-2
    ].sum() / 12 * np.eye(12)
    expected = x[:, 1:] @ np.linalg.solve(covariance[1:, 1:], covariance[1:, 0])
    assert_allclose(linear.pca(linear.spectrum(x), 2).estimate(x)[:, 0], expected, atol=1e-5)


def test_a_replica_earns_what_its_twins_do():
    x, amounts = correlated(7, 50, 6), correlated(8, 50, 6)
    twin = linear.ridge(linear.spectrum(x), 5)
    assert_allclose((twin.replica(amounts) * x).sum(1), (amounts * twin.estimate(x)).sum(1))


def test_s_scores_follow_the_appendix_of_avellaneda_and_lee():
    residuals, fits = correlated(9, 60, 25) / 100, []
    for path in (residuals - residuals.mean(0)).cumsum(0).T:
        fit = stats.linregress(path[:-1], path[1:])
        errors = path[1:] - fit.intercept - fit.slope * path[:-1]
        sd = errors.std(ddof=2) / np.sqrt(1 - fit.slope**2)
        fast = -np.log(fit.slope) * 252 > 8.4
        fits.append((fit.intercept / (1 - fit.slope), sd) if fast else (np.nan, np.nan))
    mean, sd = np.array(fits).T
    assert 0 < np.isnan(mean).sum() < 10
    assert_allclose(ou.s_scores(residuals, np.ones(25, bool)), -(mean - np.nanmean(mean)) / sd)


def test_the_classic_rule_regresses_on_eigenportfolios_and_keeps_its_thresholds():
    returns = correlated(10, 252, 9) * np.linspace(0.01, 0.03, 9)
    factors = ou.eigenportfolios(returns)
    first = np.linalg.eigh(np.corrcoef(returns.T))[1][:, -1] / returns.std(0)
    assert_allclose(np.abs(factors[:, 0]), np.abs(first))
    rule, window = ou.OuRule(1.25, 0.5, 0.75, factors), returns[-60:]
    assert_allclose(
        rule._regressed(window)[1], LinearRegression().fit(window @ factors, window).coef_.T
    )
    sides, seen = np.zeros(1), []
    for score in (-1.2, -1.3, -0.6, -0.4, 1.3, 0.8, 0.7, 1.3, np.nan):
        sides = rule._next_sides(sides, np.array([score]))
        seen.append(sides[0])
    assert seen == [0, 1, 1, 0, -1, -1, 0, -1, 0]


def test_a_label_starts_after_the_fill_and_waits_for_its_last_day():
    x = correlated(11, 30, 2)
    labels, weights = examples.forward_labels(x, 1.0), 0.5 ** np.arange(7)
    assert_allclose(labels[5], np.average(x[7:14], axis=0, weights=weights))
    assert np.isfinite(labels[:22]).all() and np.isnan(labels[22:]).all()


def test_a_fading_label_counts_unknown_days_as_zero():
    x = correlated(11, 30, 2)
    labels = examples.fading_labels(x, np.array([0.0, 0.8]))
    assert_allclose(labels[:-2, 0], x[2:], rtol=1e-6)
    assert_allclose(labels[5, 1], 0.2 * 0.8 ** np.arange(23) @ x[7:], rtol=1e-6)
    assert not labels[-2:].any()


def moments(days, stocks, truth, wobble=0.0, names=("residual_2", "mine"), copy=False):
    rng = np.random.default_rng(0)
    x = rng.normal(size=(days, len(truth), stocks))
    if copy:
        x[:, -1] = x[:, -2]
    payoffs = np.array(truth) + np.array(wobble) * rng.normal(size=(days, len(truth)))
    y = np.einsum("df,dfs->ds", payoffs, x) + rng.normal(size=(days, stocks))
    usable, left = np.ones((days, stocks), bool), np.arange(days, 0, -1)
    batch = examples.TrainingBatch(names, left, x, usable, y[:, None], {})
    return forecaster.Moments.of([batch], [])[0], x, y


def test_least_squares_is_scikit_learns_with_old_days_fading():
    found, x, y = moments(50, 8, [0.1, -0.2])
    weights = np.repeat(0.5 ** (np.arange(50, 0, -1) / 500), 8)
    theirs = Ridge(1e-3 * weights.sum(), fit_intercept=False)
    theirs.fit(x.mT.reshape(-1, 2), y.ravel(), weights)
    assert_allclose(forecaster.least_squares(found).coefficients[:, 0], theirs.coef_)


def test_the_pooled_regression_finds_coefficients_and_shared_risk_and_shrinks_noise():
    fit = forecaster.shrunk(moments(1500, 400, [-0.03, 0.02], [0, 0.1])[0])
    assert_allclose(fit.coefficients[:, 0], [-0.03, 0.02], atol=0.01)  # three standard errors
    assert_allclose(fit.risks @ fit.risks.T, [[0, 0], [0, 0.01]], atol=0.001)
    noise = moments(100, 10, np.zeros(30), names=tuple(f"residual_{n}" for n in range(30)))[0]
    shrunk, plain = forecaster.shrunk(noise), forecaster.least_squares(noise)
    assert np.abs(shrunk.coefficients).sum() < np.abs(plain.coefficients).sum() / 3


def test_a_signal_is_left_out_unless_it_stands_clear_of_chance_and_copies_hide_nothing():
    names = ("residual_2", "noise", "good", "copy")
    fit = forecaster.shrunk(moments(500, 50, [0, 0, 0.05, 0], names=names, copy=True)[0], names[1:])
    assert fit.names == ("residual_2", "good", "copy")
    assert fit.coefficients[1:, 0].sum() == pytest.approx(0.05, abs=0.015)


def test_pearson_is_scipys_and_skips_blanks():
    x, y = correlated(12, 30, 3), correlated(12, 30, 3) + 4 * correlated(13, 30, 3)
    x[:4, 0], y[:, 2] = np.nan, 1.0
    r, p, days = measures.pearson(x, y)
    assert_allclose((r[0], p[0]), stats.pearsonr(x[4:, 0], y[4:, 0]))
    assert days.tolist() == [26, 30, 30] and np.isnan([r[2], p[2]]).all()


def test_block_scaling_standardises_each_hundred_days():
    marks = 50 + correlated(14, 250, 2)
    expected = np.vstack([stats.zscore(block) for block in np.split(marks, [100, 200])])
    assert_allclose(block_scale(marks).scaled, expected.clip(-4, 4))
