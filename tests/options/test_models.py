"""The surface, its correction, the repair of arbitrage, and the baseline."""

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.optimize import minimize

from relval.options import black_scholes, implied_vol, run, simulate
from relval.options.chain import Chain
from relval.options.models import correction
from relval.options.models.arbitrage import without_arbitrage
from relval.options.models.daily_quotes import daily_quotes, spot_move
from relval.options.models.effects import EFFECTS
from relval.options.models.fits import LastImpliedVols
from relval.options.quotes import read_history
from relval.options.settings import QuoteSettings


def history(frame):
    return read_history(frame.drop("bid", "ask", strict=False), QuoteSettings())[0]


@pytest.fixture(scope="module")
def exact():
    """One day of Heston's prices."""
    return simulate(days=1, noise=0)


@given(st.integers(0, 10_000), st.sampled_from([0.01, 0.3, 5, 200]))
def test_any_prices_are_made_free_of_arbitrage(exact, assert_no_arbitrage, seed, noise):
    rng = np.random.default_rng(seed)
    rows = history(exact.filter(rng.random(exact.height) < 0.8))
    day = Chain.of(rows)
    price, forward = without_arbitrage(day, day.price + rng.normal(0, noise, len(day)))
    assert_no_arbitrage(rows.frame().with_columns(predicted=price, forward=forward))


def test_the_repair_is_the_nearest_and_leaves_sound_prices_alone(exact):
    day = Chain.of(history(exact.filter(type="call", expiry=exact["expiry"][0])))
    assert without_arbitrage(day, day.price).price == pytest.approx(day.price, abs=1e-12)
    noisy = day.price + np.random.default_rng(0).normal(0, 1, len(day))
    strikes, discount = np.append(0, day.terms.strike), day.terms.discount[0]

    def slack(prices):
        slopes = np.diff([100, *prices]) / np.diff(strikes)
        return [*np.diff([-discount, *slopes, 0]), prices[-1]]

    slow = minimize(
        lambda prices: np.sum((prices - noisy) ** 2),
        day.price,
        constraints={"type": "ineq", "fun": slack},
        tol=1e-12,
    )
    assert min(slack(noisy)) < 0
    assert without_arbitrage(day, noisy).price == pytest.approx(slow.x, abs=1e-5)


def test_last_iv_follows_a_contract_and_else_the_smile():
    calls = simulate(days=2).filter(type="call")
    gone = (pl.int_range(pl.len()) == 13) & (pl.col("date") == calls["date"][0])
    rows = history(calls.filter(~gone))
    before, now = rows.past(0, 1).frame(), rows.now(1, 2)
    baseline = LastImpliedVols.of(Chain.of(rows.past(0, 1)), rows.carries[0])
    prices = dict(zip(now["contract"], baseline.forecast(baseline.chain(now)).price, strict=True))
    vols = implied_vol(*before.select("price", "spot", "strike", "maturity", "rate"))
    between = np.interp(calls["strike"][13], before["strike"][12:14], vols[12:14])
    for row, vol in ((12, vols[12]), (13, between)):
        today = now.frame().filter(contract=calls["contract"][row])
        expected = black_scholes(*today.select("spot", "strike", "maturity", "rate"), vol)
        assert prices[calls["contract"][row]] == pytest.approx(expected.item())


def test_a_dividend_that_adjusts_the_strikes_is_no_move(exact):
    paid = exact.with_columns(pl.col("spot", "strike", "price") * 0.98)
    day, later = (Chain.of(history(frame)) for frame in (exact, paid))
    assert spot_move(100, day.contract, day.terms.strike, later) == pytest.approx(0, abs=1e-12)


def test_a_close_is_remembered_by_its_values(exact):
    one, same = (daily_quotes(Chain.of(history(exact))) for _ in range(2))
    other = daily_quotes(Chain.of(history(exact.with_columns(pl.col("price") * 1.001))))
    assert one is same
    assert one != other


def days_of_evidence(truth, rng, days=60):
    tables = []
    for day in range(days):
        x, z = rng.normal(size=(40, len(EFFECTS))), rng.normal(size=(40, 10 + 2 * (day % 2)))
        y = x @ truth + z @ rng.normal(size=z.shape[1]) + rng.normal(size=40)
        tables.append((x, y, z))
    return tables, [np.column_stack(each).T @ np.column_stack(each) for each in tables]


def test_eliminating_the_shocks_is_generalised_least_squares(monkeypatch):
    monkeypatch.setattr(correction, "_UPDATES", 1)
    tables, grams = days_of_evidence(np.ones(len(EFFECTS)), np.random.default_rng(0), days=4)
    usual = np.array(list(EFFECTS.values()))
    gram, pull = np.linalg.inv(np.outer(usual, usual) + 0.49 * np.eye(len(usual))), 0
    for x, y, z in tables:
        weighted = np.linalg.solve(np.eye(len(y)) + z @ z.T, x).T
        gram, pull = gram + weighted @ x, pull + weighted @ y
    assert correction.most_probable(grams, 1) == pytest.approx(np.linalg.solve(gram, pull))


def test_planted_weights_are_recovered_and_noise_yields_none():
    rng = np.random.default_rng(1)
    for truth in (rng.normal(size=len(EFFECTS)), np.zeros(len(EFFECTS))):
        weights = correction.most_probable(days_of_evidence(truth, rng)[1], 1)
        assert weights == pytest.approx(truth, abs=0.08)


def test_with_one_day_to_learn_from_the_headline_is_the_surface():
    result = run(simulate(days=4), models="surface_br,surface", window=1, jobs=1)
    ours, prior = (result.forecasts.filter(model=name) for name in ("surface_br", "surface"))
    assert ours["predicted"].to_numpy() == pytest.approx(prior["predicted"].to_numpy())
