"""The execution kernel and the ledger, against hand-worked cases and a plain account."""

import runpy
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose

from relval.data import Calendar, Prices
from relval.trading import Orders, PriceLimit, TradingTerms, market_of, recognise_limit, settle
from relval.trading.execution.terms import stamp_duty
from relval.trading.liquidity import with_liquidity
from relval.trading.results.measures import Evaluator

PLAIN = runpy.run_path(str(Path(__file__).with_name("plain_account.py")))


def bars(closes, names="ABCDEF", start=None, **fields):
    closes = np.array(closes, float).reshape(len(closes), -1)
    times = np.arange(len(closes))
    times = times if start is None else np.busday_offset(start, times)
    fields = {name: np.array(each).reshape(closes.shape) for name, each in fields.items()}
    return with_liquidity(Prices(times, tuple(names[: closes.shape[1]]), closes, **fields))


def account(prices, targets, capital=1e6, limit=PriceLimit(), **terms):  # noqa: B008
    prices = prices if isinstance(prices, Prices) else bars(prices)
    orders = Orders.from_targets(np.array(targets, float).reshape(prices.closes.shape))
    return settle(market_of(prices, TradingTerms(**terms), limits=limit), orders, capital)


def rough_market(rng, shape=(90, 4)):
    closes = 50 * rng.choice([0.9, 0.98, 1.03, 1.1], shape).cumprod(axis=0)
    opens = np.vstack([closes[:1], closes[:-1]]) * rng.choice([0.9, 0.99, 1.01, 1.1], shape)
    closes[rng.random(shape) < 0.1] = closes[30:60, 0] = np.nan
    members = (rng.random(shape) < 0.02).cumsum(axis=0) % 2 == 0
    members[:, 0] = True
    return bars(
        closes,
        start="2016-01-04",
        opens=np.where(np.isnan(closes), np.nan, opens),
        unadjusted=closes * np.pi,
        volume=rng.uniform(0, 4000, shape),
        members=members,
        delisting=np.where(rng.random(shape) < 0.02, rng.uniform(-1, 0.3, shape), np.nan),
        spreads=rng.uniform(0, 30, shape),
        borrow_rates=rng.uniform(0, 0.2, shape),
    )


@settings(max_examples=60)
@given(st.integers(0, 10**6), st.booleans(), st.sampled_from([0.0, 10.0]))
def test_the_kernel_equals_a_plain_account_with_every_feature_on(seed, at_open, lot):
    rng = np.random.default_rng(seed)
    prices, books = rough_market(rng), [(0, 1), (1, 2), (0, 2, 3), (3,)]
    orders = {
        bar: {
            (book, asset): shares * rng.choice([-1, 1, 1]) * rng.uniform(0.5, 1)
            for book, assets in enumerate(books)
            if rng.random() < 0.4
            for shares in [rng.choice([0, 100, 900])]
            for asset in assets
        }
        for bar in range(90)
    }
    terms = TradingTerms(
        fee=0.001,
        impact=0.7,
        participation=0.1,
        financing_rate=0.08,
        at_open=at_open,
        lot=lot,
        market="cn",
    )
    multiplier, capital = np.array([1.0, 1, 5, 1]), 2e5
    rows = [(bar, *leg, shares) for bar, own in orders.items() for leg, shares in own.items()]
    bar, book, asset, shares = np.array(rows).T
    tickets = Orders(bar.astype(int), book.astype(int), asset.astype(int), shares, 0 * bar)
    market = market_of(prices, terms, limits=PriceLimit(0.1))._replace(multiplier=multiplier)
    ledger = settle(market, tickets, capital)
    expected = PLAIN["settle"](prices, orders, terms, capital, 0.1, multiplier)
    lived = len(ledger.equity) - ledger.ruined
    for name, values in {"equity": ledger.equity, **ledger.costs}.items():
        # an SD of zero, from running sums, is about 1e-9
        assert_allclose(values[:lived], expected[name][:lived], rtol=1e-7, atol=1e-7, err_msg=name)
    assert ledger.trips["net"].sum() == pytest.approx(ledger.equity[-1] - capital)
    assert_allclose(ledger.gains.sum(axis=1), ledger.gross, atol=1e-6)


def test_a_fill_pays_the_fee_half_the_spread_and_the_square_root_of_its_size():
    prices = bars([100, 102, 100, 100], volume=[1e4] * 4)
    costs = account(prices, [0, 0, 400, 400], fee=0.0005, spread=0.001, impact=0.7).costs
    sigma = np.std([0.02, 100 / 102 - 1], ddof=1)
    assert [costs[kind].sum() for kind in ("fees", "spread", "impact")] == pytest.approx(
        [20, 20, 40_000 * 0.7 * sigma * 0.2]
    )


def test_borrow_by_the_row_and_over_a_weekend():
    ledger = account([100] * 12, [-100] * 10 + [0, 0], borrow_rate=0.03)
    assert ledger.trips["net"].item() == pytest.approx(-11.904762)
    dated = account(bars([100] * 4, start="2024-01-04"), [-100] * 4, borrow_rate=0.0365)
    assert dated.costs["borrow"] == pytest.approx([0, 0, 3, 1])


def test_only_negative_cash_pays_for_financing():
    paid = [
        account([100] * 3, [shares] * 3, 1000, financing_rate=0.252).costs["financing"][-1]
        for shares in (10, 30)
    ]
    assert paid == pytest.approx([0, 2])


def test_ruin_ends_the_returns():
    ledger = account([100, 100, 150, 250, 90], [-10] * 5, capital=1000)
    assert ledger.ruined and ledger.equity.tolist() == [1000, 1000, 500, -500]


def test_a_ruined_account_has_no_sharpe_ratio_though_its_mean_return_is_positive():
    returns = np.array([*[0.5, -0.4] * 20, -1.1])
    evaluator = Evaluator(np.arange(len(returns)), Calendar())
    assert returns.mean() > 0 and np.isnan(list(evaluator.evidence(returns).values())).all()
    assert evaluator.sharpe(returns[:-1]) > 0


def test_a_decision_earns_only_after_its_fill():
    prices = bars([100, 200, 210], opens=[100, 150, 205])
    assert account(prices, [1, 1, 1]).gross.tolist() == [0, 0, 10]
    assert account(prices, [1, 1, 1], at_open=True).gross.tolist() == [0, 50, 10]


def test_a_books_legs_fill_together_and_in_proportion():
    zero = np.zeros(2, int)
    orders = Orders(zero, zero, np.arange(2), np.array([50.0, -100]), zero)
    halted = settle(market_of(bars([[10, 10], [10, np.nan]]), TradingTerms()), orders, 1e6)
    assert not halted.held.any() and halted.unfilled["blocked_no_price"] == 2
    thin = bars([[10, 10]] * 2, volume=[[1e6, 200]] * 2)
    capped = settle(market_of(thin, TradingTerms(participation=0.1)), orders, 1e6)
    assert capped.held[1].tolist() == [10, -20]


def test_a_stated_delisting_is_settled_and_a_halt_takes_the_whole_move():
    closes = [10, 10, 10, np.nan, np.nan, 5]
    stated = account(bars(closes, delisting=[np.nan] * 3 + [-0.3, np.nan, np.nan]), [1] * 6)
    assert stated.held.ravel().tolist() == [
        0,
        1,
        1,
        0,
        0,
        1,
    ] and stated.gross.sum() == pytest.approx(-3)
    left = account(bars(closes, members=[True] * 3 + [False] * 3), [1] * 6)
    assert left.held.ravel().tolist() == [0, 1, 1, 0, 0, 0] and left.gross.sum() == 0
    assert account(closes, [1] * 6).gross.tolist() == [0, 0, 0, 0, 0, -5]


@pytest.mark.parametrize(
    ("code", "start", "before", "close", "is_bought"),
    [
        ("600000", "2021-03-01", 10.0, 11.0, False),
        ("600000", "2021-03-01", 10.0, 10.99, True),
        ("600000", "2021-03-01", 1.24, 1.36, False),
        ("300750.SZ", "2021-03-01", 10.0, 11.0, True),
        ("300750.SZ", "2021-03-01", 10.0, 12.0, False),
        ("300750.SZ", "2020-03-02", 10.0, 11.0, False),
        ("SH688111", "2020-03-02", 10.0, 11.0, True),
        ("SH688111", "2020-03-02", 10.0, 12.0, False),
    ],
)
def test_each_chinese_stock_has_its_own_limit_to_the_tick(code, start, before, close, is_bought):
    quoted = np.array([before, before, close])
    prices = bars(150 * quoted, [code], start, unadjusted=quoted)
    limit = recognise_limit(prices, 0.1, china=True)
    assert account(prices, [0, 1, 1], limit=limit).held[-1, 0] == is_bought


def test_a_stock_whose_moves_stop_at_five_percent_is_under_special_treatment():
    closes = [10, 10.5, 11.03, 10.48, 10.5, 11.03]
    for first, is_bought in ((10, False), (10.4, True)):
        prices = bars(
            [first, *closes[1:3], 10.9 if is_bought else 10.48, *closes[4:]],
            ["600001"],
            "2021-03-01",
        )
        limit = recognise_limit(prices, 0.1, china=True)
        assert account(prices, [0] * 4 + [1, 1], limit=limit).held[-1, 0] == is_bought


def test_a_price_limit_is_recognised_only_where_there_is_one():
    moves = np.random.default_rng(0).standard_t(3, (500, 60)) * 0.02
    for most, limit in ((0.1, 0.1), (0.9, 0)):
        prices = bars(np.cumprod(1 + moves.clip(-most, most), axis=0), [f"S{i}" for i in range(60)])
        assert recognise_limit(prices).usual == limit


def test_stamp_duty_changes_on_its_dates():
    days = ["2005-01-21", "2005-01-24", "2007-05-30", "2008-04-24", "2023-08-25", "2023-08-28"]
    buy, sell = stamp_duty("cn", np.array(days, "datetime64[D]"))
    assert_allclose([buy * 1e4, sell * 1e4], [[20, 10, 30, 10, 0, 0], [20, 10, 30, 10, 10, 5]])


@given(st.integers(0, 10**6))
def test_liquidity_is_that_of_the_last_sixty_bars(seed):
    prices = rough_market(np.random.default_rng(seed), (140, 2))
    expected = [PLAIN["liquidity"](prices, bar, 0) for bar in range(140)]
    assert_allclose(np.c_[prices.volatility[:, 0], prices.value_traded[:, 0]], expected, atol=1e-12)
    assert with_liquidity(replace(prices, volume=None, volatility=None)).volatility is None
