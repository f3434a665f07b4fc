"""``relval combine``: weights from the past alone, and a verdict that counts every run's trials."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

import relval
from relval import pairs
from relval.errors import DataError, SettingsError
from relval.simulation import stocks
from relval.trading.blending import blend_weights


def backtest(seed, **changes):
    return pairs.backtest(stocks.prices(assets=2, seed=seed, **changes))


@settings(max_examples=15)
@given(st.integers(0, 2**32 - 1), st.integers(60, 118))
def test_a_return_moves_no_weight_until_an_order_could_have_filled(seed, day):
    returns = np.random.default_rng(seed).normal(0.001, 0.01, (120, 3))
    other = returns.copy()
    other[day:] *= -3
    ours, theirs = blend_weights(returns, 252), blend_weights(other, 252)
    assert_array_equal(ours[: day + 2], theirs[: day + 2])
    assert (ours >= 0).all() and set(ours.sum(axis=1).round(9)) <= {0, 1}


def test_the_better_strategy_gets_more_a_loser_none_and_copies_share():
    noise = np.random.default_rng(0).normal(0, 0.01, (3000, 3))
    noise -= noise.mean(axis=0)
    good, fair, loser = blend_weights(noise + np.array([0.002, 0.001, -0.002]), 252)[-1]
    assert good / fair == pytest.approx(2, rel=0.15) and loser == 0
    copies = blend_weights(noise[:, [0, 0, 1]], 252, by_sharpe=False)[-1]
    assert_allclose(copies, np.array([1, 1, 1.8]) / 3.8, atol=0.02)


def test_the_command_blends_folders_and_its_result_can_be_opened(cli):
    runs = {"a": backtest(0), "b": backtest(1, days=900)}
    for name, run in runs.items():
        run.save(name)
    summary = cli("combine", "a", "b", "--out", "both", "--json").json
    both = relval.load("both")
    parts = pl.concat(
        run.returns.select("date", "net", run=pl.lit(name)) for name, run in runs.items()
    )
    expected = (
        both.weights.join(parts, on=["run", "date"])
        .group_by("date")
        .agg(pl.col("net").dot("weight"))
    )
    assert_allclose(both.net_returns(), expected.sort("date")["net"], atol=1e-12)
    wide = parts.pivot("run", index="date").drop_nulls()
    assert both.correlations["correlation"][1] == pytest.approx(
        np.corrcoef(wide["a"], wide["b"])[0, 1]
    )
    assert summary["headline"] == "blend" and summary["trials"] >= 3
    assert "own capital: 100,000 for a, 100,000 for b" in summary["verdict"]
    assert "Correlations" in Path("both/report.html").read_text("utf-8")
    assert "holds no model" in cli("predict", "both", "a/returns.parquet").err
    assert "both" in relval.runs(".")["run"]


def test_runs_with_an_edge_blend_to_one_unless_a_signal_saw_the_future():
    runs = [backtest(seed) for seed in range(4)]
    assert relval.combine(runs).verdict.finding == "edge"
    runs[0] = runs[0].adding(details={"suspect_signals": [{"signal": "seer"}]})
    assert "seems to know the future" in relval.combine(runs).verdict.text
    assert (
        relval.combine([backtest(seed, no_edge=True) for seed in range(4)]).verdict.finding
        != "edge"
    )


def test_what_cannot_be_blended_is_refused():
    run = backtest(0)
    with pytest.raises(SettingsError, match="from 2 to 100 runs"):
        relval.combine(run)
    with pytest.raises(DataError, match="doesn't trade"):
        relval.combine(run, replace(run, tables={}))
    with pytest.raises(DataError, match="a study of signals"):
        relval.combine(run, replace(run, command="signals"))
    with pytest.raises(DataError, match="share 50 days"):
        relval.combine(run, replace(run, tables={"returns": run.returns.head(50)}))
    mondays, fridays = (
        replace(run, tables={"returns": run.returns.gather_every(5, day)}) for day in (0, 4)
    )
    with pytest.raises(DataError, match="end on different dates"):
        relval.combine(mondays, fridays)
