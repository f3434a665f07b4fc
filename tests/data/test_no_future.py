"""The reader sees no future: appending rows changes no earlier value."""

import numpy as np
import polars as pl
from hypothesis import assume, given, settings
from hypothesis import strategies as st

from relval.data import read_prices
from relval.data.prices.carried import without_carried
from relval.errors import DataError
from relval.simulation.processes import weekdays

DAYS = 24
EXTRAS = ["adj_close", "adj_factor", "pre_close", "volume", "amount"]


@st.composite
def tables(draw):
    """Two assets with splits, repeats and blanks. Each extra column may start late, or be zero."""
    rng, parts = np.random.default_rng(draw(st.integers(0, 10**6))), []
    extras = draw(st.lists(st.sampled_from(EXTRAS), unique=True))
    for asset in "AB":
        factor = np.where(rng.random(DAYS) < draw(st.sampled_from([0.05, 0.5])), 2.0, 1.0).cumprod()
        value = 100 * np.exp((rng.normal(0, 0.02, DAYS) * (rng.random(DAYS) < 0.8)).cumsum())
        volume = rng.integers(0, 5, DAYS) * 1000.0
        columns = {
            "close": value / factor,
            "adj_close": value / 7,
            "adj_factor": factor,
            "pre_close": np.append(100, value[:-1]) / factor,
            "volume": volume,
            "amount": volume
            * value
            / factor
            * np.where(np.arange(DAYS) < rng.integers(DAYS), 1, 100),
        }
        for values in columns.values():
            values[: rng.integers(DAYS) * (rng.random() < 0.4)] = rng.choice([0, np.nan])
            values[rng.random(DAYS) < 0.05] = np.nan
        kept = {name: columns[name] for name in ("close", *extras)}
        parts.append(pl.DataFrame({"date": weekdays(DAYS), "asset": asset} | kept))
    return pl.concat(parts).sort("date")


def values(table):
    try:
        prices = without_carried(read_prices(table)[0])
    except DataError:  # too few prices so far, or a factor that adds jumps
        assume(False)
    return prices.arrays() | {"stale": prices.stale}


@settings(max_examples=300)
@given(tables(), st.integers(2, DAYS - 1))
def test_appending_rows_changes_no_earlier_value(table, days):
    whole, short = values(table), values(table.head(2 * days))
    for name, earlier in short.items():
        np.testing.assert_allclose(whole[name][:days], earlier, rtol=1e-12, err_msg=name)


def test_a_split_stays_adjusted_and_zero_volume_stays_priced():
    rows = {"date": weekdays(12), "close": [100.0, 50.05, *range(51, 61)], "volume": [0] * 11 + [5]}
    rows["pre_close"] = [100.0, 50, *range(41, 51)]
    assert read_prices(pl.DataFrame(rows))[0].closes[:2, 0].tolist() == [100, 100.1]
