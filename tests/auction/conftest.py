"""Fixtures for the closing auction."""

import numpy as np
import polars as pl
import pytest

from relval import auction

KEYS = ["date_id", "seconds_in_bucket", "stock_id"]
QUICK = {"trees": 12, "leaves": 7, "leaf_rows": 50, "jobs": 1}


@pytest.fixture(scope="session")
def quick():
    """Settings for a small headline."""
    return QUICK


@pytest.fixture(scope="session")
def rows():
    """Twenty-four days of twelve stocks."""
    return auction.simulate(days=24, assets=12)


@pytest.fixture(scope="session")
def rough(rows):
    """The same, with rows missing at random, a skipped tick, a stock that is new in mid-day,
    blank rows, and a day that is absent."""
    day, second, stock = map(pl.col, KEYS)
    rng = np.random.default_rng(0)
    kept = rows.filter(
        pl.Series(rng.random(rows.height) > 0.03),
        ~((day == 22) & (second == 70)),
        (stock != 5) | (day > 22) | ((day == 22) & (second > 130)),
        day != 21,
    )
    blank = pl.Series(rng.random(kept.height) < 0.02)
    return kept.with_columns(pl.when(~blank).then(pl.col(pl.Float64).exclude("target")))


@pytest.fixture(scope="session")
def own_features(tmp_path_factory):
    """A user's file, with each form that a feature may take."""
    path = tmp_path_factory.mktemp("code") / "mine.py"
    path.write_text(
        "from math import sqrt\n"
        "def _depth(day): return day.bid_size + day.ask_size\n"
        "def lean(day): return day.diff((day.bid_size - day.ask_size) / _depth(day), 2)\n"
        "def two(day): return {'depth_rank': day.rank(_depth(day)), 'last': day.revealed[-1]}\n"
        "def many(day):\n"
        "    for n in (2, 4): yield f'calm_{n}', day.rolling(day.wap, n)[1] * sqrt(n)\n"
    )
    return path


@pytest.fixture(scope="session")
def weights():
    """Weights that aren't the true ones, which no test of these depends on."""
    return pl.DataFrame({"stock_id": range(12), "weight": np.arange(1, 13) / 78})
