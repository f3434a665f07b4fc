"""Auditing a finished run, tuning inside folds, and counting trials."""

from dataclasses import replace

import numpy as np
import polars as pl
import pytest

import relval
from relval import pairs
from relval.errors import DataError, SettingsError
from relval.evaluation import on_strategy, sharpe
from relval.pairs.model import PairsFit
from relval.simulation import stocks
from relval.trading.measures import evidence

PRICES = stocks.prices(days=520, assets=12, groups=2)
QUICK = {"window": 200, "models": "zscore", "jobs": 1}


def test_an_honest_run_passes_its_audit(cli):
    PRICES.write_parquet("prices.parquet")
    pairs.run("prices.parquet", window=200, out="run")
    found = cli("audit", "run", "--json").json
    assert found["columns"] == [] and "no edge, it finds none" in found["notes"][1]
    with pytest.raises(DataError, match="not the data"):
        relval.audit("run", PRICES.head(500))


def test_a_pipeline_that_peeks_one_day_fails_its_audit(tmp_path, monkeypatch):
    honest = PairsFit.step

    def peeking(self, state, now):
        return honest(
            self, state, replace(now, closes=np.vstack([now.closes[1:], now.closes[-1:]]))
        )

    monkeypatch.setattr(PairsFit, "step", peeking)
    pairs.run(PRICES, entry=0.5, out=tmp_path / "run", **QUICK)
    assert "zscore positions" in relval.audit(tmp_path / "run", PRICES).columns


def test_tuning_chooses_in_each_fold_on_its_own_past():
    prices, settings = stocks.prices(days=800), QUICK | {"window": 504}
    tuned = pairs.run(prices, tune={"entry": [3.99, 1]}, **settings)
    assert set(tuned.details["tuned"]["zscore"]) == {"entry=1"}
    assert tuned.positions.equals(pairs.run(prices, entry=1, **settings).positions)
    with pytest.raises(SettingsError, match="can't choose 'fee_bps'"):
        pairs.run(PRICES, tune="fee_bps=0,5")


def test_earlier_runs_on_the_same_data_count_as_trials(cli):
    def trials(name, prices=PRICES, **changes):
        return pairs.run(prices, out=f"runs/{name}", **QUICK | changes).summary()["trials"]

    counts = [
        trials("a"),
        trials("b", entry=1.5),
        trials("again", entry=1.5),
        trials("c", models="all"),
    ]
    assert counts == [1, 2, 2, 4]
    assert trials("other", PRICES.head(500)) == 1 and trials("told", trials=50) == 50
    listed = {row["run"]: row for row in cli("runs", "--json").json}
    assert (
        len(listed) == 6
        and "entry=1.5" in listed["b"]["differs"]
        and "stop" not in listed["b"]["differs"]
    )
    assert "entry=1.5" in cli("runs").out


def test_the_best_of_200_worthless_variants_is_no_edge_and_a_planted_edge_still_is():
    claims = {1: 0, 200: 0}
    for seed in range(20):
        prices = stocks.prices(no_edge=True, seed=seed)
        returns = prices.select(pl.exclude("date").pct_change()).to_numpy()[1:]
        books = np.random.default_rng(seed).normal(size=(40, 200))
        best = max((returns @ (books - books.mean(axis=0))).T, key=sharpe)
        for trials in claims:
            verdict = on_strategy("best", evidence(best, trials=trials), trials=trials)
            claims[trials] += verdict.finding == "edge"
    assert claims[1] >= 15 and claims[200] == 0
    assert (
        pairs.run(stocks.prices(days=2500), models="zscore", trials=200).verdict.finding == "edge"
    )
