"""``price``, ``calibrate``, ``screen``, ``replicate`` and ``simulate``, and the command line."""

import subprocess
import sys

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal

from relval.errors import DataError, DataWarning, SettingsError
from relval.options import calibrate, heston_price, price, replicate, run, screen, simulate
from relval.options.commands.simulate import HESTON
from relval.options.models.model import PAPER

CONTRACT = {"spot": 42, "strike": 40, "maturity": 0.5, "rate": 0.1}
PRICES = pl.col("price", "bid", "ask")


def test_price_gives_hulls_example_and_inverts_it():
    assert price(**CONTRACT, vol=0.2, put=True)["price"].item() == pytest.approx(0.81, abs=0.005)
    assert price(**CONTRACT, price=4.759422)["iv"].item() == pytest.approx(0.2)
    heston = price(**CONTRACT, v0=0.04, **HESTON)
    assert heston["price"].item() == heston_price(*CONTRACT.values(), v0=0.04, **HESTON)


@pytest.mark.parametrize(
    ("changes", "error", "message"),
    [
        ({}, SettingsError, "just one of --vol"),
        ({"vol": 0.2, "price": 5}, SettingsError, "just one of --vol"),
        ({"vol": 0.2, "days": 30}, SettingsError, "either --maturity"),
        ({"vol": 20}, SettingsError, "--vol must be"),
        ({"v0": 0.04, "rho": 0}, SettingsError, "needs --kappa, --theta, --sigma"),
        ({"price": 1}, DataError, r"worth from 3\.95082 to 42"),
    ],
)
def test_price_refuses(changes, error, message):
    with pytest.raises(error, match=message):
        price(**CONTRACT | changes)


def test_calibrate_chooses_a_day_or_a_window():
    quotes = simulate(days=5, noise=0)
    day = calibrate(quotes, end="2015-01-07")
    assert day.scored == ("2015-01-07", "2015-01-07")
    assert {name: day.parameters[name] for name in HESTON} == pytest.approx(HESTON, rel=1e-3)
    assert day.converged
    assert day.rmse < 1e-4 < day.models["bs"]["rmse"]
    assert calibrate(quotes, window=2).scored == ("2015-01-08", "2015-01-09")
    whole = calibrate(quotes, model="bs")
    errors = (whole.quotes["fitted"] - whole.quotes["price"]).to_numpy()
    assert whole.scored == ("2015-01-05", "2015-01-09")
    assert whole.rmse == pytest.approx(np.sqrt(np.mean(errors**2)))
    with pytest.raises(DataError, match="there are 5"):
        calibrate(quotes, window=6)
    with pytest.raises(DataError, match="before the first quote"):
        calibrate(quotes, end="2014")


@pytest.mark.parametrize("strikes", [7, 40], ids=["one by one", "in groups"])
def test_screen_flags_what_was_planted_from_a_fit_without_it(strikes):
    chain = simulate(days=1, assets=strikes, noise=0).with_columns(
        bid=(pl.col("price") - 0.05).clip(1e-6), ask=pl.col("price") + 0.05
    )
    dear, cheap = (pl.col("contract") == name for name in ("2015-03-06-call0", "2015-04-17-put1"))
    fair = screen(chain)
    assert fair["flag"].is_null().all()
    table = screen(chain.with_columns(PRICES + 0.5 * dear - 0.3 * cheap))
    assert table["flag"].to_list()[:3] == ["rich", "cheap", None]
    assert table["edge"].to_list()[:2] == pytest.approx([0.45, 0.25], abs=0.01)
    alone = screen(chain.with_columns(PRICES + 0.5 * dear))
    assert alone.filter(dear)["fair_value"].item() == fair.filter(dear)["fair_value"].item()


def test_screen_ranks_closes_but_flags_none(quotes):
    with pytest.warns(DataWarning) as caught:
        table = screen(quotes.drop("bid", "ask"), end="2015-01-06")
    assert any("never flagged" in str(each.message) for each in caught)
    assert table["flag"].is_null().all()
    assert table["z"].abs().is_sorted(descending=True)
    assert table["date"].cast(pl.String).unique().to_list() == ["2015-01-06"]
    with pytest.raises(DataError, match="at least 6 quotes"):
        screen(quotes.head(5))


def test_replicate_equals_run_at_each_window_horizon_and_seed(quotes):
    quick = {"rounds": 5, "jobs": 1}
    result = replicate(quotes, window=(9, 12), seeds=2, **quick)
    for window, horizon, seed in ((9, 1, 0), (12, 2, 0), (9, 1, 1)):
        models = run(
            quotes, models=PAPER, window=window, horizon=horizon, seed=seed, **quick
        ).models
        table = result.out_of_sample.filter(window=window, horizon=horizon)
        table = result.seeds.filter(seed=1) if seed else table
        ours = dict(table.select("model", "mse").rows())
        assert [ours[name] for name in PAPER] == pytest.approx(
            [models[name]["mse"] for name in PAPER]
        )
    ratio = result.ratios.filter(window=9, horizon=1, ratio="br / hs_br")["mse"].item()
    assert ratio == pytest.approx(result.models["br"]["mse"] / result.models["hs_br"]["mse"])
    assert result.in_sample["mse"].count() == 2 * 9
    assert result.weights["range"].count() == 2 * 7
    assert result.tests.height == 4 * 2 * 9
    assert "Loss by round" in result.html()


def test_simulation_is_seeded_and_uncrossed():
    one = simulate(days=30, seed=3)
    assert_frame_equal(one, simulate(days=30, seed=3))
    assert not one.equals(simulate(days=30, seed=4))
    assert ((one["bid"] > 0) & (one["bid"] < one["ask"])).all()
    assert not one.select("date", "contract").is_duplicated().any()


def test_each_command_from_the_command_line(cli, tmp_path):
    assert cli("simulate", "options", "--out", "q.csv", "--days", 8, "--assets", 4).status == 0
    quick = ("--window", 5, "--rounds", 3, "--jobs", 1)
    summary = cli("options", "run", "q.csv", *quick, "--out", "run", "--json").json
    assert list(summary["models"]) == ["surface_br", "surface", "last_iv", "bs", "hs", "hs_br"]
    page = (tmp_path / "run" / "report.html").read_text("utf-8")
    assert all(title in page for title in ("Smiles on", "by moneyness", "by maturity"))
    assert cli("predict", "run", "q.csv", "--out", "next.csv").status == 0
    assert {"fair_value", "iv", "delta", "gamma"} <= set(pl.read_csv("next.csv").columns)
    assert "The paper and ours" in cli("options", "replicate", "q.csv", *quick).out
    assert cli("options", "calibrate", "q.csv", "--out", "fit", "--json").json["converged"]
    assert len(cli("options", "screen", "q.csv", "--json").json) > 20
    contract = ("options", "price", "--spot", 42, "--strike", 40, "--maturity", 0.5, "--rate", 0.1)
    assert cli(*contract, "--vol", 0.2, "--json").json["price"] == pytest.approx(4.7594, abs=1e-4)
    assert cli(*contract).status == 2


def test_the_commands_help_imports_nothing_heavy():
    code = "import sys, relval.cli.options; print({'numpy', 'polars'} & sys.modules.keys())"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"
