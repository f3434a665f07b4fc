"""Folders stored in format 2 open, and predict as they did. They never change."""

from pathlib import Path

import polars as pl
import pytest
from polars.testing import assert_frame_equal

import relval

STORED = Path(__file__).parent / "format_2"


@pytest.mark.filterwarnings("ignore::relval.errors.DataWarning")
@pytest.mark.parametrize("name", ["pairs", "statarb", "options", "hedge", "backtest", "auction"])
def test_a_run_opens_and_each_of_its_models_predicts_as_it_did(name):
    run, expected = (
        relval.load(STORED / name / "run"),
        pl.read_parquet(STORED / name / "expected.parquet"),
    )
    assert run.summary()["format"] == 2 and [run.table(each) for each in run.tables]
    for model in run.models:
        rows = expected.filter(model=model).drop("model")
        found = run.predict(STORED / name / "new.parquet", model=model)
        assert_frame_equal(
            found[rows.columns], rows, check_dtypes=False, rel_tol=1e-4, abs_tol=1e-6
        )


def test_a_surface_prices_as_it_did():
    surface = relval.options.load_surface(STORED / "surface")
    strikes, prices = pl.read_parquet(STORED / "surface.parquet").to_numpy().T
    assert surface.price(strikes, surface.expiries[0]) == pytest.approx(prices, abs=1e-9)
