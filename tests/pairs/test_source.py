"""The source chapter's figures. Its simulated pair is rebuilt from the seed."""

import numpy as np
import polars as pl
import pytest

from relval import pairs
from relval.pairs.commands.replicate import chapter_pair


def test_the_forecast_table(cli):
    summary = cli("pairs", "replicate", "--json").json
    table = {name: (m["mae"], m["rmse"]) for name, m in summary["models"].items()}
    assert table["zero"] == pytest.approx((1.3177852397, 1.6164649593), abs=1e-9)
    assert table["ar1"] == pytest.approx((1.1035255425, 1.3798041105), abs=1e-9)
    assert table["ridge"] == pytest.approx((1.1343515014, 1.4068000797), abs=1e-9)
    fit = [summary["fit"][name] for name in ("constant", "hedge", "sd", "phi", "penalty")]
    assert fit == pytest.approx(
        [20.2514968806, 1.1298321471, 1.8389282299, 0.8944128099, 100], abs=1e-9
    )
    [rivals] = [row for row in summary["comparisons"] if row["baseline"] == "ar1"]
    assert rivals["dm_p"] == pytest.approx(0.164, abs=5e-4)


def test_test_prices_change_no_fit():
    edited = chapter_pair().with_columns(pl.col("A") + (pl.col("t") >= 960) * pl.col("t").sin() * 9)
    assert pairs.forecast(edited).details["fit"] == pairs.forecast(chapter_pair()).details["fit"]


def test_the_cointegration_statistic_and_its_null_table():
    assert pairs.scan(chapter_pair(), end=719)["statistic"].item() == pytest.approx(
        -6.3265399790, abs=1e-9
    )
    short = pairs.scan(chapter_pair(), start=480, end=599)
    assert short["statistic", "p_value"].row(0) == pytest.approx((-3.0257, 0.1042), abs=5e-5)


def test_the_trade_worked_by_hand():
    closes = {"A": [91, 99, 109, 121, 97, 99, 102, 103, 103], "B": [90, 100, 110, 120, *[100] * 5]}
    trades = pairs.backtest(
        pl.DataFrame({"t": range(9), **closes}), train=4, gross=1000, fee_bps=10
    ).trades
    assert trades["opened", "closed", "net"].rows() == [(5, 7, pytest.approx(18.143099))]


def test_clusters_and_components(reference):
    found = pairs.structure(reference / "pairs" / "six_assets_prices.csv")
    for ours, theirs in [
        (found.correlation[[0, 3, 0], [1, 4, 3]], [0.789707, 0.777956, 0.283977]),
        (found.merges[:, 2], [0.648526, 0.666400, 0.702246, 0.742124, 1.176632]),
        (found.shares, [0.571846, 0.265925, 0.048757, 0.042450, 0.036576, 0.034446]),
        (found.weights[:, 0], [0.411265, 0.401583, 0.426652, 0.402619, 0.392412, 0.414091]),
    ]:
        np.testing.assert_allclose(ours, theirs, atol=1e-6, rtol=0)


def test_all_72_backtests_singly_and_as_a_grid(reference):
    expected = pl.read_csv(reference / "pairs" / "backtest_expected.csv", infer_schema_length=None)
    assert expected.height == 72
    for file, entry, fee_bps, borrow_rate, *figures in expected.iter_rows():
        path = reference / "pairs" / file
        settings = {"entry": entry, "fee_bps": fee_bps, "borrow_rate": borrow_rate}
        single = pairs.backtest(path, **settings).models["zscore"]
        names = ("trades", "wins", "gross", "fees", "borrow", "net", "max_drawdown")
        assert [single[name] for name in names] == pytest.approx(figures, abs=1e-6)
        assert pairs.backtest_grid(path, **settings).row(0)[:7] == pytest.approx(figures, abs=1e-6)
