"""Auditing a finished run, tuning inside folds, and counting trials."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import polars as pl
import pytest

import relval
from relval import pairs
from relval.data import Calendar
from relval.errors import DataError, SettingsError
from relval.evaluation import on_strategy, sharpe
from relval.pairs.models.model import PairsFit
from relval.simulation import stocks
from relval.trading import Evaluator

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


def test_the_best_of_200_worthless_variants_is_no_edge_and_a_planted_edge_still_is():
    claims = {1: 0, 200: 0}
    for seed in range(20):
        prices = stocks.prices(no_edge=True, seed=seed)
        returns = prices.select(pl.exclude("date").pct_change()).to_numpy()[1:]
        books = np.random.default_rng(seed).normal(size=(40, 200))
        best = max(
            (returns @ (books - books.mean(axis=0))).T, key=lambda each: sharpe(each, per_year=252)
        )
        for trials in claims:
            verdict = on_strategy(
                "best",
                Evaluator(np.arange(len(best)), Calendar(), trials).evidence(best),
                trials=trials,
            )
            claims[trials] += verdict.finding == "edge"
    assert claims[1] >= 15 and claims[200] == 0
    assert (
        pairs.run(stocks.prices(days=2500), models="zscore", trials=200).verdict.finding == "edge"
    )


def test_a_reader_that_sees_the_future_fails_the_audit(tmp_path, monkeypatch):

    from relval.data.prices import reader

    def on_the_last_close(fields, *_):
        return fields["close"] / fields["close"][-1], []

    monkeypatch.setattr(reader, "adjusted", on_the_last_close)
    pairs.run(PRICES, out=tmp_path / "run", **QUICK)
    assert relval.audit(tmp_path / "run", PRICES).columns == ["the reader's closes"]


def test_a_model_whose_code_is_not_passed_is_not_tested(cli):
    code = "class Own:\n def fit(self, past, seed): pass\n"
    Path("own.py").write_text(code + " def step(self, state, now): return {'G1_08': 1}, None\n")
    PRICES.write_parquet("prices.parquet")
    pairs.run("prices.parquet", out="run", **QUICK | {"models": "zscore,own.py:Own"})
    done = cli("audit", "run")
    assert done.status == 3 and "Not tested: Own" in done.out and "No leak" not in done.out
    assert cli("audit", "run", "--models", "own.py:Own").status == 0


def test_a_run_with_side_tables_from_python_can_be_audited_and_refitted(tmp_path):
    sectors = {name: name[:2] for name in PRICES.columns[1:]}
    pairs.run(PRICES.head(400), sectors=sectors, out=tmp_path / "run", **QUICK)
    assert relval.audit(tmp_path / "run", PRICES.head(400)).finding == "no leak"
    orders = relval.load(tmp_path / "run").predict(PRICES.head(500), refit=tmp_path / "new")
    held = pairs.run(PRICES, sectors=sectors, **QUICK).positions.filter(date=PRICES["date"][500])
    wanted = orders.filter(pl.col("exact_target") != 0)["asset", "exact_target"]
    assert dict(wanted.rows()) == pytest.approx(dict(held["asset", "shares"].rows()))
