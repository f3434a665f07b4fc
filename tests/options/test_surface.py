"""``fit_surface`` and ``options surface``."""

import datetime as dt

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from options.chains import TODAY, american, assert_free_of_arbitrage, flat, heston, listed
from scipy.optimize import isotonic_regression
from scipy.stats import lognorm

from relval.errors import DataError, StoreError
from relval.options import (
    american_greeks,
    black_scholes,
    fit_surface,
    greeks,
    load_surface,
    simulate,
    surface,
)
from relval.options.surfaces.price_grid import rising

pytestmark = pytest.mark.filterwarnings("ignore::relval.errors.DataWarning")


def after(days):
    return TODAY + dt.timedelta(days)


@pytest.fixture(scope="module")
def fitted():
    return fit_surface(listed(heston, spread=0.02))


def test_it_gives_the_true_prices_forwards_and_discounts_listed_or_not(fitted):
    strikes = np.array([86.3, 97.1, 100, 104.4, 111])
    for days, error in ((30, 0.002), (90, 0.002), (130, 0.04)):
        years = days / 365
        assert fitted.discount(after(days)) == pytest.approx(np.exp(-0.04 * years), abs=1e-4)
        assert fitted.forward(after(days)) == pytest.approx(100 * np.exp(0.03 * years), abs=0.01)
        for call in (True, False):
            prices = fitted.price(strikes, after(days), call)
            assert prices == pytest.approx(heston(strikes, years, call), abs=error)


def test_a_flat_market_has_black_and_scholess_volatility_greeks_and_density():
    fitted, strikes = fit_surface(listed(flat(), spread=0.01)), np.array([92.0, 100, 109])
    for days in (10, 90, 120, 400):
        years, expiry = days / 365, after(days)
        assert fitted.vol(strikes, expiry) == pytest.approx(0.2, abs=3e-4)
        expected = np.array(greeks(100, strikes, years, 0.04, 0.2))
        assert np.array(fitted.greeks(strikes, expiry)) == pytest.approx(expected, rel=0.02)
        law = lognorm(0.2 * years**0.5, scale=100 * np.exp(0.02 * years))
        assert fitted.density(strikes, expiry) == pytest.approx(law.pdf(strikes), rel=0.02)
    assert fitted.term_structure()["risk_reversal"].abs().max() < 2e-4


def test_the_risk_reversal_is_at_a_delta_of_a_quarter(fitted):
    row, strikes = fitted.term_structure().row(1, named=True), np.linspace(85, 115, 3001)
    vols = fitted.vol(strikes, row["expiry"])
    delta = greeks(row["forward"], strikes, 90 / 365, 0, vols).delta
    call, put = np.interp([-0.25, -0.75], -delta, vols)
    assert row["risk_reversal"] == pytest.approx(call - put, abs=1e-5)
    assert row["butterfly"] == pytest.approx((call + put) / 2 - row["atm_vol"], abs=1e-5)


@given(st.integers(0, 10_000), st.sampled_from([0.01, 0.1, 0.5]))
def test_whatever_the_quotes_there_is_no_arbitrage_anywhere(seed, noise):
    rng = np.random.default_rng(seed)

    def wild(strike, years, call):
        _, group = np.unique(years, return_inverse=True)
        log_vol = rng.normal(0, 0.4, 4)[group] + rng.normal(0, noise, len(strike))
        return flat(0.3 * np.exp(log_vol))(strike, years, call)

    chain = listed(wild, days=(2, 20, 21, 200), spread=0.02)
    fitted = fit_surface(chain.filter(rng.random(chain.height) < 0.7), exercise="european")
    assert_free_of_arbitrage(fitted, [*range(1, 30), 100, 199, 200, 201, 900, 30_000])


def test_pooling_is_isotonic_regression():
    values, weights = np.random.default_rng(0).random((2, 30, 3))
    slow = [isotonic_regression(y, weights=w).x for y, w in zip(values.T, weights.T, strict=True)]
    assert rising(values, weights) == pytest.approx(np.transpose(slow))


def test_the_forward_is_found_from_calls_alone():
    calls = simulate(days=1, noise=0, assets=15).filter(type="call")
    fitted = fit_surface(calls.with_columns(spot=100.5))  # the true spot is 100
    expiry = calls["expiry"][0]
    assert fitted.forward(expiry) * fitted.discount(expiry) == pytest.approx(100, abs=0.1)


def test_a_wild_quote_does_not_move_the_surface():
    exact = simulate(days=1, noise=0).drop("bid", "ask")
    fitted = fit_surface(exact.with_columns(pl.col("price") + 3 * (pl.int_range(pl.len()) == 22)))
    prices = fitted.price(exact["strike"], exact["expiry"], exact["type"] == "call")
    assert prices == pytest.approx(exact["price"].to_numpy(), abs=0.02)


def test_the_move_priced_for_an_event_is_found():
    def pricer(strike, years, call):
        variance = 0.04 * years + 0.06**2 * (years > 17 / 365)
        return black_scholes(100, strike, years, 0.04, np.sqrt(variance / years), call=call)

    chain = listed(pricer, days=(7, 14, 21, 28, 35), spread=0.02)
    assert fit_surface(chain).event_move(after(18)) == pytest.approx(0.06, abs=0.001)
    [(first, last, move)] = surface(chain).events.rows()
    assert (first, last, move) == (after(15), after(21), pytest.approx(0.06, abs=0.001))
    assert surface(listed(flat(), days=(7, 14, 21, 28, 35))).events.is_empty()


def test_an_american_chain_gives_its_dividends_prices_and_greeks():
    cash = [(45 / 365, 1.2), (136 / 365, 1.2)]
    chain = listed(american(dividends=cash))
    fitted = fit_surface(chain)
    assert fitted.exercise == "american"
    assert fitted.dividends["amount"].to_list() == pytest.approx([1.2, 1.2], abs=0.05)
    assert abs((fitted.dividends["date"][0] - after(45)).days) <= 2
    terms = chain["strike"], chain["expiry"], chain["type"] == "call"
    assert fitted.price(*terms) == pytest.approx(chain["fair"].to_numpy(), abs=0.025)
    expected = american_greeks(100, 100, 90 / 365, 0.05, 0.27, call=False, dividends=cash)
    assert fitted.greeks(100, after(90), False).delta == pytest.approx(expected.delta, abs=0.005)
    assert_free_of_arbitrage(fitted, [1, 30, 44, 46, 90, 400])
    strikes = np.linspace(1, 400, 4000)
    for days, sign in ((30, -1), (46, 1), (46, -1), (180, 1), (900, 1), (900, -1)):
        prices = fitted.price(strikes, after(days), sign > 0)
        european = fitted.price(strikes, after(days), sign > 0, european=True)
        assert (prices > np.maximum(european, sign * (fitted.spot - strikes)) - 1e-9).all()
        slopes = -sign * np.diff(prices) / np.diff(strikes)
        assert np.diff(prices, 2).min() > -1e-10
        assert -1e-9 < slopes.min() < slopes.max() < 1 + 1e-6


def test_given_dividends_price_calls_alone(tmp_path):
    chain = listed(american(dividends=[(45 / 365, 2)])).filter(type="call")
    (tmp_path / "paid.csv").write_text("Ex-Dividend Date,Amount\n2024-01-29,2\n2024-04-29,2\n")
    fitted = fit_surface(chain, rate=0.05, exercise="american", dividends=tmp_path / "paid.csv")
    assert fitted.dividends.rows() == [(after(45), 2.0)]
    prices = fitted.price(chain["strike"], chain["expiry"])
    assert prices == pytest.approx(chain["fair"].to_numpy(), abs=0.025)


def test_it_saves_loads_and_plots(fitted, tmp_path):
    again = load_surface(fitted.save(tmp_path / "kept"))
    assert again.price(101, "2024-05-01") == fitted.price(101, after(47))
    assert again.plot().layout.title.text == "Smiles"
    with pytest.raises(StoreError, match="--overwrite"):
        fitted.save(tmp_path / "kept")
    fitted.save(tmp_path / "kept", overwrite=True)
    with pytest.raises(StoreError, match="holds no surface"):
        load_surface(tmp_path)


def test_bad_arguments(fitted):
    assert np.isnan(fitted.vol([0, -5, np.nan], after(30))).all()
    assert fitted.vol([], after(30)).shape == (0,)
    with pytest.raises(DataError, match="is not after the quotes"):
        fitted.vol(100, TODAY)
    for expiry in (0.5, "soon"):
        with pytest.raises(DataError, match="must be a date"):
            fitted.forward(expiry)
    with pytest.raises(DataError, match="at least 3 quotes"):
        fit_surface(listed(flat()).head(2), rate=0.04)


def test_the_command(cli, tmp_path):
    listed(heston).write_csv(tmp_path / "chain.csv")
    summary = cli("options", "surface", "chain.csv", "--out", "fit", "--json").json
    assert (summary["exercise"], summary["models"]["surface"]["inside_share"]) == ("european", 1)
    page = (tmp_path / "fit" / "report.html").read_text("utf-8")
    assert all(title in page for title in ("Smiles", "Term structure", "butterflies", "density"))
    assert load_surface("fit").vol(100, after(30)) == pytest.approx(0.17, abs=0.01)
    assert cli("options", "surface", "chain.csv", "--event", "2030-01-01").status == 2
