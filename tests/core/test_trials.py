"""The durable count of trials, and what tuning may choose."""

import shutil
import sqlite3
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from sklearn.linear_model import Ridge

import relval
from relval import auction, options, pairs, statarb
from relval.errors import ModelError, SettingsError
from relval.simulation import stocks

WHOLE = stocks.prices(days=520, assets=8, groups=2)
PRICES = WHOLE.head(500)
QUICK = {"window": 200, "models": "zscore", "jobs": 1}


def trials(prices=PRICES, **changes):
    return pairs.run(prices, **QUICK | changes).summary()["trials"]


class Fixed:
    def __init__(self, shares):
        self.shares = shares

    def fit(self, past, seed):
        pass

    def step(self, state, now):
        return {"G1_P01A": self.shares}, None

    def to_arrays(self):
        return {}

    def from_arrays(self, arrays):
        return self


def test_the_count_survives_overwriting_and_deleting_the_folder(cli):
    PRICES.write_csv("prices.csv")
    run = ["pairs", "run", "prices.csv", "--window", 200, "--out", "runs/same", "--overwrite"]
    counts = [cli(*run, "--entry", 1 + n / 10, "--json").json["trials"] for n in range(8)]
    assert counts == list(range(4, 26, 3))  # learned has no use for --entry, so it counts once
    assert trials(entry=3) == 26
    [row] = cli("runs", "--json").json
    assert (row["trials"], row["trials_now"]) == (25, 26)
    shutil.rmtree("runs")
    assert "26" in cli("runs").out and relval.trials()["trials"].to_list() == [26]


@pytest.mark.parametrize(
    "other",
    [
        WHOLE.head(501),
        PRICES.drop("G1_P01A"),
        PRICES.with_columns(pl.exclude("date").round(0)),
        PRICES.with_columns(pl.exclude("date") * 0.37).rename(str.lower),
        PRICES.tail(400),
    ],
    ids=["one more row", "one asset fewer", "rounded", "rescaled and renamed", "a later start"],
)
def test_it_follows_the_market(other):
    assert [trials(entry=1), trials(entry=1.5), trials(other), trials(other, entry=1)] == [
        1,
        2,
        3,
        3,
    ]


def test_another_market_or_period_starts_again():
    assert trials(trials=9, end="2016-04") == 9
    assert trials(stocks.prices(days=500, assets=8, groups=2, seed=1)) == 1
    assert trials(start="2016-05") == 1
    assert trials() == 11


def test_a_declared_count_never_falls():
    assert [trials(trials=50), trials(), trials(entry=1), trials(trials=2), trials(trials=50)] == [
        50,
        50,
        51,
        51,
        51,
    ]


def test_only_what_can_change_a_result_counts(tmp_path):
    PRICES.write_csv(tmp_path / "prices.csv")
    idle = {"encoding": "utf-8", "decimal": "point", "horizon": 5, "state_noise": 1, "entry": 2.0}
    idle |= {"seed": 4, "start": "2000", "end": "2030", "jobs": 2}
    assert trials() == trials(tmp_path / "prices.csv", **idle) == 1
    assert [trials(fee_bps=1), trials(hedge="kalman"), trials(start="2016-06")] == [2, 3, 4]


def test_an_instances_parameters_are_part_of_its_identity(tmp_path):
    assert [trials(models=[Ridge(alpha)]) for alpha in (1, 10, 100, 10)] == [1, 2, 3, 3]
    pairs.run(PRICES, **QUICK | {"models": [Fixed(1)]}, out=tmp_path / "run")
    assert relval.load(tmp_path / "run", models=[Fixed(1)]).predict(PRICES)["target"].item() == 1
    with pytest.raises(ModelError, match="other parameters"):
        relval.load(tmp_path / "run", models=[Fixed(-5)])


def test_a_class_that_is_edited_at_a_prompt_is_another_trial():
    source = (
        "class M:\n def fit(s, past, seed): pass\n def step(s, state, now): return {{'G1_P01A': "
        "{}}}, 0"
    )
    counts = []
    for shares, size in (("1", 0), ("2", 0), ("SIZE", 3), ("SIZE", 4), ("SIZE", 4)):
        names = {"__name__": "prompt", "SIZE": size}
        exec(source.format(shares), names)
        counts.append(trials(models=[names["M"]]))
    assert counts == [1, 2, 3, 4, 4]


def test_runs_in_the_folder_count_where_the_record_is_new_or_unwritable(tmp_path, monkeypatch):
    assert trials(entry=1, trials=7, out=tmp_path / "a") == 7
    (tmp_path / "file").touch()
    monkeypatch.setenv("RELVAL_HOME", str(tmp_path / "file"))
    result = pairs.run(PRICES, out=tmp_path / "b", **QUICK)
    assert result.summary()["trials"] == 8 and "RELVAL_HOME" in result.notes[-1]


def test_runs_of_format_1_count(tmp_path):
    home = Path(__file__).parents[1] / "pairs" / "format_1"
    old = relval.load(shutil.copytree(home / "run", tmp_path / "old")).summary()
    text = (tmp_path / "old" / "summary.json").read_text()
    fingerprint = relval.read_prices(PRICES)[1].fingerprint
    for was, new in zip(
        (old["data"]["fingerprint"], *old["scored"]),
        (fingerprint, "2016-01-01", "2016-03-01"),
        strict=True,
    ):
        text = text.replace(was, new)
    (tmp_path / "old" / "summary.json").write_text(text)
    assert trials(entry=1.7, out=tmp_path / "new") == old["trials"] + 1


def test_a_scan_and_a_grid_count_against_a_backtest_of_the_same_rows():
    pair = {"pair": ("G1_P01A", "G1_P01B"), "train": 250}
    pairs.scan(PRICES, end=PRICES["date"][240])
    assert pairs.backtest(PRICES, **pair).summary()["trials"] == 1
    pairs.scan(PRICES)
    pairs.backtest_grid(PRICES, **pair, entry=[1, 1.5, 2.5])
    assert pairs.backtest(PRICES, **pair, entry=1.2).summary()["trials"] == 1 + 28 + 3 + 1


def test_options_and_the_auction_follow_their_markets_too():
    quotes, rows = options.simulate(days=30, assets=3), auction.simulate(days=30, assets=4)
    shorter = quotes.filter(pl.col("date") < quotes["date"].max())
    counts = [
        options.run(data, window=window, models="bs", jobs=1).summary()["trials"]
        for data, window in ((quotes, 20), (shorter, 21))
    ]
    fewer = rows.filter(pl.col("stock_id") > 0)
    counts += [
        auction.run(data, start=start, models="imbalance").summary()["trials"]
        for data, start in ((rows, 20), (fewer, 21))
    ]
    assert counts == [1, 2, 1, 2]


def test_the_demo_and_an_audit_add_no_trials(tmp_path):
    relval.demo("pairs", out=tmp_path / "demo", jobs=1)
    relval.audit(tmp_path / "demo" / "pairs", cuts=1)
    assert relval.trials().is_empty()


def test_the_record_keeps_one_sample_of_a_market_that_grows(tmp_path, monkeypatch):
    monkeypatch.setenv("RELVAL_HOME", str(tmp_path))
    assert [trials(WHOLE.head(days)) for days in range(500, 505)] == [1] * 5
    with sqlite3.connect(tmp_path / "record.sqlite") as record:
        assert record.execute("SELECT COUNT(times) FROM samples").fetchone() == (1,)


def test_the_fingerprint_covers_volume():
    rows = PRICES.head(5).unpivot(index="date", variable_name="asset", value_name="close")
    prints = {
        relval.read_prices(rows.with_columns(volume=np.full(40, n)))[1].fingerprint for n in (1, 2)
    }
    assert len(prints) == 2


@pytest.mark.parametrize(
    ("study", "setting"),
    [
        (options, "min_days=3,8"),
        (options, "exercise=european,american"),
        (pairs, "price_limit=0,0.1"),
        (pairs, "min_traded=0,1"),
        (statarb, "leverage=1,2"),
        (auction, "weights=a,b"),
    ],
)
def test_only_a_models_own_settings_can_be_tuned(study, setting):
    with pytest.raises(SettingsError, match="can't choose"):
        study.run(PRICES, tune=setting)
