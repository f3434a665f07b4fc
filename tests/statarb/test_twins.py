"""Twins are blind to their own stock, and follow it."""

import functools
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose

from relval import statarb
from relval.data import read_prices
from relval.simulation import stocks
from relval.statarb.settings import TwinSettings
from relval.statarb.twins import autoencoder, stacked
from relval.statarb.twins.fitting import warm_twin
from relval.statarb.universe import choose_targets, eligible

PRICES = read_prices(stocks.prices(days=330, assets=12, groups=2, gaps=0.4))[0]
TWINS = ("ridge", "pca", "autoencoder", "stacked")


@functools.cache
def fitted(name):
    twin, _, state = warm_twin(PRICES.past(0, 300), name, 200, TwinSettings(epochs=2), 0)
    return twin, state


def both_ways(twin, state, day, stock, factor):
    """The twins' prices and returns on a day, before and after one stock's close is moved."""
    closes = PRICES.closes[300 : 301 + day].copy()
    before, _ = twin.step(state, closes.copy())
    closes[day, stock] *= factor
    after, _ = twin.step(state, closes)
    return (np.array([each.twin_prices[day], each.twin_returns[day]]) for each in (before, after))


@pytest.mark.parametrize("name", TWINS)
@given(day=st.integers(1, 29), stock=st.integers(0, 11), factor=st.floats(0.2, 5) | st.just(np.nan))
def test_a_twin_is_blind_to_its_own_stocks_price_for_the_day(name, day, stock, factor):
    before, after = both_ways(*fitted(name), day, stock, factor)
    assert np.isfinite(before[:, stock]).all()
    assert_allclose(after[:, stock], before[:, stock], rtol=1e-11, atol=1e-14)


@pytest.mark.parametrize("name", TWINS)
def test_but_it_sees_the_other_stocks(name):
    before, after = both_ways(*fitted(name), 5, 0, 1.02)
    assert np.abs(after[1, 1:] - before[1, 1:]).max() > 1e-5


def test_a_twin_that_peeks_fails_that_property():
    class Peeking:
        def estimate(self, scaled):
            return np.nanmean(scaled, axis=1, keepdims=True) + np.zeros(scaled.shape)

    twin, state = fitted("ridge")
    before, after = both_ways(replace(twin, estimator=Peeking()), state, 5, 0, 1.02)
    assert abs(after[1, 0] - before[1, 0]) > 1e-4


def test_one_pass_of_the_autoencoder_equals_a_pass_for_each_blanked_stock():
    weights = {k: v.astype(float) for k, v in fitted("autoencoder")[0].estimator.weights.items()}
    [day] = scaled = np.random.default_rng(0).normal(size=(1, 12))
    day[3] = np.nan
    for stock, rebuilt in enumerate(autoencoder._rebuild(weights, scaled)[0]):
        shown = np.where(np.arange(12) == stock, np.nan, day)
        code = np.nan_to_num(shown, nan=np.nanmean(shown)) @ autoencoder._encoder(np, weights)
        head = weights["shared"] + weights["heads"][stock]
        assert rebuilt == pytest.approx(autoencoder._decode(np, weights, code) @ head)


def test_the_autoencoder_beats_ridge_on_the_nonlinear_market():
    prices = stocks.prices(days=900, nonlinear=2)
    twins = statarb.run(prices, models="ridge/trend,autoencoder/trend", jobs=1).twins
    ours, ridge = (
        twins.filter(twin=name)["return_correlation"] for name in ("autoencoder", "ridge")
    )
    assert (ours - ridge).mean() > max(0.001, 2 * (ours - ridge).std() / 40**0.5)


def test_stacked_has_the_papers_layers_and_learns_its_target():
    rng = np.random.default_rng(0)
    scaled = 0.5 * rng.normal(size=(400, 1)) + 0.1 * rng.normal(size=(400, 12))
    network = stacked.fit_network(scaled[:300], 4, seed=0, epochs=150)
    assert [weights.shape for weights, _ in network.layers] == [
        (11, 16),
        (16, 8),
        (8, 6),
        (6, 4),
        (4, 1),
    ]
    assert np.corrcoef(network.estimate(scaled[300:]), scaled[300:, 4])[0, 1] > 0.9
    assert stacked.widths(1355) == (400, 120, 35, 10)


def test_new_dead_and_constant_stocks_stay_out_of_the_universe():
    returns = np.random.default_rng(0).normal(size=(200, 4))
    returns[:150, 1], returns[130:, 2], returns[:, 3] = np.nan, np.nan, 0.0
    assert eligible(returns).tolist() == [0]


def test_targets_are_names_or_a_count_that_starts_with_the_papers_stocks():
    assets, universe = ("000001", "000016", "2", "600000", "601398"), np.arange(5)
    assert choose_targets(["000001", "601398"], assets, universe).tolist() == [0, 4]
    assert choose_targets(["2"], assets, universe).tolist() == [2]
    assert {1, 3} < set(choose_targets(["3"], assets, universe))
