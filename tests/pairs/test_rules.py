"""The optimal levels, the copula rule and the limits on exposure."""

import numpy as np
import polars as pl
import pytest
from scipy import optimize, special, stats

from relval import pairs
from relval.data import read_prices
from relval.errors import SettingsError
from relval.pairs.models.copula import CopulaSignal
from relval.pairs.models.hedges import Hedge
from relval.pairs.models.ou import optimal_levels
from relval.pairs.settings import HedgeSettings
from relval.simulation import stocks
from relval.simulation.processes import autoregression

PRICES = stocks.prices(days=520, assets=16, groups=2, seed=3)
QUICK = {"window": 200, "jobs": 1}


def profit_by_bar(z, entry, exit, cost, borrow):
    """Of a long and a short that each enter and leave at their levels, and fill a bar later."""
    held = np.zeros(len(z))
    for side in (1, -1):
        enters, leaves = side * z <= -entry, side * z >= exit
        latest = np.maximum.accumulate(np.where(enters | leaves, np.arange(len(z)), 0))
        held += side * enters[latest]
    gains = held[:-2] @ np.diff(z)[1:]
    return (gains - cost * np.abs(np.diff(held)).sum() - borrow * np.abs(held).sum()) / len(z)


@pytest.mark.parametrize(
    ("half_life", "cost", "borrow"), [(2, 0.1, 0), (5, 0.3, 0.002), (20, 0.2, 0.01)]
)
def test_the_optimal_levels_win_a_brute_force_search(half_life, cost, borrow):
    """The profit is flat near its top, so the search finds the levels only to a step or so."""
    phi = 0.5 ** (1 / half_life)
    z = autoregression(np.random.default_rng(0).normal(0, np.sqrt(1 - phi**2), 400_000), phi)
    levels = optimal_levels(phi, cost, borrow)
    grid = [(a, b) for a in np.arange(0.2, 1.9, 0.2) for b in np.arange(-0.1, a, 0.2)]
    profits = [profit_by_bar(z, *each, cost, borrow) for each in grid]
    assert levels == pytest.approx(grid[np.argmax(profits)], abs=0.2)
    assert profit_by_bar(z, *levels, cost, borrow) > 0.995 * max(profits)


def test_short_bars_give_bertrams_levels():
    """His maximise ``(a - cost) / erfi(a / sqrt 2)``. Bars overshoot by 0.5826 of a move's SD."""
    phi, cost = 0.5 ** (1 / 200), 0.3
    best = optimize.minimize_scalar(
        lambda a: (cost - a) / special.erfi(a / 2**0.5), bounds=(0.1, 3)
    )
    expected = best.x - 0.5826 * np.sqrt(1 - phi**2)
    assert optimal_levels(phi, cost) == pytest.approx((expected, expected), abs=0.005)


def test_no_level_pays_for_a_random_walk_or_a_huge_cost():
    assert optimal_levels(1.0, 0.1)[0] == optimal_levels(0.9, 7.0)[0] == np.inf


def test_the_mispricing_indices_follow_the_gaussian_copulas_formula():
    closes = read_prices(PRICES["date", "G1_P01A", "G1_P01B"])[0].closes
    past, hedge = Hedge.start(closes[:400], HedgeSettings()).follow(closes[:400])
    fitted = vars(CopulaSignal.fit(past))
    signal = CopulaSignal(**fitted | {"family": "gaussian", "parameters": np.array([[0.7]])})
    reading, after = signal.read(hedge.follow(closes[400:])[0], None, None)
    returns = closes[1:] / closes[:-1] - 1
    below = (returns[:399, None] < returns[399:]).sum(axis=0)
    x = stats.norm.ppf((below + 0.5) / 400)
    indices = (stats.norm.cdf((x - 0.7 * x[:, ::-1]) / np.sqrt(1 - 0.7**2)) - 0.5).cumsum(axis=0)
    np.testing.assert_allclose(after.indices, indices[-1], atol=1e-8)
    is_dear = (indices[:, 0] >= 0.3) & (indices[:, 1] <= -0.3)
    assert is_dear.any() and ((reading.score >= 0.3) == is_dear).all()


def ordered_values(result):
    """(date, asset, value) of what was held after each fill, at the closes of its order."""
    before = PRICES.select("date", pl.exclude("date").shift())
    before = before.unpivot(index="date", variable_name="asset", value_name="price")
    held = result.positions.join(before, on=["date", "asset"]).sort("date")
    return held.with_columns(value=pl.col("shares") * pl.col("price"))


def test_no_entry_takes_a_stock_past_its_limit():
    loose = {"models": "zscore", "entry": 1, "max_per_stock": 6, "max_days": 1, **QUICK}
    free, bound = (pairs.run(PRICES, max_weight=cap, **loose) for cap in (1, "6%"))
    assert ordered_values(free)["value"].abs().max() > 90_000
    assert ordered_values(bound)["value"].abs().max() == pytest.approx(60_000)
    assert any("limits on exposure cut" in note for note in bound.notes)


def test_no_entry_takes_the_book_past_its_net_limit():
    loose = {"models": "zscore", "entry": 1, "max_days": 1, **QUICK}

    def largest_net(cap):
        held = ordered_values(pairs.run(PRICES, max_net=cap, **loose))
        return held.group_by("date").agg(pl.col("value").sum().abs())["value"].max()

    assert largest_net(1) > 20_000
    assert largest_net("1%") == pytest.approx(10_000)


def test_settings_that_contradict_each_other_are_refused():
    with pytest.raises(SettingsError, match="below --copula-stop"):
        pairs.RunSettings(copula_entry=3)
    with pytest.raises(SettingsError, match="compares two prices"):
        pairs.RunSettings(legs=3, select="distance")
