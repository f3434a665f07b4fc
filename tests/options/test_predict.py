"""A saved run, used on later days."""

import datetime as dt
from pathlib import Path

import polars as pl
import pytest
from polars.testing import assert_frame_equal

import relval
from relval.errors import DataWarning
from relval.options import black_scholes, greeks, run, simulate
from relval.options.models.model import MODELS

pytestmark = pytest.mark.filterwarnings("ignore::relval.errors.DataWarning")

QUICK = {"window": 8, "rounds": 8, "jobs": 1}
FRIDAY, MONDAY, THURSDAY = (dt.date(2015, 1, day) for day in (16, 19, 22))
FORMAT_1 = Path(__file__).parent / "format1"

OWN = """
import numpy as np
from sklearn.linear_model import LinearRegression
from relval.options import Fusion, black_scholes

class MeanVol:
    def fit(self, past, seed):
        self.vol = np.nanmean(past["iv"])

    def step(self, state, now):
        terms = (now[name] for name in ("spot", "strike", "maturity", "rate"))
        return black_scholes(*terms, self.vol, call=now["type"] == "call"), state

    def to_arrays(self):
        return {"vol": np.array(self.vol)}

    def from_arrays(self, arrays):
        self.vol = arrays["vol"]
        return self

fused, linear = Fusion(LinearRegression(), rounds=5), LinearRegression()
"""


def until(quotes, date):
    return quotes.filter(pl.col("date") <= date)


@pytest.fixture(scope="module", params=[1, 2], ids=["horizon 1", "horizon 2"])
def runs(request, quotes, tmp_path_factory):
    """A run that ended on Friday, and one that ended on Thursday."""
    folder = tmp_path_factory.mktemp("runs")
    for name, end in (("short", FRIDAY), ("long", THURSDAY)):
        run(until(quotes, end), models="all", horizon=request.param, out=folder / name, **QUICK)
    return relval.load(folder / "short"), relval.load(folder / "long")


def test_a_saved_model_gives_what_a_longer_run_gives(runs, quotes):
    short, long = runs
    for model in MODELS:
        table = short.predict(until(quotes, MONDAY), model=model)
        expected = long.table("forecasts").filter(model=model, date=MONDAY)
        assert table["contract"].to_list() == expected["contract"].to_list()
        assert table["fair_value"].to_list() == expected["predicted"].to_list()


def test_a_stale_model_says_so_and_a_refit_carries_on(runs, quotes, tmp_path, monkeypatch):
    monkeypatch.setenv("LOKY_MAX_CPU_COUNT", "1")
    (short, long), data = runs, until(quotes, THURSDAY)
    with pytest.warns(DataWarning, match="stale"):
        short.predict(data)
    table = short.predict(data, refit=tmp_path / "new", jobs=1)
    assert_frame_equal(table.drop("last_forecast"), long.predict(data))
    expected = long.table("forecasts").filter(model="surface_br", date=THURSDAY)
    assert table["last_forecast"].to_list() == expected["predicted"].to_list()
    renewed = relval.load(tmp_path / "new")
    assert_frame_equal(renewed.predict(data, model="hs_br"), long.predict(data, model="hs_br"))


def test_with_nothing_new_it_values_the_next_weekday(runs, quotes):
    with pytest.warns(DataWarning, match="values for 2015-01-19, if the spot is then"):
        table = runs[0].predict(until(quotes, FRIDAY), model="bs")
    assert set(table["date"]) == {MONDAY}
    years = (table["expiry"] - table["date"]).dt.total_days() / 365
    spot = table["forward"] * (-0.03 * years).exp()
    terms, call = (spot, table["strike"], years, 0.03, table["iv"]), table["type"] == "call"
    assert table["iv"].std() < 1e-8
    assert table["fair_value"].to_numpy() == pytest.approx(black_scholes(*terms, call=call))
    assert table["vega"].to_numpy() == pytest.approx(greeks(*terms, call=call).vega)
    assert table["delta"].to_numpy() == pytest.approx(greeks(*terms, call=call).delta, abs=0.01)


def test_the_next_day_is_not_a_holiday(tmp_path):
    holidays = ["2015-01-19", "2015-02-16", "2015-04-03", "2015-05-25", "2015-07-03"]
    quotes = simulate(days=175, assets=3).filter(~pl.col("date").cast(pl.String).is_in(holidays))
    run(quotes, models="last_iv", start="2015-09-03", out=tmp_path / "run", **QUICK)
    assert quotes["date"].max() == dt.date(2015, 9, 4)  # the Friday before Labor Day
    assert set(relval.load(tmp_path / "run").predict(quotes)["date"]) == {dt.date(2015, 9, 8)}


def test_your_own_models_are_saved_if_they_give_arrays(quotes, tmp_path):
    (tmp_path / "own.py").write_text(OWN)
    models = [f"{tmp_path / 'own.py'}:{name}" for name in ("MeanVol", "fused", "linear")]
    run(until(quotes, FRIDAY), models=models, out=tmp_path / "run", **QUICK)
    longer = run(until(quotes, MONDAY), models=models, **QUICK).forecasts.filter(date=MONDAY)
    saved = relval.load(tmp_path / "run", models=models)
    for name in ("MeanVol", "fused", "linear"):
        table = saved.predict(until(quotes, MONDAY), model=name)
        assert table["fair_value"].to_list() == longer.filter(model=name)["predicted"].to_list()


@pytest.mark.parametrize("model", ["surface_br", "surface", "last_iv", "hs", "hs_br"])
def test_a_run_of_format_1_still_opens_and_predicts(model):
    expected = pl.read_csv(FORMAT_1 / "expected.csv")[model].to_numpy()
    table = relval.load(FORMAT_1 / "run").predict(FORMAT_1 / "quotes.csv", model=model)
    assert table["fair_value"].to_numpy() == pytest.approx(expected, abs=1e-6)
