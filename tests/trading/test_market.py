"""Both studies in a real market: calendars, universes, halts, size, and their side files."""

import datetime as dt

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal

from relval import pairs, statarb
from relval.errors import DataError, SettingsError
from relval.simulation import stocks

CLOSES = stocks.prices(days=480, assets=10, groups=2, seed=2)
BARS = stocks.prices(days=480, assets=10, groups=2, seed=2, ohlcv=True)
DATES, A, B = CLOSES["date"], "G1_P01A", "G1_P01B"
PAIR = CLOSES.select("date", A, B)
QUICK = {
    pairs: {"window": 200, "jobs": 1, "models": "zscore", "entry": 1},
    statarb: {"window": 200, "jobs": 1, "models": "ridge/learned,ridge/level"},
}
both = pytest.mark.parametrize("study", QUICK, ids=["pairs", "statarb"])


def run(study, prices, **changes):
    return study.run(prices, **QUICK[study] | changes)


def lead(result):
    return result.models[result.headline]


@pytest.mark.parametrize(("step", "per_year"), [("1w", 52), ("1d", 365), ("1mo", 12)])
def test_annual_figures_and_borrow_follow_the_calendar(step, per_year):
    start = dt.date(1980, 1, 7)
    dates = pl.date_range(start, dt.date(2030, 1, 1), step, eager=True)[:480]
    numbered, dated = (
        lead(
            pairs.backtest(
                PAIR.with_columns(date=times), train=100, day_count=count, borrow_rate=rate
            )
        )
        for times, count, rate in ((pl.int_range(480), "bars", 0), (dates, "actual", 0))
    )
    assert dated["sharpe"] == pytest.approx(numbered["sharpe"] * (per_year / 252) ** 0.5)
    by_row, by_time = (
        lead(pairs.backtest(PAIR.with_columns(date=times), train=100))["borrow"]
        for times in (pl.int_range(480), dates)
    )
    assert by_time == pytest.approx(by_row * 252 / per_year, rel=0.01)


def test_intraday_returns_are_summed_to_days_and_durations_become_bars():
    hourly = stocks.prices(days=1500, assets=2, bar="1h")
    result = pairs.backtest(hourly, train="10d", max_days="12h")
    assert (result.settings.train, result.trades["days"].max()) == (240, 12)
    daily = result.returns.group_by(pl.col("date").dt.date()).agg(pl.sum("net"))["net"]
    assert lead(result)["sharpe"] == pytest.approx(daily.mean() / daily.std() * 365**0.5)


@pytest.mark.parametrize(
    ("bar", "window", "refit"),
    [("1d", 504, "quarter"), ("1w", 104, "quarter"), ("1h", 2000, "month")],
)
def test_the_default_window_and_refit_suit_the_bar(bar, window, refit):
    used = pairs.run(
        stocks.prices(days=window + 900, assets=4, bar=bar), jobs=1, models="zscore"
    ).settings
    assert (used.window, used.refit) == (window, refit)


def test_a_duration_that_is_too_short_says_what_it_came_to():
    with pytest.raises(SettingsError, match=r"at least 40.*not 7\. That is 10d in bars of 1d"):
        pairs.run(CLOSES, window="10d")


@both
def test_weekend_rows_change_nothing(study):
    days = pl.date_range(DATES[0], DATES[-1], eager=True).alias("date").to_frame()
    blank = days.join(CLOSES, on="date", how="left", maintain_order="left")
    expected = run(study, CLOSES).returns
    for other in (blank, blank.fill_null(strategy="forward")):
        assert_frame_equal(run(study, other).returns, expected)
    coin = 100 * np.exp(np.random.default_rng(0).normal(0, 0.03, days.height).cumsum())
    beside = blank.with_columns(COIN=coin)
    assert_frame_equal(run(study, beside).returns, run(study, beside.drop_nulls()).returns)


def test_the_partner_of_a_stock_that_ends_leaves_in_time():
    whole = pairs.backtest(PAIR, train=100, entry=1).trades
    opened = whole.filter(pl.col("days") > 8)["opened"][0]
    ended = PAIR.with_columns(pl.when(pl.col("date") <= opened).then(B))
    for most, bars in ((20, 6), (3, 3)):
        result = pairs.backtest(ended, train=100, entry=1, max_days=most)
        live = result.positions.filter(pl.col("date") >= opened, asset=A)
        assert 0 < live.height <= bars
        assert result.returns["borrow"].tail(100).sum() == 0


def test_dead_stocks_get_no_orders_pay_no_borrow_and_take_no_room():
    dead = CLOSES.columns[1:4]
    ended = CLOSES.with_columns(
        pl.when(pl.col("date") <= DATES[300]).then(pl.col(dead)).name.keep()
    )
    result = run(statarb, ended, leverage=0.5, models="ridge/level")
    late = result.positions.filter(pl.col("date") > DATES[300], model="ridge/level")
    assert late.filter(pl.col("asset").is_in(dead)).group_by("asset").agg(
        pl.col("shares").n_unique()
    )["shares"].to_list() == [1, 1, 1]
    assert lead(result)["blocked_no_price"] <= 3 and lead(result)[
        "gross_exposure"
    ] == pytest.approx(0.5, abs=0.02)
    day, before = DATES[400], DATES[399]
    shorts = late.filter(~pl.col("asset").is_in(dead), pl.col("shares") < 0, date=before)
    owed = -sum(shares * CLOSES[asset][399] for asset, shares in shorts["asset", "shares"].rows())
    paid = result.returns.filter(model="ridge/level", date=day)["borrow"].item()
    assert paid == pytest.approx(owed * 0.03 * (day - before).days / 365)
    assert any("Holdings had no price" in note for note in result.notes)


@both
def test_only_members_are_held(study):
    free = run(study, CLOSES).positions
    last = free.filter(pl.col("date") > DATES[330], asset=A)["date"][0]
    spells = pl.DataFrame({"asset": CLOSES.columns[1:]}).with_columns(
        start=pl.when(asset="G2_P02A").then(DATES[380]).otherwise(DATES[0]),
        end=pl.when(asset=A).then(last),
    )
    held = run(study, CLOSES, universe=spells).positions
    assert last <= held.filter(asset=A)["date"].max() <= DATES[DATES.index_of(last) + 1]
    assert held.filter(pl.col("date") <= DATES[380], asset="G2_P02A").is_empty()


@both
def test_a_stated_delisting_ends_the_holding_at_its_return(study):
    free = run(study, BARS)
    day, shares = free.positions.filter(model=free.headline, asset=A)["date", "shares"].row(20)
    following = DATES[DATES.index_of(day) + 1]
    ended = BARS.filter((pl.col("asset") != A) | (pl.col("date") <= following))
    results = [
        run(study, ended.with_columns(dlret=pl.when(asset=A, date=following).then(paid)))
        for paid in (0.0, -0.3)
    ]
    gross = [
        each.returns.filter(model=free.headline, date=following)["gross"].item() for each in results
    ]
    assert gross[1] - gross[0] == pytest.approx(
        -0.3 * shares * CLOSES.filter(date=following)[A].item()
    )
    assert results[1].positions.filter(pl.col("date") >= following, asset=A).is_empty()


class Levered:
    def fit(self, past, seed):
        return self

    def step(self, state, now):
        return np.full(len(now.assets), 3 / len(now.assets)), None


def test_three_times_the_market_is_no_edge():
    rising = CLOSES.with_columns(pl.exclude("date") * 1.004 ** pl.int_range(480))
    result = run(statarb, rising, models=[Levered()])
    assert lead(result)["sharpe_low"] > 0 and lead(result)["financing"] > 0
    assert result.verdict.finding != "edge" and "its own universe, a beta of" in result.verdict.text


def test_lots_are_real_shares():
    quoted = BARS.select("date", "asset", "close", "volume")
    plain, scaled = (
        run(statarb, quoted.with_columns(adj_close=pl.col("close") * factor), market="cn")
        for factor in (1, 150)
    )
    assert_frame_equal(plain.returns, scaled.returns)
    assert np.allclose(scaled.positions["shares"] * 150, plain.positions["shares"])


@both
def test_size_costs_more_and_a_thin_market_fills_almost_nothing(study):
    def sized(times, prices=BARS, **changes):
        """Both rules are blind to impact and to volume, which ``learned`` is not."""
        own = {"gross": 1e5 * times} if study is pairs else {"models": "ridge/level"}
        return run(study, prices, capital=1e6 * times, **own, **changes)

    small, large = sized(1), sized(100, participation=0)
    assert lead(large)["impact"] / 100 == pytest.approx(10 * lead(small)["impact"], rel=0.25)
    assert lead(large)["sharpe"] < lead(small)["sharpe"]
    assert "at a capital of 100,000,000." in large.verdict.text
    thin = sized(1e4, BARS.with_columns(volume=100), min_traded=0)
    assert 0 < lead(thin)["gross_exposure"] < 1e-4 and lead(thin)["capped_orders"]
    assert "capacity is unknown" in sized(1, CLOSES).verdict.text
    assert_frame_equal(sized(1, impact=0, participation=0).returns, sized(1, CLOSES).returns)


@both
def test_the_kinds_of_cost_add_up(study):
    result = run(study, BARS, spread_bps=4, fill="open", capital=1e5)
    rows = result.returns.filter(model=result.headline)
    assert rows.select(
        "fees", "spread", "impact", "borrow", "financing"
    ).sum_horizontal().to_numpy() == pytest.approx(rows["costs"].to_numpy())
    assert (1 + rows["net"]).product() == pytest.approx(rows["equity"][-1] / 1e5)
    assert rows["spread"].sum() == pytest.approx(rows["fees"].sum() * 2 / 5)
    titles = {figure.title for figure in result.figures}
    assert {"Costs by kind", "Exposure to the market", "Sharpe ratio against capital"} <= titles


def test_rates_come_by_asset_and_date():
    rates = pl.DataFrame(
        {"date": [DATES[0], DATES[0], DATES[150]], "asset": [A, B, B], "rate": [0.0, 0.0, 0.2]}
    )
    result = pairs.backtest(PAIR, train=100, entry=1, borrow_rate=rates, spread_bps={A: 10, B: 10})
    flat = pairs.backtest(PAIR, train=100, entry=1, borrow_rate=0.2, spread_bps=10)
    was_short = DATES.is_in(
        result.positions.filter(pl.col("shares") < 0, asset=B)["date"].implode()
    ).shift()
    charged = (was_short & (DATES[150] <= DATES)).fill_null(False)[99:]
    assert charged.any() and result.returns["borrow"].to_numpy() == pytest.approx(
        (flat.returns["borrow"] * charged).to_numpy()
    )
    assert lead(result)["spread"] == pytest.approx(lead(flat)["spread"])


def test_a_grid_has_the_same_market_as_single_backtests():
    market = {
        "pair": (A, B),
        "train": 100,
        "gross": 4e7,
        "capital": 1e7,
        "spread_bps": 3,
        "fill": "open",
    }
    grid = pairs.backtest_grid(BARS, entry=[1, 2], borrow_rate=[0.01, 0.1], **market)
    for row in grid.rows(named=True):
        single = lead(
            pairs.backtest(BARS, entry=row["entry"], borrow_rate=row["borrow_rate"], **market)
        )
        names = ("trades", "wins", "fees", "spread", "impact", "borrow", "financing", "net")
        assert [row[name] for name in names] == pytest.approx([single[name] for name in names])


def test_statarb_takes_borrowing_liquidity_and_sectors():
    assets = CLOSES.columns[1:]
    thin = BARS.with_columns(
        volume=pl.when(asset=B).then(pl.col("volume") // 1000).otherwise("volume")
    )
    held = run(statarb, thin, shortable=assets[:5], min_traded=1e7).positions
    assert (
        set(held.filter(pl.col("shares") < 0)["asset"]) <= set(assets[:5])
        and B not in held["asset"]
    )
    sectors = {asset: str(place % 3) for place, asset in enumerate(assets)}

    def imbalance(**changes):
        rows = run(statarb, CLOSES, **changes).positions.filter(model="ridge/learned")
        rows = rows.join(CLOSES.unpivot(index="date", variable_name="asset"), on=["date", "asset"])
        net = rows.group_by("date", pl.col("asset").replace(sectors)).agg(
            (pl.col("shares") * pl.col("value")).sum()
        )
        return net["shares"].abs().sum() / (rows["shares"] * rows["value"]).abs().sum()

    assert imbalance(sectors=sectors) < imbalance() / 2


@both
def test_a_users_step_sees_the_whole_bar_and_its_true_holdings(study, tmp_path):
    seen = []

    class Greedy:
        def fit(self, past, seed):
            return self

        def step(self, state, now):
            assert now.lows[0, 0] <= now.opens[0, 0] <= now.highs[0, 0] and now.volume[0, 0]
            seen.append((now.holdings[now.assets.index(A)], now.equity))
            return {A: 1e5 if study is pairs else 0.5}, None

    result = run(study, BARS, models=[Greedy()], participation=0.001)
    held = result.positions.filter(model="Greedy")["shares"]
    assert held[0] < held[3] and [shares for shares, _ in seen[1:]] == held.to_list()
    assert [equity for _, equity in seen] == result.returns.filter(model="Greedy")[
        "equity"
    ].to_list()


def test_fills_at_the_open_need_opens():
    with pytest.raises(DataError, match="--fill open needs opens"):
        pairs.backtest(PAIR, fill="open")
