"""``statarb replicate``: both leaks earn from nothing, and the paper's figures come from them."""

import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_allclose

from relval import statarb
from relval.data import read_prices, simple_returns
from relval.errors import DataError
from relval.simulation import stocks
from relval.statarb.commands.paper_protocol import PaperMarket
from relval.statarb.commands.replicate import HONEST, LEAKY

NOTHING = stocks.prices(days=1400, no_edge=True)


@pytest.fixture(scope="module")
def result():
    return statarb.replicate(NOTHING, twin="ridge", targets=40, start="2017-06")


def test_each_leak_earns_where_there_is_nothing_to_find(result):
    chance = 3 / np.sqrt(result.excess["date"].n_unique())
    for measure in ("information_ratio", "random_walk_ratio"):
        assert result.models["trailing, trend, same day"][measure] > 2 * chance
        assert abs(result.models[HONEST][measure]) < chance
    for measure in ("hedged_ratio", "random_walk_hedged_ratio"):
        assert result.models["block, level, next day"][measure] > chance
        assert abs(result.models["trailing, level, next day"][measure]) < chance
    assert result.verdict.finding == "none"


def test_the_leaks_parts_add_up_to_the_papers_figure(result):
    real = result.leaks.row(0, named=True)
    assert real["with_both"] == result.models[LEAKY]["information_ratio"]
    parts = real["from_block_scaling"] + real["from_same_day"] + real["with_neither"]
    assert parts == pytest.approx(real["with_both"])


def test_only_block_scaling_lets_later_prices_change_a_day(result):
    shorter = statarb.replicate(NOTHING.head(1230), twin="ridge", targets=40, start="2017-06")
    for scaling, same in (("trailing", True), ("block", False)):
        whole, cut = (
            each.excess.filter(data="real", model=f"{scaling}, level, next day")["hedged"][1:]
            for each in (result, shorter)
        )
        assert np.allclose(whole[: len(cut)], cut) == same


def test_the_random_walks_keep_the_sizes_correlations_and_gaps_of_the_prices():
    closes = read_prices(stocks.prices(days=300, assets=6, gaps=0.5))[0].closes
    walks = PaperMarket(closes, np.ones(300)).as_random_walks(0)
    assert_allclose(simple_returns(walks.closes), simple_returns(closes) * walks.market[:, None])
    assert abs(walks.market.mean()) < 0.2


def test_the_command_uses_the_papers_network_and_saves_no_model(cli):
    stocks.prices(days=330, assets=12).write_csv("prices.csv")
    done = cli("statarb", "replicate", "prices.csv", "--targets", 2, "--jobs", 1, "--out", "paper")
    assert "2 targets have stacked twins" in done.out and "0.378" in done.out
    refused = cli("predict", "paper", "prices.csv", "--out", "orders.csv")
    assert refused.status == 2 and "holds no model" in refused.err


def test_too_few_days_are_refused():
    with pytest.raises(DataError, match="needs 200 days to train on and 20 to test"):
        statarb.replicate(NOTHING.head(150))


def test_the_papers_result_appears_on_its_data_only_with_the_leaks(reference):
    folder = reference / "prices"
    result = statarb.replicate(
        folder / "cn_close.parquet", targets=200, twin="pca", benchmark=folder / "cn_index.csv"
    )
    assert result.scored == ("2014-04-14", "2016-02-05")
    assert result.models[LEAKY]["information_ratio"] > 0.378
    assert result.models[LEAKY]["random_walk_ratio"] > 0.378
    assert result.models[HONEST]["information_ratio"] < 0.1


def test_random_buys_of_a_shares_are_no_evidence(reference):
    class RandomBuys:
        def fit(self, past, seed):
            self.weights = np.random.default_rng(seed).dirichlet(np.ones(len(past.assets)))

        def step(self, state, now):
            return self.weights, None

    prices = pl.read_parquet(reference / "prices" / "cn_close.parquet")[:, :151]
    result = statarb.run(prices, models=[RandomBuys()], long_only=True, start="2009", jobs=1)
    assert result.models["RandomBuys"]["annual_return"] > 0.15
    assert result.verdict.text.startswith("There is no evidence")
