"""Fair chains of every kind get no flags from ``screen``, and planted mispricings do."""

import datetime as dt
import warnings

import numpy as np
import polars as pl
import pytest
from options.chains import TODAY, american, flat, heston, listed

from relval.errors import DataError
from relval.options import black_scholes, fit_surface, screen, surface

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


@pytest.mark.parametrize(("kind", "dividend"), [("put", 0.0), ("call", 0.03)])
def test_one_kind_alone_finds_a_forward_that_the_file_has_wrong(kind, dividend):
    chain = listed(heston, (7, 14, 30, 60, 90, 180, 365), np.arange(50, 160, 2.5))
    one_kind = chain.filter(type=kind).with_columns(dividend=dividend)
    slices = fit_surface(one_kind, rate=0.04).term_structure()
    np.testing.assert_allclose(slices["forward"], 100 * np.exp(0.03 * slices["days"] / 365), 1e-3)
    whole = fit_surface(chain).term_structure()
    np.testing.assert_allclose(slices["atm_vol"], whole["atm_vol"], atol=2e-3)


@pytest.mark.parametrize(("contango", "lowest"), [(100, 60), (0, 60), (0, 90)])
def test_calls_alone_find_their_futures(contango, lowest):
    def pricer(strike, years, call):
        forward = 100 + contango * years
        return black_scholes(forward, strike, years, 0.02, 0.5, dividend=0.02, call=call)

    calls = listed(pricer, strikes=np.arange(lowest, 220, 5)).filter(type="call")
    slices = fit_surface(calls, rate=0.02, underlying_kind="future").term_structure()
    np.testing.assert_allclose(slices["forward"], 100 + contango * slices["days"] / 365, 0.01)


def test_a_note_says_what_the_quotes_cannot_show():
    chain = listed(heston, days=[30])
    outside = chain.filter((pl.col("strike") > 100) == (pl.col("type") == "call"))
    closes = chain.drop("bid", "ask").rename({"fair": "price"})
    for quotes in (outside, closes):
        assert "can't show their style" in screened(quotes, rate=0.04)[1]
    assert "can't show their style" not in screened(chain)[1]
    assert "add --dividends" in screened(outside, rate=0.04, exercise="american")[1]
    with pytest.raises(DataError, match=r"has no rate, and parity can't imply one.*Add --rate"):
        screen(outside)


def test_a_screen_that_flags_much_of_the_chain_blames_its_own_fit():
    chain = listed(american(dividends=[(0.2, 4)]), days=[180])
    assert "may misfit" in screened(chain, exercise="european")[1]


def test_the_reports_fair_values_are_the_saved_surfaces():
    result = surface(listed(american(), days=[30, 180]))
    table = result.quotes
    prices = result.saved.price(table["strike"], table["expiry"], table["type"] == "call")
    np.testing.assert_allclose(table["fair_value"], prices, atol=1e-12)


def test_an_expiry_must_be_a_whole_date():
    fitted = fit_surface(listed(heston, days=[30]))
    for expiry in ("20240419", "2024-04", ["2024-04-19", "2025"], 20240419):
        with pytest.raises(DataError, match="must be a date"):
            fitted.vol(100, expiry)


def test_european_greeks_hold_cash_dividends_fixed():
    def value(strike, years, call, spot=100, rate=0.04, later=0):
        net = spot - 4 * np.exp(-rate * (73 / 365 - later))
        return black_scholes(net, strike, years - later, rate, 0.2, call=call)

    chain = listed(value, days=[146])
    paid = pl.DataFrame({"date": [TODAY + dt.timedelta(73)], "amount": [4.0]})
    greeks = fit_surface(chain, rate=0.04, dividends=paid).greeks(95, chain["expiry"][0])
    slopes = {"delta": ("spot", 100), "theta": ("later", 0), "rho": ("rate", 0.04)}
    for greek, (name, at) in slopes.items():
        up, down = (value(95, 0.4, True, **{name: at + step}) for step in (1e-5, -1e-5))
        assert getattr(greeks, greek) == pytest.approx((up - down) / 2e-5, rel=1e-3)
