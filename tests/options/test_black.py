"""Black-Scholes, its Greeks, and implied volatility."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.optimize import brentq
from scipy.special import ndtr

from relval.errors import DataError
from relval.options import black_scholes, greeks, implied_vol


def slow_price(spot, strike, maturity, rate, vol, dividend=0.0, call=True):
    sign, deviation = np.where(call, 1, -1), vol * np.sqrt(maturity)
    asset, cash = spot * np.exp(-dividend * maturity), strike * np.exp(-rate * maturity)
    d1 = np.log(asset / cash) / deviation + deviation / 2
    return sign * (asset * ndtr(sign * d1) - cash * ndtr(sign * (d1 - deviation)))


def contracts(count):
    rng = np.random.default_rng(0)
    maturity = np.exp(rng.uniform(np.log(1 / 365), np.log(15), count))
    vol = np.exp(rng.uniform(np.log(0.01), np.log(3), count))
    strike = 100 * np.exp(np.clip(rng.normal(0, 3, count) * vol * np.sqrt(maturity), -5, 5))
    kind = {"dividend": rng.uniform(0, 0.05, count), "call": rng.random(count) < 0.5}
    return (100.0, strike, maturity, rng.uniform(-0.01, 0.1, count)), vol, kind


def test_prices_are_the_textbook_formulas():
    terms, vol, kind = contracts(5000)
    assert black_scholes(*terms, vol, **kind) == pytest.approx(
        slow_price(*terms, vol, **kind), rel=1e-9, abs=1e-11
    )


@pytest.mark.parametrize("call", [True, False])
def test_greeks_are_the_finite_differences(call):
    at = {"spot": 100, "strike": 95, "maturity": 0.7, "rate": 0.04, "vol": 0.3, "dividend": 0.02}

    def moved(name, step):
        return slow_price(**at | {name: at[name] + step}, call=call)

    def slope(name):
        return (moved(name, 1e-5) - moved(name, -1e-5)) / 2e-5

    bend = (moved("spot", 0.01) - 2 * moved("spot", 0) + moved("spot", -0.01)) / 1e-4
    expected = slope("spot"), bend, slope("vol"), -slope("maturity"), slope("rate")
    assert greeks(**at, call=call) == pytest.approx(expected, rel=1e-6)


def test_implied_volatility_round_trips_wherever_the_price_determines_it():
    terms, vol, kind = contracts(200_000)
    price = black_scholes(*terms, vol, **kind)
    # Rounding the price, or the forward behind it, must move the volatility by well under 1e-10.
    _, _, vega, _, _ = greeks(*terms, vol, **kind)
    determined = (price > 1e-250) & (np.spacing(price) * 100 < 1e-10 * vega)
    determined &= np.spacing(np.maximum(100, terms[1])) * 10 * (price > 1e-3) < 1e-10 * vega
    error = np.abs(implied_vol(price, *terms, **kind) - vol)[determined].max()
    print(f"largest error: {error:.1e}, over {determined.sum():,} options")
    assert determined.mean() > 0.85
    assert error < 1e-10


@given(st.floats(70, 140), st.floats(0.1, 5), st.floats(0.02, 0.98), st.booleans())
def test_implied_volatility_is_a_root_finders(strike, maturity, share, call):
    low, high = (slow_price(100, strike, maturity, 0.02, vol, call=call) for vol in (1e-9, 99))
    price = low + share * (high - low)
    slow = brentq(
        lambda vol: slow_price(100, strike, maturity, 0.02, vol, call=call) - price, 1e-9, 99
    )
    assert implied_vol(price, 100, strike, maturity, 0.02, call=call) == pytest.approx(
        slow, abs=1e-10
    )


def test_a_price_outside_its_bounds_is_nan_and_the_others_are_solved():
    vols = implied_vol([1529.75, 1600, 5000, -1, np.nan], 4127.83, 2600, 133 / 252, 0.01)
    assert np.isnan(vols).tolist() == [True, False, True, True, True]
    assert black_scholes(4127.83, 2600, 133 / 252, 0.01, vols[1]) == pytest.approx(1600)


def test_limits():
    assert black_scholes(100, [90, 110], 0, 0.05, 0.2).tolist() == [10, 0]
    assert black_scholes(100, 90, 1, 0, 0) == 10
    assert implied_vol([10, 0], 100, [90, 110], 1, 0).tolist() == [0, 0]
    assert np.isnan(black_scholes([-1, 100, 100], 100, [1, -1, 1], 0, [0.2, 0.2, -0.2])).all()


def test_arguments_broadcast():
    prices = black_scholes(100, [[90], [110]], [0.5, 1, 2], 0.01, 0.2)
    assert implied_vol(prices, 100, [[90], [110]], [0.5, 1, 2], 0.01) == pytest.approx(
        np.full((2, 3), 0.2)
    )
    assert isinstance(implied_vol(5, 100, 100, 1, 0), float)


def test_bad_arguments_are_named():
    with pytest.raises(DataError, match=r"strike \(2,\), maturity \(3,\)"):
        black_scholes(100, [1, 2], [1, 2, 3], 0, 0.2)
    with pytest.raises(DataError, match="call must be True or False"):
        implied_vol(5, 100, 100, 1, 0, call="put")
