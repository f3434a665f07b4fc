"""The ledger, against hand-worked cases and a plain loop."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from relval.trading import AccountTerms, Orders, recognise_limit, settle, tradability


def account(closes, targets, limit=0.0, **terms):
    closes, targets = (np.array(each, float).reshape(len(closes), -1) for each in (closes, targets))
    return settle(tradability(closes, limit), Orders.from_targets(targets), AccountTerms(**terms))


def plain_equity(closes, targets, limit, capital, fee, borrow_rate):
    """Cash and shares, a day and an asset at a time."""
    cash, held, marks, equity = capital, np.zeros(closes.shape[1]), np.zeros(closes.shape[1]), []
    for day, row in enumerate(closes):
        cash -= borrow_rate / 252 * np.maximum(-held, 0) @ marks
        for asset in np.flatnonzero(~np.isnan(row)):
            change = targets[day - 1, asset] - held[asset] if day else 0
            move = row[asset] / marks[asset] - 1 if marks[asset] else 0
            marks[asset] = row[asset]
            if not (limit and np.isclose(move * np.sign(change), limit)):
                cash -= change * row[asset] + fee * abs(change) * row[asset]
                held[asset] += change
        equity.append(cash + held @ marks)
    return equity


@given(st.integers(0, 10_000), st.sampled_from([0.0, 0.1]))
def test_equity_equals_a_plain_loop(seed, limit):
    rng = np.random.default_rng(seed)
    closes = 50 * rng.choice([0.9, 0.98, 1.03, 1.1], (40, 3)).cumprod(axis=0)
    closes[rng.random(closes.shape) < 0.2] = np.nan
    targets = rng.choice([-20.0, 0, 0, 10, 30], closes.shape)
    terms = {"capital": 1e6, "fee": 0.002, "borrow_rate": 0.05}
    ledger = account(closes, targets, limit, **terms)
    np.testing.assert_allclose(
        ledger.equity, plain_equity(closes, targets, limit, **terms), rtol=1e-12
    )
    assert ledger.trips["net"].sum() == pytest.approx(ledger.equity[-1] - 1e6)


def test_borrow():
    ledger = account([100] * 12, [-100] * 10 + [0, 0], capital=1e5, borrow_rate=0.03)
    assert ledger.trips["net"].item() == pytest.approx(-11.904762)
    assert ledger.equity[-1] - 1e5 == pytest.approx(-11.904762)


def test_ruin_ends_the_returns():
    ledger = account([100, 100, 150, 250, 90], [-10] * 5, capital=1000)
    assert ledger.ruined and ledger.equity.tolist() == [1000, 1000, 500, -500]


def test_a_decision_earns_only_after_its_fill():
    assert account([100, 200, 210], [1, 1, 1], capital=1000).gross.tolist() == [0, 0, 10]


def test_a_books_legs_fill_together_or_not_at_all():
    closes = tradability(np.array([[10, 10], [10, np.nan], [10, 10.0]]))
    zero = np.zeros(2, int)
    ledger = settle(
        closes,
        Orders(zero, zero, np.arange(2), np.array([5.0, -5]), zero),
        AccountTerms(capital=99),
    )
    assert not ledger.held.any() and ledger.no_price > 0


def test_a_price_limit_is_recognised_only_where_there_is_one():
    moves = np.random.default_rng(0).standard_t(3, (500, 60)) * 0.02
    assert recognise_limit(np.cumprod(1 + moves.clip(-0.1, 0.1), axis=0)) == 0.1
    assert recognise_limit(np.cumprod(1 + moves.clip(-0.9, 0.9), axis=0)) == 0
