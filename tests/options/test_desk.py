"""Hedging and the backtest: against plain recomputations, planted truths, and the future."""

import datetime as dt
import re
import shlex
from pathlib import Path

import numpy as np
import polars as pl
import pytest

import relval
from relval import options
from relval.errors import DataError, DataWarning

PRICES = pl.col("price", "bid", "ask")


class Holds:
    """Always wants the same contracts."""

    def __init__(self, wanted):
        self.wanted = wanted

    def fit(self, past, seed):
        pass

    def step(self, state, now):
        return [self.wanted.get(name, 0) for name in now["contract"]], state


class SavedHolds(Holds):
    """Always wants one call, and can be saved."""

    def __init__(self):
        super().__init__({"call90-0": 1})

    def to_arrays(self):
        return {}

    def from_arrays(self, arrays):
        return self


class HalfDelta:
    def fit(self, past, seed):
        pass

    def step(self, state, now):
        return now["delta"] / 2, state


def flat_market(spots, expiry, pricer=options.black_scholes, rate=0.03):
    """Five strikes of two expiries at a volatility of 20%, 0.1 wide."""
    dates = np.busday_offset("2024-01-01", np.arange(len(spots)))
    rows = [
        (date, f"{kind}{strike}-{months}", last, float(strike), kind, spot)
        for date, spot in zip(dates.tolist(), spots, strict=True)
        for months, last in enumerate((expiry, dt.date(2024, 9, 20)))
        for kind in ("call", "put")
        for strike in (90, 95, 100, 105, 110)
        if date < last
    ]
    table = pl.DataFrame(
        rows, ["date", "contract", "expiry", "strike", "type", "spot"], orient="row"
    )
    years = (table["expiry"] - table["date"]).dt.total_days() / 365
    price = pricer(table["spot"], table["strike"], years, rate, 0.2, call=table["type"] == "call")
    return table.with_columns(price=price, bid=price - 0.05, ask=price + 0.05, rate=rate).filter(
        pl.col("bid") > 0
    )


@pytest.fixture(scope="module")
def heston():
    return options.simulate(days=50, assets=5, noise=0, seed=2)


@pytest.fixture(scope="module")
def hedged(heston):
    return options.hedge(heston, models=["surface_br", "hull_white", "heston", HalfDelta], jobs=1)


def test_the_gain_is_that_of_the_deltas_and_the_quotes(heston, hedged):
    dates = heston["date"].unique().sort()
    before = pl.col("date").replace_strict(dates[1:], dates[:-1], default=None)
    later = heston.select(before, "contract", later=pl.col("price"), moved=pl.col("spot"))
    rows = (
        hedged.forecasts.drop_nulls("actual")
        .join(heston, ["date", "contract"])
        .join(later, ["date", "contract"])
    )
    error = pl.col("later") - pl.col("price") - pl.col("delta") * (pl.col("moved") - pl.col("spot"))
    squares = dict(rows.group_by("model").agg((error**2).sum()).iter_rows())
    for name, measures in hedged.models.items():
        assert measures["gain_share"] == pytest.approx(1 - squares[name] / squares["black"])
    black = rows.filter(model="black")
    years = (black["expiry"] - black["date"]).dt.total_days() / 365
    terms, call = (black["spot"], black["strike"], years, 0.03), black["type"] == "call"
    vol = options.implied_vol(black["price"], *terms, call=call)
    np.testing.assert_allclose(
        black["delta"], options.greeks(*terms, vol, call=call).delta, atol=1e-6
    )


def test_deltas_that_move_the_smile_gain_on_heston_quotes(hedged):
    gains = {name: measures["gain_share"] for name, measures in hedged.models.items()}
    assert gains["heston"] > 0.2 and gains["hull_white"] > 0.2 and gains["HalfDelta"] < 0
    assert gains["surface_br"] > 0.8 * gains["heston"]
    assert "surface_br hedges better than black" in hedged.verdict.text


@pytest.mark.parametrize(
    ("command", "models", "tables"),
    [
        (options.hedge, "surface_br,hull_white,heston,hs_br", ["forecasts"]),
        (options.backtest, "screen,surface", ["forecasts", "positions"]),
    ],
)
def test_later_quotes_change_no_earlier_decision(command, models, tables):
    quotes = options.simulate(days=16, assets=5, mispricing=0.02)
    cut = pl.col("date") <= quotes["date"].unique().sort()[12]
    jolted = quotes.with_columns(pl.when(cut).then(PRICES).otherwise(PRICES * 1.1))
    whole, *others = (
        command(each, models=models, rounds=5, jobs=1)
        for each in (quotes, jolted, quotes.filter(cut))
    )
    outcomes = ["predicted", "actual", "rehedge_cost"]
    for name in tables:
        decided = whole.table(name).filter(cut).drop(outcomes, strict=False)
        assert decided.height
        for other in others:
            assert other.table(name).filter(cut).drop(outcomes, strict=False).equals(decided)


def test_a_dividend_that_adjusts_the_strikes_changes_no_error_and_no_profit():
    quotes = options.simulate(days=16, assets=5, noise=0)
    after = pl.col("date") > quotes["date"].unique().sort()[12]
    scaled = pl.col("price", "bid", "ask", "strike", "spot")
    adjusted = quotes.with_columns(pl.when(after).then(scaled * 0.97).otherwise(scaled))
    rule = Holds({"2015-04-17-call0": 3})
    same, other = (
        options.backtest(each, models=[rule], jobs=1).returns for each in (quotes, adjusted)
    )
    np.testing.assert_allclose(other["gross"], same["gross"], atol=1e-4)
    errors = (options.hedge(each, models="heston", jobs=1) for each in (quotes, adjusted))
    assert np.divide(*(each.models["black"]["rmse"] for each in errors)) == pytest.approx(
        1, abs=0.03
    )


def test_the_profit_is_a_plain_account_through_an_expiry():
    spots = 100 * np.exp(np.random.default_rng(1).normal(0, 0.01, 24).cumsum())
    expiry = dt.date(2024, 1, 26)
    quotes, wanted = flat_market(spots, expiry), {"call95-0": -3, "put105-0": 2, "put100-1": 1}
    result = options.backtest(quotes, models=[Holds(wanted)], multiplier=10, fee_bps=2, jobs=1)
    spot_on = dict(quotes.select("date", "spot").unique().iter_rows())
    quote_of = quotes.rows_by_key(["date", "contract"], named=True, unique=True)
    cash, held = 1e6, {}
    for date, equity, interest in result.returns.select(
        "date", "equity", pl.col("financing").cum_sum()
    ).iter_rows():
        now = dict(result.positions.filter(date=date).select("asset", "shares").iter_rows())
        spot, worth = spot_on[date], 0
        for asset in {*held, *now}:
            change, quote = now.get(asset, 0) - held.get(asset, 0), quote_of.get((date, asset))
            if asset == "underlying":
                cash -= change * spot + abs(change) * spot * 2e-4
                worth += now.get(asset, 0) * spot
            elif date == expiry and asset.endswith("-0"):
                cash -= 10 * change * max(spot - 95 if "call" in asset else 105 - spot, 0)
            else:
                cash -= 10 * change * quote["ask" if change > 0 else "bid"] + 0.65 * abs(change)
                worth += 10 * now[asset] * quote["price"]
        held = now
        assert equity == pytest.approx(cash + worth - interest, abs=1e-6)
    assert held.keys() == {"put100-1", "underlying"}
    assert result.trades.filter("settled")["closed"].to_list() == [expiry] * 2
    parts = result.attribution.drop("model", "date")
    np.testing.assert_allclose(parts.sum_horizontal(), result.returns["gross"], atol=1e-8)
    assert parts["rest"].abs().sum() < 0.1 * parts["theta"].abs().sum() + parts["gamma"].abs().sum()


def test_a_holding_with_no_quote_still_moves_with_its_hedge():
    quotes = flat_market(100.0 + np.arange(20) % 7, dt.date(2024, 6, 21))
    gap = pl.col("date").is_between(dt.date(2024, 1, 17), dt.date(2024, 1, 23))
    holed = quotes.filter(~(gap & (pl.col("contract") == "call100-0")))
    whole, partial = (
        options.backtest(each, models=[Holds({"call100-0": 5})], jobs=1) for each in (quotes, holed)
    )
    np.testing.assert_allclose(partial.returns["equity"], whole.returns["equity"], atol=1e-3)
    assert "no quote on 5 contract-days" in " ".join(partial.notes)


def test_a_riskless_book_earns_nothing():
    quotes = flat_market(100 + np.arange(40) % 3, dt.date(2024, 6, 21), rate=0.08)
    conversion = Holds({"call100-1": -100, "put100-1": 100})
    returns = options.backtest(quotes, models=[conversion], jobs=1).returns[2:]
    assert returns["gross"].sum() > 5000
    assert abs((returns["gross"] - returns["costs"]).sum()) < 0.02 * returns["gross"].sum()


def test_a_short_with_no_time_value_is_assigned():
    quotes = flat_market(
        [100] * 12 + [80, 81, 82], dt.date(2024, 6, 21), options.american_price, 0.08
    )
    rule = Holds({"put110-0": -1})
    result = options.backtest(quotes, models=[rule], exercise="american", jobs=1)
    assert result.trades["closed", "settled"].row(0) == (dt.date(2024, 1, 18), True)


def test_a_lasting_mispricing_earns_and_a_bounce_does_not():
    planted = relval.options.simulate(days=45, assets=7, noise=0.0002, mispricing=0.01)
    result = options.backtest(planted, jobs=1)
    assert result.verdict.finding == "edge" and result.trials == 1
    quotes = options.simulate(days=45, assets=5, no_edge=True)
    bounce = pl.Series(np.random.default_rng(0).normal(0, 0.25, quotes.height))
    bounced = quotes.with_columns(PRICES + bounce).filter(pl.col("bid") > 0)
    measures = options.backtest(bounced, jobs=1).models["screen"]
    assert measures["stated_edge"] > 5 * abs(measures["gross"]) and measures["net"] < 0


def test_closes_need_a_stated_spread(quotes):
    closes, rule = quotes.drop("bid", "ask"), Holds({"2015-04-17-call0": 2})
    with pytest.raises(DataError, match="--spread"):
        options.backtest(closes)
    result = options.backtest(closes, models=[rule], spread=0.3, jobs=1)
    assert result.models["Holds"]["spread"] == pytest.approx(2 * 100 * 0.15)


def test_the_docs_commands_and_their_folders(cli):
    page = (Path(__file__).parents[2] / "docs" / "options-desk.md").read_text("utf-8")
    commands, positions = (
        re.search(rf"(?s)```{kind}\n(.*?)```", page)[1] for kind in ("sh", "csv")
    )
    Path("positions.csv").write_text(positions)
    for line in commands.splitlines():
        words = shlex.split(line)[1:]
        outcome = cli(*words, *["--jobs", 1] * (words[1] in ("hedge", "backtest")))
        assert outcome.status == 0, outcome.err
    deltas = relval.load("runs/hedge").predict("quotes.csv").drop_nulls("black_delta")
    last = relval.load("runs/hedge").forecasts.filter(model="surface_br", date=deltas["date"][0])
    np.testing.assert_array_equal(deltas["hedge_delta"], last["delta"])
    screened = deltas.join(options.screen("quotes.csv", min_days=8), "contract")
    np.testing.assert_allclose(
        screened["hedge_delta_right"] - screened["delta"],
        screened["hedge_delta"] - screened["black_delta"],
        atol=1e-9,
    )
    assert cli("predict", "runs/trades", "quotes.csv", "--json").json["rows"]
    assert relval.audit("runs/trades", cuts=1).finding == "no leak"
    assert relval.load("runs/risk").positions.height == 1
    assert set(relval.trials()["command"]) == {"options hedge", "options backtest"}


@pytest.mark.parametrize(
    ("expiry", "root", "last_day"),
    [
        (dt.date(2024, 1, 19), "SPX", dt.date(2024, 1, 18)),
        (dt.date(2024, 1, 20), "SPX", dt.date(2024, 1, 18)),
        (dt.date(2024, 1, 20), "OAK", dt.date(2024, 1, 19)),
    ],
    ids=["Friday morning", "Friday morning, dated Saturday", "Friday close, dated Saturday"],
)
def test_a_move_after_the_last_trading_day_does_not_change_the_settlement(expiry, root, last_day):
    after = np.busday_offset("2024-01-01", np.arange(17)) > np.datetime64(last_day)
    rule = Holds({"call100-0": -10})
    calm, jump = (
        options.backtest(
            flat_market(100.5 + size * after, expiry).with_columns(root=pl.lit(root)),
            models=[rule],
            jobs=1,
        )
        for size in (0, 4)
    )
    assert jump.trades["closed", "settled"].rows() == [(last_day, True)]
    np.testing.assert_allclose(jump.returns["equity"], calm.returns["equity"], atol=1e-6)
    prices = flat_market([100.5] * 17, expiry).filter(contract="call100-0")
    price_on = dict(prices["date", "price"].iter_rows())
    paid = price_on[last_day] if root == "SPX" else 0.5
    sold = price_on[jump.trades["opened"][0]]
    assert jump.returns["gross"].sum() == pytest.approx(1000 * (sold - paid))


def test_a_contract_that_is_quoted_under_its_bound_is_still_traded_and_hedged(tmp_path):
    quotes = flat_market([100.0] * 13, dt.date(2024, 2, 2))
    cheap = quotes.with_columns(PRICES - 0.5 * (pl.col("contract") == "call90-0"))
    rule = SavedHolds()
    result = options.backtest(cheap, models=[rule], out=tmp_path / "run", jobs=1)
    held = result.positions.filter(date=pl.col("date").max())["asset", "shares"]
    assert dict(held.iter_rows()) == pytest.approx({"call90-0": 1, "underlying": -100}, abs=1)
    with pytest.warns(DataWarning):
        tomorrow = relval.load(tmp_path / "run", models=[rule]).predict(cheap)
    assert tomorrow["hedge_shares"].to_list() == pytest.approx([-100], abs=1)


@pytest.mark.parametrize(
    ("exercise", "wanted"),
    [("european", {"call100-1": -100, "put100-1": 100}), ("american", {"call90-0": -100})],
)
def test_a_hedged_book_neither_gains_nor_loses_a_dividend(exercise, wanted):
    ex_date, expiry = dt.date(2024, 1, 18), dt.date(2024, 1, 26)
    pricer = options.american_price if exercise == "american" else options.black_scholes

    def with_dividend(spot, strike, years, rate, vol, call):
        """Just before a large dividend, a call deep in the money is worth its exercise."""
        net = pricer(97, strike, years, rate, vol, call=call)
        is_last_chance = call & (spot > 97) & (years < 9.5 / 365) & (exercise == "american")
        return np.maximum(net, np.where(is_last_chance, spot - strike, 0))

    quotes = flat_market([100.0] * 13 + [97.0] * 3, expiry, with_dividend, rate=0.0)
    paid = pl.DataFrame({"date": [ex_date], "amount": [3.0]})
    result = options.backtest(
        quotes.filter(pl.col("type") == "call") if exercise == "american" else quotes,
        models=[Holds(wanted)],
        dividends=paid,
        exercise=exercise,
        jobs=1,
    )
    day = result.returns.filter(date=ex_date)
    assert abs(day["gross"][0] - day["financing"][0]) < 0.02 * 3 * 10_000
