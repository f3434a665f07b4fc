"""Fixtures for the options study."""

import numpy as np
import polars as pl
import pytest

from relval.options import simulate


@pytest.fixture(scope="session")
def quotes():
    """Sixteen days of calls and puts."""
    return simulate(days=16, assets=5)


@pytest.fixture(scope="session")
def assert_no_arbitrage():
    """Check a table with ``predicted``, ``forward``, ``rate`` and a contract's keys."""

    def check(table):
        years = (pl.col("expiry") - pl.col("date")).dt.total_days() / 365
        table = table.with_columns(discount=(-pl.col("rate") * years).exp())
        assert table["predicted"].min() >= 0
        for _, own in table.sort("strike").group_by("date", "expiry"):
            [forward], [discount] = own["forward"].unique(), own["discount"].unique()
            strike, put = own["strike"].to_numpy(), (own["type"] == "put").to_numpy()
            calls = own["predicted"].to_numpy() + put * discount * (forward - strike)
            strikes, first, group = np.unique(strike, return_index=True, return_inverse=True)
            assert np.abs(calls - calls[first][group]).max() < 1e-10 * forward  # parity
            slopes = np.diff([discount * forward, *calls[first]]) / np.diff([0, *strikes])
            assert np.diff([-discount, *slopes, 0]).min() > -1e-9  # falling, and convex

    return check
