"""Heston's prices against published ones, and against an integral taken another way."""

import mpmath
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import spherical_jn

from relval.errors import DataError, SettingsError
from relval.options import black_scholes, heston_price
from relval.options.pricing.black import OptionTerms
from relval.options.pricing.filon import ORDER, spherical_bessel
from relval.options.pricing.fitting import at_limits, fit_black, fit_heston
from relval.options.pricing.heston import HestonGrid, HestonParameters

MODEL = HestonParameters(0.04, 1.5, 0.06, 0.7, -0.6)


def integrand(u, x, maturity, model, lib):
    """Lewis's integrand, with the textbook characteristic function of Albrecher and others."""
    v0, kappa, theta, sigma, rho = model
    a, b = u * u + 0.25, kappa - rho * sigma * (1j * u + 0.5)
    d = lib.sqrt(b * b + sigma**2 * a)
    g, decay = (b - d) / (b + d), lib.exp(-d * maturity)
    drift = kappa * theta * ((b - d) * maturity - 2 * lib.log((1 - g * decay) / (1 - g)))
    return (
        lib.exp(1j * u * x + (drift + v0 * (b - d) * (1 - decay) / (1 - g * decay)) / sigma**2) / a
    )


def direction(x, maturity, model):
    """Andersen and Lake's tilt of the contour, which turns oscillation into decay."""
    v0, kappa, theta, sigma, rho = model
    tilted = (rho - sigma * x / (v0 + kappa * theta * maturity)) * x < 0
    return complex(1, 0.25 * np.sign(x) * tilted)


def slow_call(strike, maturity, model):
    """A call on a forward of 1, on a fixed grid in extended precision."""
    x, (nodes, weights) = -np.log(strike), np.polynomial.legendre.leggauss(20)
    edges = np.append(0, np.geomspace(0.05, 1e8, 150)).astype(np.longdouble)
    half, way = np.diff(edges)[:, None] / 2, direction(x, maturity, model)
    u = (edges[:-1, None] + half * (1 + nodes)) * way
    values = integrand(u, x, maturity, np.array(model, np.longdouble), np)
    return float(1 - np.sqrt(strike) / np.pi * (way * np.sum(values * half * weights)).real)


def sweep(count, seed=0):
    """A day to 15 years, strikes out to four SDs, and the Feller condition mostly broken."""
    rng = np.random.default_rng(seed)

    def spread(low, high):
        ends = rng.choice([low, high], count)
        return np.where(rng.random(count) < 0.2, ends, low * (high / low) ** rng.random(count))

    rho = np.clip(rng.uniform(-1.2, 1.2, count), -0.99, 0.99)
    sigma = np.clip(rng.uniform(-0.1, 2.2, count), 0.01, 2)
    model = HestonParameters(spread(0.002, 1), spread(0.05, 10), spread(0.002, 1), sigma, rho)
    maturity = spread(1 / 365, 15)
    deviation = np.clip(np.sqrt(model.v0 * maturity), 0.03, 0.7)
    return np.exp(rng.uniform(-4, 4, count) * deviation), maturity, model


@pytest.mark.parametrize(
    ("model", "maturity", "rate", "dividend", "published"),
    [
        ((0.04, 4, 0.25, 1, -0.5), 1, 0.01, 0.02, 16.0701549170288),  # Lewis
        ((0.0175, 1.5768, 0.0398, 0.5751, -0.5711), 1, 0, 0, 5.785155434),  # Fang and Oosterlee
        ((0.0175, 1.5768, 0.0398, 0.5751, -0.5711), 10, 0, 0, 22.318945791),
        ((0.04, 0.5, 0.04, 1, -0.9), 10, 0, 0, 13.08467014),  # Andersen
        ((0.010201, 6.21, 0.019, 0.61, -0.7), 1, 0.0319, 0, 6.80611331),  # Broadie and Kaya
    ],
)
def test_published_prices(model, maturity, rate, dividend, published):
    ours = heston_price(
        100, 100, maturity, rate, dividend=dividend, **HestonParameters(*model)._asdict()
    )
    assert ours == pytest.approx(published, abs=1e-8)  # they are printed to eight places or more


def test_sweep_agrees_with_the_slow_integral():
    strike, maturity, model = sweep(1000)
    assert np.mean(2 * model.kappa * model.theta < model.sigma**2) > 0.5
    slow = [slow_call(k, t, each) for k, t, *each in zip(strike, maturity, *model, strict=True)]
    error = np.abs(heston_price(1, strike, maturity, 0, **model._asdict()) - slow).max()
    print(f"largest error: {error:.1e} of the spot")
    assert error < 1e-9


def test_the_slow_integral_agrees_with_thirty_digits():
    strike, maturity, model = sweep(4, seed=1)
    for k, t, *each in zip(strike, maturity, *model, strict=True):
        x, way = -np.log(k), direction(-np.log(k), t, each)
        with mpmath.workdps(30):
            exact = [mpmath.mpf(value) for value in each]
            total = mpmath.quad(
                lambda u, x=x, t=t, way=way, exact=exact: integrand(u * way, x, t, exact, mpmath),
                [0, *np.geomspace(0.3, 1e7, 26)],
                method="gauss-legendre",
                maxdegree=4,
            )
        call = float(1 - np.sqrt(k) / np.pi * (way * total).real)
        assert slow_call(k, t, each) == pytest.approx(call, abs=1e-12)


@pytest.mark.parametrize("sigma", [0, 1e-12, 1e-9])
@pytest.mark.parametrize("kappa", [0, 2])
def test_without_vol_of_vol_it_is_black_scholes(sigma, kappa):
    strike, maturity = np.array([[60.0], [100], [150]]), np.array([1 / 365, 1, 15])
    share = -np.expm1(-kappa * maturity) / (kappa * maturity) if kappa else 1
    expected = black_scholes(100, strike, maturity, 0.02, np.sqrt(0.09 - 0.05 * share))
    model = HestonParameters(0.04, kappa, 0.09, sigma, -0.5)._asdict()
    assert heston_price(100, strike, maturity, 0.02, **model) == pytest.approx(expected, abs=1e-6)


def test_a_short_far_option_is_worth_nothing_and_not_less():
    price = heston_price(
        100, 200, 1 / 365, 0, v0=0.007, kappa=0.8, theta=0.007, sigma=0.1, rho=-0.2
    )
    assert 0 <= price < 1e-10


@given(st.floats(30, 300), st.floats(0.003, 15), st.floats(-0.01, 0.1), st.floats(0, 0.08))
def test_calls_and_puts_are_at_parity(strike, maturity, rate, dividend):
    call, put = heston_price(
        100, strike, maturity, rate, dividend=dividend, call=[True, False], **MODEL._asdict()
    )
    forward = 100 * np.exp(-dividend * maturity) - strike * np.exp(-rate * maturity)
    assert call - put == pytest.approx(forward, abs=1e-9)


def test_a_bad_row_is_nan_and_leaves_the_rest():
    prices = heston_price([100, np.nan, -1, 100], 90, [1, 1, 1, 0], 0, **MODEL._asdict())
    assert prices[0] == heston_price(100, 90, 1, 0, **MODEL._asdict())
    assert np.isnan(prices[1:3]).all()
    assert prices[3] == 10
    assert heston_price(100, [], 1, 0, **MODEL._asdict()).shape == (0,)


def test_impossible_parameters_are_named():
    with pytest.raises(SettingsError, match="rho must be from -1 to 1, not 2"):
        heston_price(100, 100, 1, 0, **MODEL._replace(rho=2)._asdict())


@pytest.mark.parametrize("w", [0, 1e-9, -0.3, 3.14159, 9, -15.99, 16, 400])
def test_bessel_functions_are_scipys(w):
    out = np.empty(ORDER)
    spherical_bessel(float(w), out)
    assert out == pytest.approx(spherical_jn(np.arange(ORDER), w), abs=1e-12)


@pytest.fixture
def terms():
    strike, maturity = (
        each.ravel() for each in np.meshgrid(np.arange(80, 125, 5.0), [0.1, 0.5, 2])
    )
    return OptionTerms.on_spot(np.full(27, 100.0), strike, maturity, 0.03, 0.0, strike > 100)


def test_derivatives_are_the_finite_differences(terms):
    grid = HestonGrid(terms)
    slopes = grid.value(MODEL, slopes=True)[:, 1:]
    for slope, step in zip(slopes.T, 1e-5 * np.eye(5), strict=True):
        up, down = (grid.price(HestonParameters(*(MODEL + side * step))) for side in (1, -1))
        assert slope == pytest.approx((up - down) / 2e-5, abs=2e-4)


@pytest.mark.parametrize("truth", [MODEL, (0.3, 6, 0.1, 1.8, 0.4), (0.01, 0.4, 0.04, 0.15, -0.9)])
def test_calibration_recovers_the_parameters(terms, truth):
    found, converged = fit_heston(terms, HestonGrid(terms).price(HestonParameters(*truth)))
    assert converged
    assert found == pytest.approx(truth, rel=2e-3)
    assert not at_limits(found)


def test_one_volatility_is_recovered(terms):
    prices = black_scholes(100, terms.strike, terms.maturity, 0.03, 0.37, call=terms.call)
    assert fit_black(terms, prices) == (pytest.approx(0.37), True)


def test_too_few_quotes_are_refused(terms):
    with pytest.raises(DataError, match="at least 6 quotes"):
        fit_heston(OptionTerms(*(values[:5] for values in terms)), np.ones(5))
