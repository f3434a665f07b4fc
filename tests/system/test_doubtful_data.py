"""``predict`` sends no order from doubtful data, and never half a hedge."""

import datetime as dt

import exchange_calendars
import polars as pl
import pytest

import relval
from relval import options, pairs, statarb
from relval.errors import DataError
from relval.simulation import stocks

pytestmark = pytest.mark.filterwarnings("ignore::relval.errors.DataWarning")

PRICES = stocks.prices(days=440, assets=6, groups=1, pairs=1, half_life=3, seed=1)
A, B, SAVED = "G1_P01A", "G1_P01B", 400
NEWEST = PRICES["date"][-1]
TRADED = {
    pairs: {
        "window": 200,
        "entry": 0.01,
        "models": "zscore",
        "select": "distance",
        "min_correlation": 0,
        "shortable": [A, B],
    },
    statarb: {"window": 200, "models": "ridge/learned"},
}


def saved(folder, study, data, **settings):
    study.run(data, out=folder / "run", jobs=1, **settings)
    return relval.load(folder / "run")


@pytest.fixture(scope="module", params=TRADED, ids=["pairs", "statarb"])
def run(request, tmp_path_factory):
    return saved(
        tmp_path_factory.mktemp("run"), request.param, PRICES.head(SAVED), **TRADED[request.param]
    )


def newest(change, *names):
    return PRICES.with_columns(
        pl.when(pl.col("date") == NEWEST).then(change(pl.col(name))).otherwise(name).alias(name)
        for name in names or PRICES.columns[1:]
    )


@pytest.mark.parametrize(
    ("data", "seen"),
    [
        (pl.concat([PRICES.head(427), PRICES.tail(1)]), "12 days .*: 2016-08-24 to 2016-09-08"),
        (
            newest(lambda close: close.shift(1)),
            "6 of 6 closes on 2016-09-09 repeat those of 2016-09-08",
        ),
        (newest(lambda close: close.shift(3)), "repeat those of 2016-09-06"),
        (newest(lambda close: close * 100, A), rf"{A} moves \+[\d,]+%"),
        (newest(lambda close: close / 2, B), rf"{B} moves -5\d%"),
        (newest(lambda close: close * 100), "moves"),
        (newest(lambda close: pl.lit(None), *PRICES.columns[1:5]), "4 of 6 closes .* are blank"),
        (newest(lambda close: pl.lit(None), *PRICES.columns[1:6]), "blank, or nearly all are"),
    ],
)
def test_doubtful_data_is_refused_until_its_date_is_accepted(run, data, seen):
    for accept in ([], PRICES["date"][-2]):
        with pytest.raises(DataError, match=f"{seen}.*--accept 2016-09-09$"):
            run.predict(data, accept=accept)
    assert run.predict(data, accept=NEWEST).columns[0] == "date"


def test_a_holiday_and_a_crash_are_no_doubts(run):
    assert run.predict(PRICES.filter(pl.col("date") != dt.date(2016, 9, 5))).width
    assert run.predict(newest(lambda close: close * 0.78)).width


def test_an_exchanges_holidays_are_known_and_one_missing_session_is_not_among_them(tmp_path):
    days = exchange_calendars.get_calendar("XSHG", start="2015-01-01").sessions[:440]
    prices = PRICES.with_columns(date=pl.Series(days.to_numpy()).cast(pl.Date))
    assert prices["date"][SAVED] < dt.date(2016, 10, 1) < prices["date"][-2]
    run = saved(tmp_path, pairs, prices.head(SAVED), **TRADED[pairs])
    run.predict(prices.tail(45))
    with pytest.raises(DataError, match=f"a day .*: {prices['date'][-2]}"):
        run.predict(pl.concat([prices.head(-2), prices.tail(1)]))


@pytest.fixture(scope="module")
def dear(tmp_path_factory):
    """A run whose pair is open, with one leg at about 100,000 a share."""
    prices = PRICES.with_columns(pl.col(A) * 1e5 / pl.col(A).mean())
    run = saved(tmp_path_factory.mktemp("dear"), pairs, prices.head(SAVED), **TRADED[pairs])
    days = next(
        n for n in range(SAVED, 440) if run.predict(prices.head(n))["exact_target"].abs().sum()
    )
    return run, prices.head(days)


def test_both_legs_or_neither(dear):
    run, prices = dear
    assert run.predict(prices, capital=5e5)["order"].to_list() == [0, 0]
    for capital, lot in ((5e5, 0.001), (1.4e6, 1), (1e8, 2.5)):
        orders = run.predict(prices, capital=capital, lot=lot)
        ratio = orders["target"] / orders["exact_target"]
        assert ratio[0] == pytest.approx(ratio[1], rel=0.03) and (orders["order"] != 0).all()
        assert (orders["target"] / lot - (orders["target"] / lot).round()).abs().max() < 1e-6


@pytest.mark.parametrize("holdings", [None, {A: 1, B: -700}])
def test_a_leg_with_no_price_stops_its_partners_order(dear, holdings):
    run, prices = dear
    blank = prices.with_columns(pl.when(pl.col("date") < prices["date"][-1]).then(A))
    for data in (prices.drop(A), blank):
        assert not run.predict(data, capital=1e8, holdings=holdings)["order"].ne(0).any()


def test_a_hedged_book_is_not_ordered_without_one_side(tmp_path):
    run = saved(tmp_path, statarb, PRICES.head(SAVED), **TRADED[statarb])
    whole = run.predict(PRICES.head(SAVED))
    longs = whole.filter(pl.col("target") > 0)["asset"]
    assert (
        whole["order"].ne(0).any()
        and not run.predict(PRICES.head(SAVED).drop(*longs))["order"].ne(0).any()
    )


def test_the_command_line_takes_fractional_lots_and_sides(cli, dear):
    run, prices = dear
    prices.write_csv("prices.csv")
    pl.DataFrame({"symbol": [B], "side": ["short"], "qty": [50]}).write_csv("held.csv")
    flags = ["--capital", 1e8, "--lot", 2.5, "--holdings", "held.csv", "--json"]
    row = cli("predict", run.folder, "prices.csv", *flags).json["rows"][1]
    assert (
        row["held"] == -50
        and row["order"] == row["target"] + 50 == round(row["exact_target"] / 2.5) * 2.5 + 50
    )


QUOTES = options.simulate(days=14, assets=7)
DATES = QUOTES["date"].unique().sort()
MONEY = pl.col("strike", "price", "bid", "ask", "spot")


@pytest.fixture(scope="module")
def priced(tmp_path_factory):
    early = (
        QUOTES.filter(pl.col("date") < DATES[-1]).drop("rate").with_columns(underlying=pl.lit("XY"))
    )
    return saved(
        tmp_path_factory.mktemp("options"), options, early, window=8, rate="3%", models="surface"
    )


@pytest.mark.parametrize(
    ("other", "seen"),
    [
        (QUOTES.filter(date=DATES[-1]).with_columns(MONEY * 2.5), "the spot is"),
        (QUOTES.with_columns(underlying=pl.lit("AB")), "they name AB"),
        (options.simulate(days=14, assets=7, seed=5), "in the run"),
        (QUOTES.filter(date=DATES[-1]).drop("contract").with_columns(MONEY * 1.02), "few of their"),
    ],
)
def test_quotes_on_another_underlying_are_refused(priced, other, seen):
    with pytest.raises(DataError, match=f"another underlying.*{seen}"):
        priced.predict(other)


def test_two_closes_of_three_may_repeat_by_chance(tmp_path):
    names = PRICES.columns[1:4]
    pairs.backtest(PRICES.head(SAVED), basket=names, out=tmp_path / "run")
    run = relval.load(tmp_path / "run")
    assert "order" in run.predict(newest(lambda close: close.shift(3), *names[:2])).columns
    with pytest.raises(DataError, match="3 of 3 closes"):
        run.predict(newest(lambda close: close.shift(3), *names))


def test_a_repeated_day_of_quotes_is_refused(priced):
    last = QUOTES.filter(date=DATES[-2])
    with pytest.raises(DataError, match="repeat those of"):
        priced.predict(pl.concat([last, last.with_columns(date=DATES[-1])]))


def test_the_runs_rate_holds_and_every_row_has_a_volatility(priced):
    deep = QUOTES.filter(date=DATES[-1], type="call").head(1)
    deep = deep.with_columns(contract=pl.lit("deep"), strike=15.0, price=85.0, bid=None, ask=None)
    quotes = pl.concat([QUOTES, deep], how="vertical_relaxed").with_columns(rate=0.09)
    values = priced.predict(quotes)
    assert values.equals(priced.predict(quotes.drop("rate")))
    assert not values.equals(priced.predict(quotes, rate=0.09))
    assert (
        values["iv"].min() > 0
        and not values["iv", "delta", "gamma"].null_count().sum_horizontal().item()
    )
