"""The leak finder catches each kind of leak, and raises no false alarm."""

import numpy as np
import pandas as pd
import polars as pl
import pytest

import relval

DAYS, STOCKS = 48, 4


@pytest.fixture(scope="module")
def panel():
    rng = np.random.default_rng(0)
    index = pd.MultiIndex.from_product(
        [pd.bdate_range("2024-01-01", periods=DAYS), list("ABCD")], names=["date", "stock"]
    )
    close = 50 * np.exp(rng.normal(0, 0.02, (DAYS, STOCKS)).cumsum(axis=0)).ravel()
    table = pd.DataFrame(
        {"close": close, "volume": rng.integers(1, 1000, len(index)), "book": close / 2}, index
    )
    table.iloc[[77, 150], 2] = np.nan
    return table.reset_index()


def by_stock(table, work, column="close"):
    return table.groupby("stock")[column].transform(work)


def z(values):
    return (values - values.mean()) / values.std()


def first_component(table):
    values = z(table[["close", "volume"]]).to_numpy()
    return np.abs(values @ np.linalg.svd(values, full_matrices=False)[2][0])


LEAKS = {
    "negative shift": (lambda t: by_stock(t, lambda s: s.shift(-3)), 3),
    "centred window": (lambda t: by_stock(t, lambda s: s.rolling(5, center=True).mean()), 2),
    "backward fill": (lambda t: by_stock(t, lambda s: s.bfill(), "book"), 1),
    "whole-sample scaling": (lambda t: z(t.close), None),
    "block scaling": (
        lambda t: t.groupby([t.date.dt.isocalendar().week, "stock"]).close.transform(z),
        4,
    ),
    "whole-sample rank": (lambda t: t.close.rank(), None),
    "whole-sample PCA": (first_component, None),
    "statistics by stock": (lambda t: by_stock(t, "median", "volume"), None),
    "one step, on one row": (
        lambda t: t.close.mask(t.index == 101, by_stock(t, lambda s: s.shift(-1))),
        1,
    ),
}
HONEST = {
    "rolling": lambda t: by_stock(t, lambda s: s.rolling(7).std()),
    "expanding": lambda t: by_stock(t, lambda s: s.expanding().mean()),
    "exponential": lambda t: by_stock(t, lambda s: s.ewm(span=9).mean()),
    "forward fill": lambda t: by_stock(t, lambda s: s.ffill(), "book"),
    "rank within a time": lambda t: t.groupby("date").close.rank(),
    "rounding noise": lambda t: (t.close - t.close.mean()) + t.close.mean(),
}


@pytest.mark.parametrize("name", LEAKS)
def test_a_leak_is_named_with_its_reach(panel, name):
    feature, reach = LEAKS[name]
    found = relval.find_leaks(lambda t: t.assign(x=feature(t)), panel, time="date", cuts=DAYS)
    assert found.columns == ["x"]
    [leak] = found.leaks
    assert leak.whole_sample if reach is None else leak.reach == reach
    assert set(leak.row) == {"date", "stock"}


def test_causal_features_raise_no_alarm_however_the_rows_come_back(panel):
    def features(table):
        return table.assign(**HONEST).dropna().sort_values(["stock", "date"]).reset_index(drop=True)

    found = relval.find_leaks(features, panel, time="date", cuts=DAYS)
    assert found.columns == [] and found.deterministic
    assert "can't see" in found.notes[-1]


def test_a_universe_chosen_with_hindsight(panel):
    def winners(table):
        return table[table.stock.isin(table.groupby("stock").close.last().nlargest(2).index)]

    assert relval.find_leaks(winners, panel, time="date", cuts=12).columns == ["(rows)"]


def test_a_random_function_is_not_called_a_leak(panel):
    def noisy(table):
        return table.assign(noise=np.random.default_rng().random(len(table)))

    found = relval.find_leaks(noisy, panel, time="date", cuts=4)
    assert (
        found.columns == [] and found.random == ["noise"] and "not deterministic" in found.verdict
    )
    assert found.finding == "not tested" and "No leak" not in found.verdict


def test_polars_and_a_date_index(panel):
    def features(table):
        close = pl.col("close")
        return table.with_columns(
            lag=close.shift(1).over("stock"), lead=close.shift(-1).over("stock")
        )

    assert relval.find_leaks(features, pl.from_pandas(panel), time="date", cuts=8).columns == [
        "lead"
    ]
    wide = panel.pivot(index="date", columns="stock", values="close")
    assert relval.find_leaks(lambda t: t.A.shift(-1), wide, time="date", cuts=8).columns == ["A"]


CODE = """import {library}

def honest(t):
    return t["close"] * 2

def peeking(t):
    return {{"date": t["date"], "ahead": t["close"].shift(-4)}}

def broken(t):
    return t["nothing"]
"""


@pytest.mark.parametrize("library", ["pandas", "polars"])
def test_the_command(cli, tmp_path, panel, library):
    (tmp_path / "mine.py").write_text(CODE.format(library=library))
    panel.to_csv(tmp_path / "panel.csv", index=False, sep=";", date_format="%d/%m/%Y")

    def audit(name):
        return cli("audit", f"mine.py:{name}", "panel.csv", "--time", "date", "--cuts", 8)

    assert audit("honest").status == 0
    leaky, broken = audit("peeking"), audit("broken")
    assert leaky.status == 1 and "ahead" in leaky.out and "1 step" in leaky.out
    assert broken.status == 2 and "mine.py, line 10" in broken.err
