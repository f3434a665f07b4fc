"""American prices, against published values, a plain tree, and an integral."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.integrate import quad
from scipy.stats import norm

from relval.errors import DataError, SettingsError
from relval.options import (
    american_greeks,
    american_price,
    black_scholes,
    greeks,
    implied_vol,
    price,
)


def tree(spot, strike, years, rate, vol, dividend, call, steps=3000):
    """A binomial tree about the forward, with Black and Scholes's formula for its last step."""
    dt, sign = years / steps, 1 if call else -1
    up, growth = np.exp(vol * dt**0.5), np.exp((rate - dividend) * dt)
    chance = 1 / (up + 1)
    spots = spot * growth ** (steps - 1) * up ** np.arange(1 - steps, steps, 2)
    values = black_scholes(spots, strike, dt, rate, vol, dividend=dividend, call=call)
    for _ in range(steps - 1):
        values = np.maximum(values, sign * (spots - strike))
        values = np.exp(-rate * dt) * (chance * values[1:] + (1 - chance) * values[:-1])
        spots = spots[:-1] * up / growth
    return max(values[0], sign * (spot - strike))


def test_andersen_lake_and_offengendens_values():
    terms, put = (100, 100, 1, 0.05, 0.25), {"dividend": 0.05, "call": False}
    premium = american_price(*terms, **put) - black_scholes(*terms, **put)
    assert premium == pytest.approx(0.106952702747, abs=2e-6)
    puts = american_price([80, 100, 120], 100, 3, 0.04, 0.2, dividend=0.04, call=False)
    assert puts == pytest.approx([23.22834, 12.60521, 6.482425], abs=1e-5)


@pytest.mark.parametrize("call", [True, False])
@pytest.mark.parametrize(
    ("rate", "dividend", "vol"),
    [
        (0.06, 0.02, 0.3),
        (0.02, 0.09, 0.3),
        (0.1, 0, 0.03),
        (0, -0.03, 0.2),
        (-0.02, 0, 0.2),
        (-0.01, -0.04, 0.1),  # a put has two boundaries
        (-0.04, -0.01, 0.1),  # and here a call has
    ],
)
def test_prices_equal_a_plain_trees(rate, dividend, vol, call):
    for strike in (85, 100, 115):
        ours = american_price(100, strike, 1.5, rate, vol, dividend=dividend, call=call)
        assert ours == pytest.approx(tree(100, strike, 1.5, rate, vol, dividend, call), abs=2e-3)


@pytest.mark.parametrize("when", [0.003, 0.2, 0.499, 0.5])
@pytest.mark.parametrize("strike", [80, 100, 115])
def test_a_call_with_one_dividend_is_an_integral_over_the_spot_on_that_day(when, strike):
    def held_or_exercised(z):
        spot = 100 * np.exp((0.04 - 0.3**2 / 2) * when + 0.3 * when**0.5 * z)
        held = black_scholes(spot - 3, strike, 0.5 - when, 0.04, 0.3)
        return max(spot - strike, held) * norm.pdf(z)

    exact = np.exp(-0.04 * when) * quad(held_or_exercised, -7, 7, epsabs=1e-5, limit=200)[0]
    ours = american_price(100, strike, 0.5, 0.04, 0.3, dividends=[(when, 3)])
    assert ours == pytest.approx(exact, abs=5e-4)


def test_a_put_with_dividends_equals_a_fine_grids():
    """QuantLib 1.44's finite differences, extrapolated from 2,000 and 4,000 steps."""
    cash = [(60 / 365, 1.5), (240 / 365, 1.5)]
    ours = american_price(100, [90, 100, 120], 1, 0.06, 0.25, call=False, dividends=cash)
    assert ours == pytest.approx([4.53476, 8.80099, 22.20317], abs=5e-4)


@given(st.integers(0, 10_000), st.booleans())
def test_prices_keep_their_bounds_and_give_back_their_volatility(seed, has_cash):
    rng = np.random.default_rng(seed)
    strike, years, vol = rng.uniform([60, 0.01, 0.05], [150, 3, 1], (8, 3)).T
    rate, dividend = rng.uniform(-0.03, 0.1, 2)
    terms, call = (100, strike, years, rate), rng.random(8) < 0.5
    kind = {"dividend": dividend, "call": call, "dividends": [(0.3, 2)] if has_cash else None}
    prices = american_price(*terms, vol, **kind)
    assert (prices >= np.where(call, 100 - strike, strike - 100) - 1e-10).all()
    if not has_cash:
        assert (prices >= black_scholes(*terms, vol, dividend=dividend, call=call) - 1e-5).all()
    vols = implied_vol(prices, *terms, exercise="american", **kind)
    telling = american_price(*terms, 0.9 * vol, **kind) < prices - 1e-3
    assert vols[telling] == pytest.approx(vol[telling], rel=1e-4)


def test_where_exercise_never_pays_the_greeks_are_black_and_scholess():
    terms = (100, [85, 100, 120], 0.7, 0.03, 0.25)
    for cash, error in ((None, 1e-4), ([(0.3, 1e-9)], 3e-3)):  # the second is on the lattice
        ours = american_greeks(*terms, dividends=cash)
        assert np.array(ours) == pytest.approx(np.array(greeks(*terms)), rel=error)


def test_theta_is_the_change_with_time_and_an_exercised_put_is_short_stock():
    later, earlier = american_price(100, 105, [0.99, 1.01], 0.05, 0.2, call=False)
    theta = american_greeks(100, 105, 1, 0.05, 0.2, call=False).theta
    assert theta == pytest.approx((later - earlier) / 0.02, rel=1e-3)
    assert american_greeks(50, 100, 1, 0.05, 0.2, call=False) == pytest.approx([-1, 0, 0, 0, 0])


def test_edges_and_refusals():
    assert american_price(100, 110, [0, 1], 0.05, [0.2, 0], call=False) == pytest.approx(10)
    assert np.isnan(american_price([-1, 100, np.nan], 100, 1, 0, [0.2, -0.2, 0.2])).all()
    ignored = american_price(100, 100, 1, 0.05, 0.2, dividends=[(-0.1, 5), (1.1, 5)])
    assert ignored == pytest.approx(black_scholes(100, 100, 1, 0.05, 0.2))
    vols = implied_vol([9, 10, 111], 100, 110, 1, 0.05, call=False, exercise="american")
    assert vols == pytest.approx([np.nan, 0, np.nan], nan_ok=True)
    for cash in ([0.5, 1], [(0.5, -1)], "soon"):
        with pytest.raises(DataError, match="pairs of the years"):
            american_price(100, 100, 1, 0, 0.2, dividends=cash)
    with pytest.raises(SettingsError, match="need exercise='american'"):
        implied_vol(5, 100, 100, 1, 0, dividends=[(0.5, 1)])


def test_the_price_command():
    contract = {"spot": 100, "strike": 90, "days": 180, "rate": 0.04, "dividends": {150: 3}}
    value = price(**contract, vol=0.2, exercise="american")["price"].item()
    assert value == american_price(100, 90, 180 / 365, 0.04, 0.2, dividends=[(150 / 365, 3)])
    assert price(**contract, price=value, exercise="american")["iv"].item() == pytest.approx(0.2)
    with pytest.raises(SettingsError, match="needs --exercise american"):
        price(**contract, vol=0.2)


def test_an_option_at_its_exercise_value_has_no_vega():
    terms = {"spot": 100, "strike": 105, "days": 30, "rate": 0.03, "exercise": "american"}
    assert price(**terms, price=5, put=True).select("iv", "vega").row(0) == (0, 0)
    apart, joined = (
        price(**terms, vol=0.2, dividends=each) for each in (["10=1", "20=1"], ["10=1,20=1"])
    )
    assert joined.equals(apart)
