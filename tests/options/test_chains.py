"""Fair chains of every kind get no flags from ``screen``, and planted mispricings do."""

import datetime as dt
import warnings

import numpy as np
import polars as pl
import pytest
from options.chains import TODAY, american, flat, heston, listed

from relval.errors import DataError
from relval.options import black_scholes, fit_surface, screen

pytestmark = pytest.mark.filterwarnings("ignore::relval.errors.DataWarning")
QUOTES = pl.col("bid", "ask")


def screened(chain, **options):
    """The table, and all that was noted."""
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        table = screen(chain, **options)
    return table, " ".join(str(each.message) for each in caught)


@pytest.mark.parametrize("pricer", [heston, american(dividend=0.02)], ids=["european", "american"])
def test_mispricings_of_one_spread_are_found_and_nothing_else(pricer):
    chain, rng = listed(pricer, strikes=np.arange(80, 121.0)), np.random.default_rng(0)
    noisy = chain.with_columns(QUOTES + rng.uniform(-0.02, 0.02, chain.height))
    assert screen(noisy)["flag"].count() == 0
    planted = np.zeros(chain.height)
    planted[rng.choice(np.flatnonzero(chain["bid"] > 0.3), 8, replace=False)] = [0.1, -0.1] * 4
    found = screen(noisy.with_columns(QUOTES + planted)).drop_nulls("flag")
    expected = chain.with_columns(flag=np.where(planted > 0, "rich", "cheap")).filter(planted != 0)
    assert dict(found["contract", "flag"].rows()) == dict(expected["contract", "flag"].rows())


def test_a_close_with_no_volume_is_not_a_quote():
    fresh, stale = (listed(flat(vol), days=[60], strikes=np.arange(90, 111)) for vol in (0.15, 0.4))
    traded = pl.col("strike") % 2 == 0
    closes = fresh.with_columns(
        close=pl.when(traded).then("fair").otherwise(stale["fair"][: fresh.height]),
        volume=pl.when(traded).then(1500),
    ).filter(type="call")
    table, notes = screened(
        closes.drop("bid", "ask").rename({"volume": "No. of contracts"}), rate=0.04
    )
    assert "closes with no volume, which are stale (10)" in notes
    assert table["fair_value"].to_numpy() == pytest.approx(table["price"].to_numpy(), abs=0.002)
    marks = closes.drop("bid", "ask").rename({"close": "settlement"})
    assert screen(marks, rate=0.04).height == closes.height


def test_a_quote_with_no_bid_is_not_a_price():
    chain = listed(heston).with_columns(last="ask")
    table, notes = screened(chain.with_columns(bid=pl.col("bid") * (pl.col("bid") > 0.2)))
    assert table.height == chain.filter(pl.col("bid") > 0.2).height
    assert "no bid" in notes


def test_parity_gives_each_expirys_rate():
    def pricer(strike, years, call):
        return flat(rate=0.002 + 0.05 * years)(strike, years, call)

    chain = listed(pricer, days=(35, 365))
    table, notes = screened(chain, rate=0.002)
    assert table["flag"].count() == 0
    assert "contradicts the rate of 0.20%" in notes
    assert fit_surface(chain).term_structure()["rate"][1] == pytest.approx(0.052, abs=2e-4)
    near, far = (
        listed(flat(rate=0.002), [35]),
        listed(flat(rate=0.03), [500], np.arange(60.0, 141, 10)),
    )
    assert screen(pl.concat([near, far]), rate=0.002)["flag"].count() == 0
    with pytest.raises(DataError, match="Add --rate"):
        screen(chain.filter(type="call"))


def test_parity_settles_a_rate_that_is_in_percent_and_else_a_note_asks():
    chain = listed(flat(rate=0.0005)).with_columns(rate=0.05)
    table, notes = screened(chain)
    assert table["flag"].count() == 0
    assert "If the rate is in percent, add --rate-unit percent" in notes
    assert "add --rate-unit percent" in screened(chain.filter(type="call"))[1]
    assert "--rate-unit" not in screened(chain.filter(type="call"), rate_unit="decimal")[1]
    assert "--rate-unit" not in screened(chain.with_columns(rate=0.0005))[1]


def test_one_root_settles_in_the_morning_and_its_twin_at_the_close():
    size = {"days": [21], "strikes": np.arange(94, 107), "spread": 0.008}
    chain = pl.concat([listed(flat(), hours=-6.5, **size), listed(flat(), root="XYZW", **size)])
    assert screen(chain, rate=0.04)["flag"].count() == 0
    fitted, expiry = fit_surface(chain), chain["expiry"][0]
    both = [fitted.price(100, expiry, morning=each) for each in (True, False)]
    assert both == pytest.approx(chain.filter(strike=100, type="call")["fair"].to_list(), abs=1e-3)
    by_root = chain.with_columns(root=pl.col("contract").str.extract("^([A-Z]+)")).drop("contract")
    assert screen(by_root)["flag"].count() == 0


def test_adjusted_contracts_are_left_out():
    def one_and_a_half_shares(strike, years, call):
        return black_scholes(150, strike, years, 0.04, 0.2, call=call)

    standard, adjusted = listed(flat()), listed(one_and_a_half_shares, root="XYZ1")
    table, notes = screened(pl.concat([standard, adjusted]))
    assert (table.height, table["flag"].count()) == (standard.height, 0)
    assert f"deliver something else ({adjusted.height})" in notes


@pytest.mark.parametrize(
    ("carry", "days"),
    [
        ({"dividends": [(20 / 365, 1), (111 / 365, 1)]}, (30, 90, 180)),
        ({"dividends": [(0.2, 1.5), (0.7, 1.5)]}, (30, 91, 182, 365)),
        ({"dividends": [(0.1 + i / 4, 0.6) for i in range(4)], "rate": 0.02}, (45, 365)),
        ({"dividend": 0.06, "rate": 0.01}, (60, 240)),
        ({}, (30, 180)),
    ],
)
def test_a_fair_american_chain_gets_no_flags(carry, days):
    table, notes = screened(listed(american(**carry), days))
    assert table["flag"].count() == 0
    assert "The quotes show American exercise" in notes
    assert table["delta"].abs().max() <= 1 + 1e-6


def test_deltas_of_options_on_futures_are_on_the_forward():
    def pricer(strike, years, call):
        return black_scholes(100 + 150 * years, strike, years, 0.02, 0.5, dividend=0.02, call=call)

    table, notes = screened(listed(pricer, strikes=np.arange(60, 220, 10)))
    assert table["flag"].count() == 0
    assert 0.9 < table["delta"].abs().max() <= 1
    assert "on futures" in notes


def test_maturity_runs_from_the_quotes_time_down_to_the_same_day():
    chain = listed(flat(), (0, 1, 7), np.arange(98, 102.1, 0.25), spread=0.01, hours=5)
    timed = chain.with_columns(date=dt.datetime.combine(TODAY, dt.time(11)))
    earlier = timed.with_columns(QUOTES + 1, date=dt.datetime.combine(TODAY, dt.time(10)))
    table = screen(pl.concat([earlier, timed]), rate=0.04)
    assert (table.height, table["flag"].count()) == (chain.height, 0)
    assert table["fair_iv"].to_numpy() == pytest.approx(0.2, abs=0.002)
    in_utc = timed.with_columns(pl.col("date").dt.offset_by("4h").dt.replace_time_zone("UTC"))
    fitted = fit_surface(in_utc, timezone="America/New_York")
    assert fitted.maturity(TODAY) == pytest.approx(5 / 24 / 365)
    assert fit_surface(timed, expiry_time="15:30").maturity(TODAY) == pytest.approx(4.5 / 24 / 365)
