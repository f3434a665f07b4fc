"""No edge is claimed on faults in the data, and a verdict's figures agree with its words."""

import numpy as np
import polars as pl
import pytest

import relval
from relval import options, pairs, statarb
from relval.errors import DataError
from relval.evaluation import compare_sharpe, diebold_mariano, on_forecast, on_strategy, sharpe
from relval.simulation import stocks

ROW = pl.int_range(pl.len())


def test_carried_closes_give_what_blanks_do():
    prices = stocks.prices(days=900, assets=30, no_edge=True)
    blank = prices.with_columns(
        pl.when(n % 5 == ROW % 5).then(name) for n, name in enumerate(prices.columns[1:7])
    )
    filled, plain = (
        statarb.run(each, models="ridge/learned")
        for each in (blank.fill_null(strategy="forward"), blank)
    )
    assert filled.positions.equals(plain.positions) and filled.verdict.finding != "edge"
    assert filled.summary()["data"]["dropped"]["closes carried over days without trades"] > 4000


class Restless:
    def fit(self, past, seed):
        pass

    def step(self, state, now):
        return np.full(len(now.assets), 0.001 * (state or 1)), (state or 1) % 7 + 1


@pytest.mark.parametrize("study", [pairs, statarb])
@pytest.mark.parametrize("volume", [None, "carried", "traded"])
def test_a_carried_close_never_fills(study, volume):
    prices = stocks.prices(days=300, assets=4, groups=1)
    halt = [270, 280, 281, 282]
    held = pl.when(~ROW.is_in(halt)).then("G1_03").forward_fill()
    rows = prices.with_columns(held).unpivot(
        index="date", variable_name="asset", value_name="close"
    )
    if volume:
        shares = 1e9 + ROW
        moved = pl.col("close").diff().fill_null(1) != 0
        rows = rows.with_columns(
            volume=shares if volume == "traded" else pl.when(moved).then(shares).forward_fill()
        )
    positions = study.run(rows, window=200, models=[Restless], jobs=1).positions
    fills = positions.filter(model="Restless", asset="G1_03").filter(pl.col("shares").diff() != 0)
    assert len(set(fills["date"]) & set(prices["date"][halt])) == (4 if volume == "traded" else 0)


def test_predict_on_a_short_file_judges_repeats_as_the_longer_run_does(tmp_path):
    prices = stocks.prices(days=420, assets=8).with_columns(
        pl.when(ROW != 402).then(pl.nth(1)).forward_fill()
    )
    settings = {"window": 200, "models": "ridge/learned"}
    statarb.run(prices.head(400), out=tmp_path / "run", **settings)
    with pytest.warns(relval.errors.DataWarning):
        orders = relval.load(tmp_path / "run").predict(prices[399:405])
    held = statarb.run(prices, **settings).positions.filter(
        model="ridge/learned", date=prices["date"][405]
    )
    assert dict(orders["asset", "exact_target"].rows()) == pytest.approx(
        dict(held["asset", "shares"].rows())
    )


QUOTES = options.simulate(days=70, assets=5, no_edge=True)
SPOTS = QUOTES.group_by("date").agg(pl.col("spot").first()).sort("date")
SWAPPED = pl.col("type").replace({"call": "put", "put": "call"})


def with_spot(spot):
    return QUOTES.drop("spot").join(SPOTS.with_columns(spot), on="date").drop_nulls("spot")


@pytest.mark.parametrize("types", [["call", "put"], ["call"], ["put"]])
@pytest.mark.parametrize(
    ("quotes", "message"),
    [
        (with_spot(pl.col("spot").shift(1)), "the previous close"),
        (with_spot(pl.col("spot").shift(-2)), "2 trading days later"),
        (QUOTES.with_columns(pl.col("price", "bid", "ask") * 100), "per contract"),
        (QUOTES.with_columns(pl.col("price", "bid", "ask") * 10), "per contract"),
        (QUOTES.with_columns(pl.col("price", "bid", "ask") / 100), "other units"),
        (QUOTES.with_columns(SWAPPED), "swapped"),
    ],
)
def test_quotes_that_contradict_their_spot_are_refused(quotes, message, types):
    with pytest.raises(DataError, match=message):
        options.run(quotes.filter(pl.col("type").is_in(types)))


def test_undoing_the_errors_of_a_noisy_spot_is_no_edge():
    noise = np.exp(np.random.default_rng(0).normal(0, 0.01, SPOTS.height))
    result = options.run(with_spot(pl.col("spot") * noise), models="surface_br", jobs=1)
    assert result.models["surface_br"]["mse"] < 0.9 * result.models["last_iv"]["mse"]
    assert result.verdict.finding == "none" and "parity" in result.verdict.text


class Clairvoyant:
    """Buys whatever has just fallen to a bad tick that will last another day."""

    def fit(self, past, seed):
        self.usual = np.nanmedian(past.closes[-20:], axis=0)

    def step(self, state, now):
        return 300.0 * (now.closes[0] < self.usual / 2), None


def test_an_edge_that_rests_on_bad_ticks_is_none():
    prices = stocks.prices(days=900, assets=4, no_edge=True)
    bad = prices.with_columns(pl.nth(1) * pl.when(ROW % 20 < 2).then(0.2).otherwise(1))
    result = pairs.run(bad, window=200, models=[Clairvoyant], jobs=1)
    assert result.models["Clairvoyant"]["sharpe_low"] > 0
    assert result.verdict.finding == "none" and "jumps" in result.verdict.text


def test_models_are_compared_by_their_sharpe_ratios():
    calm, wild = np.random.default_rng(0).standard_normal((2, 2500))
    calm, wild = (calm - calm.mean() + 0.186) / 100, (wild - wild.mean() + 0.099) / 40
    gap = compare_sharpe(calm, wild, per_year=252)
    assert sharpe(calm - wild, per_year=252) < 0 < gap["difference_low"] and gap["p_value"] < 0.05
    assert gap["sharpe_difference"] == sharpe(calm, per_year=252) - sharpe(wild, per_year=252)
    error = np.sqrt(2 * 252 / 2500)  # of a difference of two independent ratios
    assert gap["difference_high"] - gap["difference_low"] == pytest.approx(
        2 * 1.96 * error, rel=0.1
    )


class Everything:
    def fit(self, past, seed):
        pass

    def step(self, state, now):
        return np.full(len(now.assets), 1 / len(now.assets)), None


def test_targets_bind_a_users_model():
    result = statarb.run(
        stocks.prices(days=300, assets=30), window=200, models=[Everything], targets=10, jobs=1
    )
    assert result.positions.filter(model="Everything")["asset"].n_unique() == 10


def test_the_break_even_fee_of_a_long_only_run_leaves_out_the_markets_return():
    rising = stocks.prices(days=900, assets=30, reversion=1, half_life=2).with_columns(
        pl.exclude("date") * 1.002**ROW
    )
    settings = {"long_only": True, "models": "ridge/catchup"}
    fee = statarb.run(rising, **settings).models["ridge/catchup"]["break_even_fee_bps"]
    even = statarb.run(rising, fee_bps=fee, **settings).models["ridge/catchup"]
    assert abs(even["excess_sharpe"]) < 0.2 < 1 < even["sharpe"]


@pytest.mark.parametrize(("days", "horizon"), [(60, 10), (60, 20), (60, 5), (200, 20)])
def test_diebold_mariano_rejects_few_true_nulls_in_short_samples(days, horizon):
    shocks = np.random.default_rng(0).standard_normal((2000, 2, days + horizon - 1))
    errors = np.lib.stride_tricks.sliding_window_view(shocks, horizon, axis=2).sum(axis=3)
    assert (
        np.mean([diebold_mariano(*each**2, horizon=horizon).p_value < 0.05 for each in errors])
        <= 0.06
    )


def test_figures_on_the_edge_agree_with_the_words():
    measures = {"sharpe": 1, "sharpe_low": 0.003, "sharpe_high": 2, "deflated_sharpe": 0.9496}
    text = on_strategy("a", measures).text
    assert "interval 0.003 to" in text and "probability" in text
    assert "94.96%, and an edge needs 95%" in text
    text = on_forecast("a", "b", loss="mse", ratio=0.9997, p_value=0.0498, days=99).text
    assert "0.03% lower, p = 0.0498" in text
