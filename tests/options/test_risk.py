"""A book's risk: brokers' files, Greeks and scenarios, hedges, and value at risk."""

import datetime as dt

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from options.chains import TODAY, flat, listed

from relval import options
from relval.errors import DataError
from relval.options.desk.value_at_risk import coverage, expected_shortfall, value_at_risk

DAY, NEAR, FAR = dt.date(2024, 1, 2), dt.date(2024, 3, 15), dt.date(2024, 9, 20)
RATE, VOL = 0.05, 0.25
BOOK = [(NEAR, 100.0, "call", -10), (FAR, 112.5, "put", 4)]  # the second isn't listed
PRICERS = {
    "european": (options.black_scholes, options.greeks),
    "american": (options.american_price, options.american_greeks),
}


def chain(exercise="european"):
    rows = [
        (f"OAK{expiry:%y%m%d}{kind[0].upper()}{strike * 1000:08}", expiry, float(strike), kind)
        for expiry in (NEAR, FAR)
        for kind in ("call", "put")
        for strike in range(85, 120, 5)
    ]
    table = pl.DataFrame(rows, ["contract", "expiry", "strike", "type"], orient="row")
    years = (table["expiry"] - DAY).dt.total_days() / 365
    price = PRICERS[exercise][0](
        100, table["strike"], years, RATE, VOL, call=table["type"] == "call"
    )
    return table.with_columns(date=DAY, bid=price - 0.01, ask=price + 0.01, spot=100.0, rate=RATE)


EXPORTS = {
    "occ": "symbol,qty\nOAK   240315C00100000,-10\nOAK240920P00112500,4\nOAK,300\nELM,50\n",
    "fidelity": "Account Number,Symbol,Description,Quantity,Type\nX1,SPAXX**,MONEY MARKET,,Cash\n"
    "X1, -OAK240315C100,OAK MAR 15 2024 $100 CALL,-10,Margin\nX1,OAK,OAK INC,300,Cash\n"
    "X1, -OAK240920P112.5,OAK SEP 20 2024 $112.50 PUT,4,Margin\n",
    "schwab": '"Positions for account 1"\n\n"Symbol","Qty (Quantity)","Security Type"\n'
    '"OAK 03/15/2024 100.00 C","-10","Option"\n"OAK 09/20/2024 112.50 P","4","Option"\n'
    '"ELM 09/20/2024 20.00 P","9","Option"\n"OAK","300","Equity"\n"Account Total","--","--"\n',
    "ibkr": "Statement,Header,Field Name,Field Value\n"
    "Open Positions,Header,DataDiscriminator,Asset Category,Symbol,Quantity,Mult\n"
    "Open Positions,Data,Summary,Stocks,OAK,300,1\n"
    "Open Positions,Header,DataDiscriminator,Asset Category,Symbol,Quantity,Mult\n"
    "Open Positions,Data,Summary,Equity and Index Options,OAK 15MAR24 100 C,-10,100\n"
    "Open Positions,Data,Summary,Equity and Index Options,OAK 20SEP24 112.5 P,4,100\n",
    "etrade": "Symbol,Quantity\nOAK Mar 15 '24 $100 Call,-10\n"
    "OAK Sep 20 '24 $112.50 Put,4\nOAK,300\n",
    "columns": "underlying;expiry;strike;type;side;contracts\nOAK;15.03.2024;100;C;short;10\n"
    "OAK;20.09.2024;112,5;P;long;4\nOAK;;;;long;300\n",
}


@pytest.mark.parametrize("broker", EXPORTS)
def test_positions_as_brokers_export_them(tmp_path, broker):
    (tmp_path / "book.csv").write_text(EXPORTS[broker])
    result = options.risk(tmp_path / "book.csv", chain())
    assert result.positions["expiry", "strike", "type", "quantity"].rows() == BOOK
    shares = result.models["book"]["delta_shares"] - result.positions["delta_shares"].sum()
    assert shares == pytest.approx(300)
    assert ("ELM" in EXPORTS[broker]) == any("ELM" in note for note in result.summary()["notes"])
    assert ("ELM" in EXPORTS[broker]) == ("leaves out 1 of 4" in result.verdict.text)


@pytest.mark.parametrize(
    ("book", "message"),
    [
        ({"OAK 100 Call March": 1}, "row 1.*can't be read"),
        ({"ELM240315C00100000": 1, "OAK": 5}, "no live option on OAK"),
        ({"OAK240315C00100000": 1, "OAK240315X00100000": 1}, "no contract.*If it is"),
        ({"OAK231215C00100000": 1}, "no live option"),
    ],
)
def test_a_book_that_cannot_be_valued_is_refused(book, message):
    with pytest.raises(DataError, match=message):
        options.risk(book, chain())


@pytest.mark.parametrize("exercise", PRICERS)
def test_greeks_and_scenarios_are_the_pricers(exercise):
    book = {"OAK240315C00100000": -10, "OAK240920P00112500": 4, "OAK": 300}
    result, (price, greeks) = options.risk(book, chain(exercise)), PRICERS[exercise]
    strike, call, units = np.array([100, 112.5]), np.array([True, False]), np.array([-1000, 400])
    years = np.array([(NEAR - DAY).days, (FAR - DAY).days]) / 365
    for name, values in greeks(100, strike, years, RATE, VOL, call=call)._asdict().items():
        np.testing.assert_allclose(result.positions[name], values, rtol=5e-3)

    def worth(move, bump):
        spot = 100 * (1 + move)
        return units @ price(spot, strike, years, RATE, VOL + bump, call=call) + 300 * spot

    assert result.models["book"]["value"] == pytest.approx(worth(0, 0), abs=3)
    expected = [worth(move, bump) - worth(0, 0) for move, bump, _ in result.scenarios.iter_rows()]
    np.testing.assert_allclose(result.scenarios["profit"], expected, atol=3)
    assert result.by_expiry["vega_per_point"].sum() == pytest.approx(
        (worth(0, 1e-4) - worth(0, -1e-4)) * 50, rel=5e-3, abs=0.5
    )


def test_the_hedges_cancel_the_greeks_and_most_of_the_risk():
    quotes = options.simulate(days=60, noise=0.0001)
    puts = quotes.filter(date=pl.col("date").max(), type="put")["contract"]
    result = options.risk({puts[1]: -300, puts[20]: 100}, quotes, level="95%")
    book, shares, full = result.models.values()
    assert abs(shares["delta_shares"]) <= 0.5 and abs(full["delta_shares"]) <= 0.5
    for greek in ("gamma_shares", "vega_per_point"):
        assert abs(full[greek]) < 0.05 * abs(book[greek])
    assert full["value_at_risk"] < shares["value_at_risk"] < book["value_at_risk"]
    traded = dict(result.hedges.filter(hedge="fully_hedged")["contract", "quantity"].iter_rows())
    rows = [(puts[1], -300.0), (puts[20], 100.0), *traded.items()]
    after = options.risk(pl.DataFrame(rows, ["asset", "shares"], orient="row"), quotes, level=0.95)
    assert after.models["book"]["value_at_risk"] == pytest.approx(full["value_at_risk"])
    assert "needs 99 days' moves" in options.risk({puts[1]: 1}, quotes, window=5).verdict.text


def test_a_past_days_move_gives_about_what_that_day_did():
    """On the last day, today's book is nearly the one that was held through it."""
    quotes = options.simulate(days=12, noise=0)
    dates, name = quotes["date"].unique().sort(), "2015-04-17-put0"
    prices = quotes.filter(contract=name)["price"]
    replayed = options.risk({name: 1}, quotes).profits
    assert replayed["date"].to_list() == dates[1:].to_list()
    assert np.corrcoef(replayed["book"], prices.diff()[1:])[0, 1] > 0.95
    assert replayed["book"].std() == pytest.approx(100 * prices.diff().std(), rel=0.25)


@given(seed=st.integers(0, 1000), days=st.integers(99, 300))
def test_shortfall_lies_between_value_at_risk_and_the_worst_loss(seed, days):
    profits = np.random.default_rng(seed).standard_t(3, days)
    limit, shortfall = value_at_risk(profits, 0.99), expected_shortfall(profits, 0.99)
    assert limit - 1e-9 <= shortfall <= -profits.min() + 1e-9


def test_coverage_holds_on_like_days_and_fails_on_ever_wilder_ones():
    rng = np.random.default_rng(0)
    tests = [coverage(rng.standard_t(4, 400), 0.99) for _ in range(30)]
    days, exceeded = np.sum([each[:2] for each in tests], axis=0)
    assert 0.007 < exceeded / days < 0.013
    assert coverage(rng.normal(size=400) * 1.02 ** np.arange(400), 0.99).coverage_p < 0.001


def test_an_option_with_no_quote_settles_as_its_root_does():
    size = {"days": [7], "strikes": np.arange(96, 105), "spread": 0.008}
    morning, close = listed(flat(), hours=-6.5, **size), listed(flat(), root="XYZW", **size)
    quotes = pl.concat([morning.filter(pl.col("strike") != 100), close])
    book = {"XYZ240322C00100000": 1, "XYZ240322C00100500": 1, "XYZW240322C00100500": 1}
    positions = options.risk(book, quotes, rate=0.04).positions
    years = np.array([7 - 6.5 / 24, 7 - 6.5 / 24, 7]) / 365
    fair = flat()(np.array([100, 100.5, 100.5]), years, True)
    np.testing.assert_allclose(positions["price"], fair, atol=2e-3)
    assert positions["contract"][2] == "XYZW 2024-03-22 100.5 call"


def test_an_option_with_no_bid_on_its_last_day_has_not_expired():
    quotes = listed(flat(), (0, 7), np.arange(98, 102.1, 0.5), spread=0.01, hours=5)
    timed = quotes.with_columns(date=dt.datetime.combine(TODAY, dt.time(11)))
    result = options.risk({"XYZ240315P00095000": -100}, timed, rate=0.04)
    worst = result.scenarios.filter(spot_move=-0.1, vol_move=0)["profit"].item()
    assert worst == pytest.approx(-100 * 100 * 5, rel=1e-3)


def test_the_report_says_what_it_assumed_and_what_it_cannot_test():
    notes = options.risk({"ELM240315C00100000": 1}, chain().drop("contract")).summary()["notes"]
    assert any("taken to be ELM" in note for note in notes)
    quotes = options.simulate(days=14, assets=3)
    holed = quotes.filter(pl.col("date") != quotes["date"].unique().sort()[7])
    result = options.risk({"2015-04-17-put0": 1}, holed, level=0.9)
    assert "of 3 days, which are too few to test it" in result.verdict.text
    assert any("1 of the 12 moves span" in note for note in result.notes)


def test_a_scenario_that_is_asked_for_twice_is_shown_once():
    result = options.risk({"OAK240315C00100000": 1}, chain(), spot_moves=[0.1, 0, 0], vol_moves=[0])
    assert result.scenarios["spot_move"].to_list() == [0, 0.1]
