"""The leak finder's three answers: a leak, no leak, and not tested."""

import functools
import threading

import numpy as np
import pandas as pd
import polars as pl
import pytest

import relval

MONTHS = pd.date_range("2020-01-01", periods=24, freq="MS", name="date")
MONTHLY = pd.DataFrame({"x": np.random.default_rng(0).normal(100, 5, 24)}, MONTHS)
DAILY = pd.DataFrame({"x": MONTHLY["x"].to_numpy()}, pd.bdate_range("2020-01-01", periods=24))
CACHE = {}


def find(function, table=MONTHLY):
    return relval.find_leaks(function, table, time="date", cuts=12)


def cached_in_a_global(table):
    return table - CACHE.setdefault("mean", table["x"].mean())


def cached_in_a_default(table, memory={}):  # noqa: B006
    return table - memory.setdefault("mean", table["x"].mean())


@functools.cache
def shelf():
    return {}


def cached_by_functools(table):
    return table - shelf().setdefault("mean", table["x"].mean())


class CachedInAnAttribute:
    mean = None

    def __call__(self, table):
        self.mean = self.mean or table["x"].mean()
        return table - self.mean


@pytest.mark.parametrize(
    "function",
    [
        lambda table: table.asfreq("D").interpolate(),
        lambda table: table.asfreq("D").bfill(),
        lambda table: table.set_axis(table.index - pd.Timedelta(hours=12)),
        lambda table: table.resample("QS").mean(),
        cached_in_a_global,
        cached_in_a_default,
        cached_by_functools,
        CachedInAnAttribute(),
    ],
)
def test_a_leak(function):
    found = find(function)
    assert found.finding == "leak" and "x" in found.columns


@pytest.mark.parametrize(
    ("function", "table"),
    [
        (lambda table: table.asfreq("D").ffill(), MONTHLY),
        (lambda table: table.set_axis(table.index + pd.Timedelta(hours=12)), MONTHLY),
        (lambda table: table.resample("QE").mean(), MONTHLY),
        (lambda table: table.resample("W").last(), DAILY),
    ],
)
def test_resampling_that_only_looks_back_is_no_leak(function, table):
    assert find(function, table).verdict == "No leak found."


def test_dates_moved_earlier_in_polars():
    table = pl.from_pandas(MONTHLY.reset_index()).cast({"date": pl.Date})
    earlier = pl.col("date").cast(pl.Datetime) - pl.duration(hours=12)
    assert find(lambda rows: rows.with_columns(earlier), table).finding == "leak"


def needs_every_row(table):
    assert len(table) == len(MONTHLY)
    return table * 2


def holding(lock):
    return lambda table: table * bool(lock)


@pytest.mark.parametrize(
    ("function", "reason"),
    [
        (lambda table: table.iloc[:0], "it is empty"),
        (needs_every_row, "fails on every cut"),
        (lambda table: table.assign(y=np.random.default_rng().random()), "not deterministic"),
        (lambda table: table.assign(y=table["x"].rolling(99).mean()), "y: it is blank"),
        (holding(threading.Lock()), "can't be copied"),
    ],
)
def test_not_tested(function, reason):
    found = find(function)
    assert found.finding == "not tested" and reason in found.verdict
    assert "No leak" not in found.verdict


def test_the_exit_status(cli, tmp_path):
    MONTHLY.to_csv("months.csv")
    (tmp_path / "mine.py").write_text(
        "seen = {}\n"
        "def empty(t): return t[:0]\n"
        "def cached(t): return t.assign(y=seen.setdefault(0, t.x.mean()))\n"
    )
    statuses = [
        cli("audit", f"mine.py:{name}", "months.csv", "--time", "date").status
        for name in ("empty", "cached")
    ]
    assert statuses == [3, 1]
