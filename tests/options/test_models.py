"""The surface, its correction, the repair of arbitrage, and the baseline."""

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from options.chains import listed
from scipy.optimize import minimize

from relval.options import black_scholes, implied_vol, run, simulate
from relval.options.chain import Chain
from relval.options.models import correction
from relval.options.models.arbitrage import without_arbitrage
from relval.options.models.daily_quotes import daily_quotes
from relval.options.models.effects import EFFECTS, HABITS
from relval.options.models.fits import LastImpliedVols
from relval.options.quotes import read_history
from relval.options.settings import QuoteSettings


def history(frame):
    return read_history(frame.drop("bid", "ask", strict=False), QuoteSettings())[0]


def headline(frame, **settings):
    return run(frame, models="surface_br", jobs=1, **settings).forecasts.filter(model="surface_br")


def ratio(frame, **settings):
    """The headline's MSE over the baseline's."""
    models = run(frame, models="surface_br", jobs=1, **settings).models
    return models["surface_br"]["mse"] / models["last_iv"]["mse"]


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


def test_a_dividend_that_adjusts_the_strikes_is_no_move():
    quotes = simulate(days=5, noise=0).drop("bid", "ask")
    factor = pl.when(pl.col("date") == quotes["date"].max()).then(0.9).otherwise(1)
    paid = quotes.with_columns(pl.col("spot", "strike", "price") * factor)
    plain, adjusted = (headline(each, window=4)["predicted"] for each in (quotes, paid))
    assert adjusted.to_numpy() == pytest.approx(0.9 * plain.to_numpy(), abs=1e-6)


def test_a_close_is_remembered_by_its_values(exact):
    one, same, other = (
        daily_quotes(Chain.of(rows), rows.carries[0])
        for rows in map(history, [exact, exact, exact.with_columns(pl.col("price") * 1.001)])
    )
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
    usual, sd, baseline = np.array(list(EFFECTS.values())).T
    together = np.array([usual - baseline, usual * np.isin(list(EFFECTS), HABITS)])
    gram = np.linalg.inv(0.4**2 * together.T @ together + np.diag(sd**2))
    pull = gram @ (0.8 * usual + 0.2 * baseline)
    for x, y, z in tables:
        weighted = np.linalg.solve(np.eye(len(y)) + z @ z.T, x).T
        gram, pull = gram + weighted @ x, pull + weighted @ y
    assert correction.most_probable(grams, 1) == pytest.approx(np.linalg.solve(gram, pull))


def test_planted_weights_are_recovered_and_noise_yields_none():
    rng = np.random.default_rng(1)
    for truth in (rng.normal(size=len(EFFECTS)), np.zeros(len(EFFECTS))):
        weights = correction.most_probable(days_of_evidence(truth, rng)[1], 1)
        assert weights == pytest.approx(truth, abs=0.08)


def test_where_nothing_beats_last_iv_the_headline_stays_with_it():
    assert ratio(simulate(days=70, no_edge=True)) < 1.05


def test_stale_marks_that_allow_arbitrage_are_followed():
    quotes, rng = simulate(days=30, noise=0.002).drop("bid", "ask"), np.random.default_rng(0)
    marked = pl.when(
        pl.lit(rng.random(quotes.height) < 0.1) | pl.col("contract").is_first_distinct()
    )
    stale = quotes.with_columns(price=marked.then("price")).with_columns(
        pl.col("price").forward_fill().over("contract")
    )
    assert ratio(stale, window=10) < 1.05


def test_a_spot_that_parity_contradicts_is_not_carried_on():
    quotes = simulate(days=9, noise=0.0001)
    [*_, wrong, _] = quotes["date"].unique().sort()
    spoilt = quotes.with_columns(pl.col("spot") + (pl.col("date") == wrong))
    assert ratio(spoilt, window=8) < 0.4


def test_a_holiday_that_repeats_the_day_before_changes_no_later_forecast():
    quotes = simulate(days=9)
    [*_, before, holiday, last] = quotes["date"].unique().sort()
    shut = quotes.filter(pl.col("date") != holiday)
    repeated = pl.concat([shut, quotes.filter(date=before).with_columns(date=holiday)])
    one, other = headline(shut, window=7), headline(repeated, window=8)
    expected = pytest.approx(one["predicted"].to_numpy(), abs=0.002)
    assert other.filter(date=last)["predicted"].to_numpy() == expected


def test_volatility_falls_once_an_event_that_was_priced_has_come():
    def day(later, spot, event):
        def pricer(strike, years, call):
            vol = np.sqrt(0.04 + event**2 / years)
            return black_scholes(spot, strike, years, 0.04, vol, call=call)

        chain = listed(pricer, np.array([10, 17, 24, 60]) - later, spread=0.02).drop("contract")
        return chain.with_columns(
            pl.col("date", "expiry") + pl.duration(days=later), spot=spot, rate=0.04
        )

    assert ratio(pl.concat([day(-1, 100.0, 0.07), day(0, 92.0, 0)]), window=1) < 0.25
