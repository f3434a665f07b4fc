"""Levenberg-Marquardt, the evidence updates, the networks and the fusion."""

import numpy as np
import pytest
from scipy.optimize import least_squares
from sklearn.linear_model import BayesianRidge, LinearRegression
from sklearn.utils.estimator_checks import check_estimator

from relval.errors import ModelError, SettingsError
from relval.options import Fusion
from relval.options.learning.levenberg_marquardt import LevenbergMarquardt, Residuals
from relval.options.learning.network import NetworkResiduals, train
from relval.options.learning.units import Tanh


@pytest.mark.parametrize("highest", [np.inf, 1.5])
def test_descent_finds_scipys_minimum(highest):
    t = np.linspace(0, 3, 40)
    y = 2 * np.exp(-1.3 * t) + np.random.default_rng(0).normal(0, 0.02, 40)

    def errors(w):
        return w[0] * np.exp(-w[1] * t) - y

    def misfit(w):
        return Residuals.of(errors(w), lambda: np.exp(-w[1] * t) * np.array([t**0, -w[0] * t]))

    bounds = np.zeros(2), np.full(2, highest)
    descent = LevenbergMarquardt(
        misfit, np.ones(2), 40, bounds=bounds if highest < np.inf else None
    )
    assert descent.converge(1e-12, most=50)
    expected = least_squares(errors, np.ones(2), bounds=bounds, xtol=1e-14, ftol=1e-14).x
    assert descent.weights == pytest.approx(expected, abs=1e-6)


def test_evidence_updates_reach_scikit_learns_bayesian_ridge():
    rng = np.random.default_rng(1)
    x = rng.normal(size=(40, 12))
    y = x @ rng.normal(0, 0.3, 12) + rng.normal(size=40)
    descent = LevenbergMarquardt(lambda w: Residuals.of(x @ w - y, lambda: x.T), np.zeros(12), 40)
    for _ in range(100):
        descent.step()
        descent.weigh_evidence()
    flat = dict.fromkeys(("alpha_1", "alpha_2", "lambda_1", "lambda_2"), 0)
    ridge = BayesianRidge(fit_intercept=False, tol=1e-12, **flat).fit(x, y)
    assert descent.weights == pytest.approx(ridge.coef_, abs=1e-5)
    assert (2 * descent.alpha, 2 * descent.beta) == pytest.approx(
        (ridge.lambda_, ridge.alpha_), 1e-4
    )


def test_network_derivatives_are_the_finite_differences():
    rng = np.random.default_rng(2)
    columns, targets, weights = rng.normal(size=(5, 30)), rng.normal(size=30), rng.normal(size=49)

    def outputs(w):
        return w[40:48] @ np.tanh(w[:40].reshape(8, 5) @ columns) + w[48]

    steps = 1e-6 * np.eye(49)
    slopes = np.array([outputs(weights + h) - outputs(weights - h) for h in steps]) / 2e-6
    errors, pull = NetworkResiduals(columns, targets), slopes @ (outputs(weights) - targets)
    assert errors(weights).normal[0] == pytest.approx(slopes @ slopes.T, abs=1e-6)
    assert errors(weights).normal[1] == pytest.approx(pull, abs=1e-6)
    assert errors.gradient(weights)[0] == pytest.approx(pull, abs=1e-6)


def test_second_order_training_beats_first_order_and_regularisation_stops_overfitting():
    rng = np.random.default_rng(3)
    x, fresh = rng.uniform(-1, 1, (2, 60, 4))
    y = np.sin(2 * x[:, 0]) + rng.normal(0, 0.2, 60)
    nn, lm, br = (train(x, y, method) for method in ("gradient", "plain", "regularised"))
    assert len(lm.weights) == 49
    assert (np.diff(lm.losses) <= 0).all()
    assert lm.losses[-1] < nn.losses[-1]
    loose, tight = (
        np.mean((net.predict(fresh) - np.sin(2 * fresh[:, 0])) ** 2) for net in (lm, br)
    )
    assert tight < loose / 3
    assert br.weight_range < lm.weight_range


@pytest.mark.parametrize("seed", range(8))
def test_the_fusion_leaves_a_wrong_prior_for_the_data(seed):
    x = np.linspace(-2, 2, 80)[:, None]
    y = np.sin(x[:, 0]) + np.random.default_rng(seed).normal(0, 0.05, 80)
    fused = Fusion(LinearRegression(), random_state=seed).fit(x, y)
    assert np.mean((fused.predict(x) - np.sin(x[:, 0])) ** 2) < 0.001  # the line's is 0.023


def test_a_good_prior_helps_where_the_data_are_few_and_noisy():
    def truth(x):
        return np.sin(3 * x[:, 0]) * x[:, 1]

    errors = []
    for seed in range(12):
        rng = np.random.default_rng(seed)
        x = rng.uniform(-1, 1, (60, 2))
        y = truth(x) + rng.normal(0, 0.3, 60)
        fits = (Fusion(prior, rounds=50, random_state=seed).fit(x, y) for prior in (truth, None))
        errors.append([np.mean((fit.predict(x) - truth(x)) ** 2) for fit in fits])
    fused, alone = np.median(errors, axis=0)
    assert fused < 0.9 * alone


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.SkipTestWarning")
def test_it_is_a_scikit_learn_estimator():
    checks = check_estimator(Fusion(LinearRegression(), hidden=3, rounds=15))
    assert sum(check["status"] == "passed" for check in checks) > 30


def test_bad_priors_and_sizes_are_refused():
    x, y = np.ones((5, 2)), np.arange(5)
    with pytest.raises(ModelError, match="a finite value for each of 5 rows"):
        Fusion(lambda x: [1, 2]).fit(x, y)
    with pytest.raises(ModelError, match="a regressor, a function or None"):
        Fusion("heston").fit(x, y)
    with pytest.raises(SettingsError, match="hidden"):
        Fusion(hidden=0).fit(x, y)


def test_a_radial_networks_derivatives_are_its_differences():
    rng = np.random.default_rng(0)
    columns = np.vstack([rng.uniform(-1, 1, (2, 30)), np.ones(30)])
    weights, targets = rng.uniform(-0.5, 0.5, 13), rng.normal(size=30)
    misfit = NetworkResiduals(columns, targets, "radial")
    steps = 1e-6 * np.eye(13)
    slopes = [(misfit(weights + h).error - misfit(weights - h).error) / 4e-6 for h in steps]
    np.testing.assert_allclose(misfit(weights).normal[1], slopes, rtol=1e-6, atol=1e-8)


def test_a_radial_fusion_learns_a_bump_better_than_a_tanh_one():
    def bump(x):
        return np.exp(-4 * (x**2).sum(axis=1)) + 0.3 * x[:, 0]

    def error(units, seed):
        rng = np.random.default_rng(seed)
        x, later = rng.uniform(-1, 1, (300, 2)), rng.uniform(-0.9, 0.9, (500, 2))
        fused = Fusion(bump, units=units, hidden=6, random_state=seed)
        fused.fit(x, bump(x) + rng.normal(0, 0.1, 300))
        return np.sqrt(np.mean((fused.predict(later) - bump(later)) ** 2))

    radial, tanh = (np.mean([error(each, n) for n in range(6)]) for each in ("radial", "tanh"))
    assert radial < min(tanh, 0.03)  # the noise is 0.1
    with pytest.raises(SettingsError, match="tanh or radial"):
        Fusion(units="relu").fit(np.ones((5, 1)), np.arange(5))


def test_the_compiled_tanh_is_numpys():
    x = np.array([[*np.linspace(-30, 30, 6001), 1e-9, 1e300, -np.inf, np.nan]])
    assert Tanh().activations(np.ones((1, 1)), x) == pytest.approx(
        np.tanh(x), abs=1e-10, nan_ok=True
    )
