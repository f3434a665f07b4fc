"""The study on SSE 50ETF options."""

import datetime as dt

import polars as pl
import pytest

from relval.options import run, screen
from relval.options.quotes import read_history
from relval.options.settings import QuoteSettings


def test_the_papers_sample(reference, assert_no_arbitrage):
    path = reference / "options" / "sse50_calls_2018h2.csv"
    result = run(path, models="surface_br,bs,hs", jobs=1)
    mse = {name: own["mse"] * 1e5 for name, own in result.models.items()}
    # A separate, earlier implementation gave these three.
    assert [mse["bs"], mse["hs"], mse["last_iv"]] == pytest.approx([17.76, 17.07, 2.34], rel=0.005)
    assert mse["surface_br"] < 1.2
    assert result.verdict.finding == "edge"
    assert "78 of 7,520 quotes are under their lower bound" in " ".join(result.provenance.notes)
    rates = pl.read_csv(path, try_parse_dates=True).select("date", "rate").unique()
    assert_no_arbitrage(result.forecasts.filter(model="surface_br").join(rates, on="date"))
    twins = result.forecasts.filter(
        model="bs", date=dt.date(2018, 12, 3), expiry=dt.date(2018, 12, 26), strike=2.45
    )
    assert sorted(twins["actual"]) == [0.0776, 0.0788]
    assert run(path, models="surface_br", horizon=2, jobs=1).models["surface_br"]["mse"] < 2.4e-5


def test_calls_and_puts_through_a_crash(reference, assert_no_arbitrage):
    path = reference / "options" / "sse50_2015_2020.parquet"
    result = run(path, models="surface_br,surface", start="2020-01", end="2020-06", jobs=1)
    mse = {name: own["mse"] for name, own in result.models.items()}
    assert mse["surface_br"] < 0.85 * min(mse["surface"], mse["last_iv"])
    rates = pl.read_parquet(path).select("date", "rate").unique()
    assert_no_arbitrage(result.forecasts.filter(model="surface_br").join(rates, on="date"))


def test_the_headline_travels_to_an_index_and_to_stale_marks(reference):
    spx = pl.read_parquet(reference / "options" / "spx_2019.parquet")
    marks = reference / "layouts" / "options" / "montreal_sxo.csv"
    for quotes, settings, most in (
        (spx.filter(pl.col("strike") % 50 == 0), {"window": 15}, 0.9),
        (marks, {"window": 2, "rate": 0.02}, 1.05),
    ):
        models = run(quotes, models="surface_br", jobs=1, **settings).models
        assert models["surface_br"]["mse"] < most * models["last_iv"]["mse"]


@pytest.mark.filterwarnings("ignore::relval.errors.DataWarning")
def test_vix_options_are_judged_against_their_own_forwards(reference):
    path = reference / "layouts" / "options" / "cboe_eod_vix.csv"
    rows, _ = read_history(path, QuoteSettings(rate="0.005"))
    assert rows.frame().filter(type="put")["iv"].is_null().mean() < 0.15  # 0.9 against the spot
    assert screen(path, rate=0.005)["flag"].count() < 0.03 * len(rows)
