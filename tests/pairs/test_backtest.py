"""One pair or basket: its period, its page, its grid, and its orders for tomorrow."""

import numpy as np
import polars as pl
import pytest
from statsmodels.tsa.stattools import coint

import relval
from relval import pairs
from relval.errors import DataError, SettingsError
from relval.simulation import stocks

PRICES = stocks.prices(days=700, assets=8, pairs=1, baskets=1)
PAIR, BASKET = {"pair": ("G1_P01A", "G1_P01B")}, {"basket": "G1_K01A,G1_K01B,G1_K01C"}


@pytest.mark.parametrize("hedge", ["frozen", "rolling", "kalman"])
def test_a_basket_is_traded_by_name_in_its_weights(hedge):
    result = pairs.backtest(PRICES, entry=1, hedge=hedge, **BASKET)
    a, *others = PRICES[BASKET["basket"].split(",")].to_numpy()[:250].T
    line = np.linalg.lstsq(np.column_stack([*others, np.ones(250)]), a)[0]
    assert result.models["zscore"]["net"] > 0 and set(result.trades["b"]) == {"G1_K01B/G1_K01C"}
    held = result.positions.pivot("asset", index="date", values="shares")
    first = result.trades.join(held, left_on="opened", right_on="date")
    assert ((first["side"] == "long") == (first["G1_K01A"] > 0)).all()
    if hedge == "frozen":
        np.testing.assert_allclose(-held["G1_K01C"] / held["G1_K01A"], line[1])
    grid = pairs.backtest_grid(PRICES, entry=[1], hedge=hedge, **BASKET)
    assert grid["net"].item() == pytest.approx(result.models["zscore"]["net"])


def test_it_is_fitted_on_the_rows_just_before_its_start():
    start, end = PRICES["date"][400], PRICES["date"][600]
    result = pairs.backtest(PRICES, start=start, end=end, **PAIR)
    assert result.scored == (str(start), str(end))
    assert result.fit == pairs.backtest(PRICES[150:], **PAIR).fit
    grid = pairs.backtest_grid(PRICES, start=start, end=end, **PAIR)
    assert grid["net"].item() == pytest.approx(result.models["zscore"]["net"])
    with pytest.raises(DataError, match=r"before --start .* has 100"):
        pairs.backtest(PRICES, start=PRICES["date"][100], **PAIR)
    with pytest.raises(SettingsError, match="2 to 5 different"):
        pairs.backtest(PRICES, basket="G1_K01A,G1_K01A")


@pytest.mark.filterwarnings("ignore::relval.errors.DataWarning")
@pytest.mark.parametrize("legs", [PAIR, BASKET])
def test_predict_goes_on_as_a_longer_backtest_does(legs, tmp_path):
    settings = {"entry": 0.5, "hedge": "kalman", **legs}
    longer = pairs.backtest(PRICES, **settings).positions
    rows = PRICES["date"].search_sorted(longer["date"][-100])
    pairs.backtest(PRICES.head(rows - 30), out=tmp_path / "run", **settings)
    saved = relval.load(tmp_path / "run")
    held = dict(longer.filter(date=PRICES["date"][rows])["asset", "shares"].rows())
    for options in ({}, {"refit": tmp_path / "next"}):
        orders = saved.predict(PRICES.head(rows), **options)
        assert dict(orders["asset", "exact_target"].rows()) == pytest.approx(held)
    assert saved.settings.train == 250
    with pytest.raises(SettingsError, match="is a backtest"):
        relval.audit(tmp_path / "run", PRICES)


def test_its_page_shows_the_pair_window_by_window():
    result = pairs.backtest(PRICES, **PAIR)
    titles = {figure.title for figure in result.figures}
    assert {"The hedge over time", "Cointegration over time", "Half-life over time"} <= titles
    row = result.stability.row(40, named=True)
    a, b = PRICES.filter(pl.col("date") <= row["date"]).tail(250)[PAIR["pair"]].to_numpy().T
    assert row["p_value"] == pytest.approx(coint(a, b)[1])
    assert row["weights"] == pytest.approx([1, -np.polyfit(b, a, 1)[0]])
    a, b = PRICES[PAIR["pair"]].row(248)
    gross = a + result.fit["hedge"] * b
    assert result.costs["round_trip"] == pytest.approx(2 * 5e-4 * gross / result.fit["sd"])


@pytest.mark.parametrize("capital", [100_000, 300])
def test_each_fee_of_a_grid_equals_its_own_backtest(capital):
    """The small account borrows cash, and the highest fee ruins it."""
    settings = {"capital": capital, "entry": 1, **PAIR}
    grid = pairs.backtest_grid(PRICES, fee_bps=[0, 200, 30], borrow_rate=[0, 0.05], **settings)
    for row in grid.iter_rows(named=True):
        costs = {name: row[name] for name in ("fee_bps", "borrow_rate")}
        single = pairs.backtest(PRICES, **costs, **settings).models["zscore"]
        for name in ("trades", "wins", "fees", "financing", "net", "max_drawdown"):
            assert row[name] == pytest.approx(single[name], abs=1e-6)


def test_a_leg_that_ended_before_the_training_rows_is_named():
    ended = PRICES.with_columns(pl.when(pl.int_range(pl.len()) < 100).then("G1_P01B"))
    with pytest.raises(DataError, match="the price of G1_P01B never moves"):
        pairs.backtest(ended, start=PRICES["date"][500], **PAIR)
    with pytest.raises(DataError, match="Train on more rows"):
        pairs.backtest(PRICES, train=3, **BASKET)


def test_a_grid_reads_each_duration_as_a_backtest_does():
    grid = pairs.backtest_grid(PRICES, max_days=["10d", "30d"], **PAIR)
    single = pairs.backtest(PRICES, max_days="30d", **PAIR)
    assert grid["max_days"][1] == single.settings.max_days
    assert grid["net"][1] == pytest.approx(single.models["zscore"]["net"])
    with pytest.raises(SettingsError, match=r"not 7\.5"):
        pairs.backtest_grid(PRICES, max_days=[5, 7.5], **PAIR)


def test_a_grid_refuses_a_blank_among_its_values():
    with pytest.raises(SettingsError, match="--entry must be"):
        pairs.backtest_grid(stocks.prices(assets=2), entry=[1, None])
