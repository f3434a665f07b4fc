"""Ensembles of the built-in models, the network among them, and whether a forecast would pay."""

from dataclasses import replace

import jax
import numpy as np
import polars as pl
import pytest

import relval
from relval import auction
from relval.auction.day import ByStock
from relval.auction.feature_groups.feature_set import FeatureSet
from relval.auction.feature_groups.user_features import load_groups
from relval.auction.history import AuctionData
from relval.auction.models import layers, network_training
from relval.auction.models.boosted_linear import BoostedLinearModel
from relval.auction.models.mirror import Mirror, mirrored
from relval.auction.models.network import Network, NetworkInputs
from relval.auction.payoff import payoff_sentence, payoff_table
from relval.auction.settings import HEADLINE_GROUPS
from relval.engine.models import ensemble

KEYS = ["date_id", "seconds_in_bucket", "stock_id"]
DAY = pl.col("date_id")
MEMBERS = ("lightgbm", "mirrored", "network")


@pytest.fixture(scope="module")
def ran(rough, weights, quick, tmp_path_factory):
    """A run that holds every member, and its folder if it had ended on day 20."""
    folder = tmp_path_factory.mktemp("ensemble") / "run"
    settings = {
        "models": (f"blend={'+'.join(MEMBERS)}", *MEMBERS),
        "start": 19,
        "weights": weights,
        "steps": 60,
    }
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(network_training, "beats_zero", lambda *_: True)
        patch.setattr(ensemble, "ensemble_weights", lambda made, *_: dict.fromkeys(made, 1 / 3))
        auction.run(rough, end=20, out=folder, **settings, **quick)
        return folder, auction.run(rough, **settings, **quick).forecasts


@pytest.mark.parametrize("name", ["blend", *MEMBERS])
def test_live_equals_batch_exactly(ran, rough, name):
    """The live model has no later ticks to see, so the batch's forecasts owe them nothing."""
    folder, forecasts = ran
    live = auction.replay(folder, rough.filter(DAY >= 22), model=name)["target"]
    np.testing.assert_array_equal(live, forecasts.filter(DAY >= 22, model=name)["predicted"])
    assert live.abs().median() > 0


def test_an_ensemble_averages_its_members_and_sums_to_zero(ran, weights):
    wide = ran[1].pivot("model", index=KEYS, values="predicted").join(weights, on="stock_id")
    np.testing.assert_allclose(wide["blend"], wide[MEMBERS].mean_horizontal(), atol=1e-12)
    index = wide.group_by(KEYS[:2]).agg(pl.col("network").dot("weight"), pl.sum("weight"))
    assert index.filter(pl.col("weight") > 0.9)["network"].abs().max() < 1e-12


def test_an_ensemble_adds_trees_while_live(ran, rough):
    folder, forecasts = ran
    later = rough.filter(DAY >= 22)
    learning = auction.replay(folder, later, refit_every=1, jobs=1)["target"]
    fixed = forecasts.filter(DAY >= 22, model="blend")["predicted"]
    np.testing.assert_array_equal(learning == fixed, later["date_id"] == 22)
    assert list(relval.load(folder).summary()["ensembles"]["blend"]) == list(MEMBERS)


@pytest.mark.parametrize("signal", ["order", "peers"])
def test_the_network_finds_what_no_feature_of_the_row_shows(signal):
    rows = auction.simulate(days=80, assets=12, signal=signal, truth=True)
    best = pl.col("best_forecast")
    rows = rows.with_columns(pl.col("target") + 3 * best, 4 * best)  # so that few days will do
    result = auction.run(
        rows, models="network,imbalance", groups="linear,risk", more_groups=(), steps=250, start=70
    )
    scored = rows.filter(DAY >= 70)
    zero = result.models["zero"]["mae"]
    best = zero - (scored["target"] - scored["best_forecast"]).abs().mean()
    assert zero - result.models["network"]["mae"] > 0.6 * best
    assert zero - result.models["imbalance"]["mae"] < 0.2 * best


def test_numpy_forecasts_what_jax_learned_from(rough):
    """On a day with gaps, and to float32's rounding."""
    days = AuctionData.of(rough).days
    day, feature_set = days[-2], FeatureSet.of(HEADLINE_GROUPS, days[0])
    inputs, rng = NetworkInputs.of(days, feature_set, ()), np.random.default_rng(0)
    start = layers.starting_weights(rng, len(inputs.sign), len(inputs.core), 12, is_wide=True)
    weights = {k: np.float32(v + 0.1 * rng.standard_normal(v.shape)) for k, v in start.items()}
    network = Network(inputs, day.stock_id, (weights,))
    examples = network_training._examples(network, [day], feature_set, ())
    batch = [*(each[None, :12] for each in examples[:3]), examples.core[:1]]
    views = [
        layers.forecasts(
            jax.numpy,
            *jax.tree.map(jax.numpy.asarray, (weights, batch)),
            np.tile(np.float32([side, 1, *inputs.sign ** (side < 0)]), (1, 12, 1)),
        )[0].T
        for side in (1, -1)
    ]
    features = feature_set.matrix(day)
    made = network.run(None, features, day.present, day.stock_id)[0][day.present]
    scale = inputs.apply(features)[1] * inputs.unit
    np.testing.assert_allclose(made / scale, np.mean(views, axis=0)[day.present], atol=1e-4)


def test_the_mirror_of_the_features_is_the_features_of_the_mirror(rows, tmp_path):
    (tmp_path / "f.py").write_text("def lean(day): return day.rank(day.bid_size / day.ask_size)")
    days, own = AuctionData.of(rows).days, load_groups(tmp_path / "f.py")
    groups = (*HEADLINE_GROUPS, "quotes", "usual", "earlier", "alike", "revealed", "lean")
    even = ByStock(np.arange(12), np.full(12, 1 / 12))
    feature_set = FeatureSet.of(groups, days[0], own, weights=even)
    image = Mirror.of(feature_set, days, own).image(feature_set.matrix(days[15], own))
    exact = feature_set.matrix(mirrored(days[15]), own)
    for name, ours, theirs in zip(feature_set.names, image, exact, strict=True):
        assert np.nanmedian(np.abs(ours - theirs)) <= 0.02 * np.nanstd(theirs), name


def test_payoff_by_hand():
    """The wap is 1 bp under the ask and 3 over the bid. Each forecast comes true twice over."""
    rows = auction.simulate(days=30, assets=2).with_columns(
        wap=1.0, bid_price=0.9997, ask_price=1.0001
    )
    history, size = AuctionData.of(rows), np.random.default_rng(0).permutation(rows.height) + 1.0

    def table(predicted):
        made = rows.select("date_id", predicted=predicted, actual=2 * predicted)
        return payoff_table(made, history)

    size /= size.max()
    buying, selling = (table(side * size).row(4, named=True) for side in (1, -1))
    assert (buying["band"], buying["rows"]) == ("95% to 100%", rows.height // 20)
    assert buying["realised"] == selling["realised"] == pytest.approx(1.95, abs=1e-3)
    assert (buying["half_spread"], buying["round_trip"]) == pytest.approx((2, 3))
    assert selling["round_trip"] == pytest.approx(5)
    assert payoff_sentence(table(size)).startswith("It would not pay to cross the spread")
    assert payoff_sentence(table(2 * size)).startswith("It might pay: the largest 5%")
    few = replace(history, columns={k: v[-110:] for k, v in history.columns.items()})
    one_day = rows.tail(110).select("date_id", predicted=9.0, actual=9.0)
    assert payoff_sentence(payoff_table(one_day, few)).startswith("It isn't shown to cover")


def test_the_headline_fits_each_member_once_and_keeps_the_one_that_can_learn(
    rows, quick, monkeypatch
):
    """This edge is the same in the mirror, so only the plain trees can find it."""
    fitted, fit = [], BoostedLinearModel.fit
    monkeypatch.setattr(BoostedLinearModel, "fit", lambda *given: fitted.append(1) or fit(*given))
    wide = pl.col("ask_price") - pl.col("bid_price")
    rows = rows.with_columns(pl.col("target") + 30 * (wide > wide.median()))
    settings = quick | {"models": "lightgbm,ensemble,mirrored", "learning_rate": 0.5}
    result = auction.run(rows, **settings)
    assert (result.headline, len(fitted)) == ("ensemble", 2)
    assert result.summary()["ensembles"]["ensemble"] == {"lightgbm": 1}


def test_the_network_copes_with_one_day_one_stock_and_no_core_columns(rows):
    few = rows.filter(DAY < 2, (DAY == 1) | (pl.col("stock_id") == 0))
    result = auction.run(few, models="network", groups="book", more_groups=(), steps=2)
    made = result.forecasts.filter(model="network")["predicted"]
    assert made.is_finite().all() and made.abs().max() > 0
