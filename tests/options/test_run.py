"""``options run``: what it takes, what it can't see, and what it does with bad quotes."""

import datetime as dt

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal
from sklearn.linear_model import LinearRegression

import relval
from relval.errors import ConvergenceWarning, DataError, ModelError, SettingsError
from relval.options import american_price, run, simulate
from relval.options.models import paper
from relval.options.models.model import MODELS
from relval.options.study import STUDY

QUICK = {"window": 8, "rounds": 8, "jobs": 1}
FEW = QUICK | {"models": "surface_br,hs,br"}
NTH_DAY = pl.col("date").rank("dense") - 1
PRICES = pl.col("price", "bid", "ask")


@pytest.fixture(scope="module")
def everything(quotes):
    return run(quotes, models="all", **QUICK)


def notes(result):
    return " ".join(result.summary()["notes"])


def test_every_model_prices_every_quote(everything, quotes):
    forecasts = everything.forecasts
    scored = quotes.filter(NTH_DAY >= 8, pl.col("expiry") - pl.col("date") > pl.duration(days=7))
    assert dict(forecasts["model"].value_counts().rows()) == dict.fromkeys(MODELS, scored.height)
    assert forecasts["predicted"].is_finite().all()
    assert forecasts["predicted"].min() >= 0
    assert (forecasts["cutoff"] < forecasts["date"]).all()
    assert everything.headline == "surface_br"


def test_scores_are_taken_by_day_and_then_averaged(everything):
    own = everything.forecasts.filter(model="hs").partition_by("date")
    errors = [(day["predicted"] - day["actual"]).to_numpy() for day in own]
    nrmse = [
        np.sqrt(np.mean(e**2)) / day["actual"].std(ddof=0)
        for e, day in zip(errors, own, strict=True)
    ]
    assert everything.models["hs"]["mse"] == pytest.approx(np.mean([np.mean(e**2) for e in errors]))
    assert everything.models["hs"]["nrmse"] == pytest.approx(np.mean(nrmse))


def test_the_headline_is_free_of_static_arbitrage(assert_no_arbitrage):
    result = run(simulate(days=20, assets=15, noise=0.002), **QUICK, models="surface_br")
    assert_no_arbitrage(result.forecasts.filter(model="surface_br").with_columns(rate=0.03))


@pytest.mark.parametrize("horizon", [1, 3])
@pytest.mark.parametrize("without", [[], ["spot"]])
def test_a_days_prices_change_no_forecast_until_the_horizon_has_passed(quotes, horizon, without):
    jolt = pl.when(NTH_DAY == 11, pl.col("type") == "call").then(1.2).otherwise(1)
    before, after = (
        run(frame.drop(without), **QUICK | {"window": 5}, models="all", horizon=horizon).forecasts
        for frame in (quotes, quotes.with_columns(PRICES * jolt))
    )
    moved = before.filter(before["predicted"] != after["predicted"])
    first = dict(moved.group_by("model").agg(pl.col("date").min()).rows())
    assert first == dict.fromkeys(MODELS, quotes["date"].unique().sort()[11 + horizon])


def test_start_end_and_a_longer_file_change_no_forecast(everything, quotes):
    part = run(quotes, models="all", start="2015-01-20", end="2015-01-21", **QUICK).forecasts
    within = pl.col("date").is_between(dt.date(2015, 1, 20), dt.date(2015, 1, 21))
    assert_frame_equal(part, everything.forecasts.filter(within), check_exact=True)


def test_jobs_change_nothing(everything, quotes):
    both = run(quotes, models="all", **QUICK | {"jobs": 2})
    assert_frame_equal(both.forecasts, everything.forecasts, check_exact=True)


def test_the_seed_moves_only_the_networks(everything, quotes):
    other = run(quotes, models="all", seed=1, **QUICK)
    moved = {name for name in MODELS if other.models[name]["mse"] != everything.models[name]["mse"]}
    assert moved == set(paper.NETWORKS)


def test_the_unit_of_prices_changes_nothing(quotes):
    scaled = quotes.with_columns(pl.col("price", "bid", "ask", "spot", "strike") * 64)
    one, other = (run(frame, **FEW).forecasts["predicted"] for frame in (quotes, scaled))
    assert other.to_numpy() / 64 == pytest.approx(one.to_numpy(), abs=1e-4)


@pytest.mark.parametrize("no_edge", [False, True])
def test_the_verdict_finds_a_planted_edge_and_no_other(no_edge):
    result = run(STUDY.simulate(0, no_edge), models="surface_br", jobs=1)
    assert (result.verdict.finding == "edge") != no_edge


@pytest.mark.parametrize(
    "shape",
    [
        lambda frame: frame.filter(type="call"),
        lambda frame: frame.filter(type="put"),
        lambda frame: frame.drop("price"),
        lambda frame: frame.drop("bid", "ask", "contract"),
        lambda frame: frame.with_columns(dividend=0.02),
        lambda frame: frame.filter(expiry=dt.date(2015, 4, 17)),
        lambda frame: frame.to_pandas(),
    ],
    ids=["calls", "puts", "bids and asks", "closes, no ids", "dividend", "one expiry", "pandas"],
)
def test_each_shape_of_data_is_priced_well(quotes, shape):
    models = run(shape(quotes), **FEW).models
    assert models["surface_br"]["rmse"] < 0.15  # the noise is 0.05, and a day's shock about 0.1
    assert all(own["r2"] > 0.8 and not own["failed_fits"] for own in models.values())


def test_american_options_are_kept_and_priced_with_their_premium():
    quotes = simulate(days=6, assets=7, noise=0.0001)
    years = (quotes["expiry"] - quotes["date"]).dt.total_days() / 365
    terms, call = (quotes["spot"], quotes["strike"], years, 0.08, 0.2), quotes["type"] == "call"
    fair = american_price(*terms, call=call)
    quotes = quotes.with_columns(price=fair, bid=fair - 0.02, ask=fair + 0.02).drop("rate")
    result = run(quotes.filter(pl.col("bid") > 0), models="surface,bs", window=3, jobs=1)
    assert "The quotes show American exercise" in notes(result)
    assert all(own["inside_share"] == 1 for own in result.models.values())
    assert result.forecasts.filter(type="put")["actual"].max() > 10


def test_two_contracts_at_one_strike_are_both_kept(quotes):
    twin = quotes.filter(contract="2015-03-06-call0").with_columns(
        PRICES * 1.02, contract=pl.lit("A")
    )
    forecasts = run(pl.concat([quotes, twin]), **FEW).forecasts.filter(model="last_iv")
    one, other = (
        forecasts.filter(contract=name)["predicted"] for name in ("2015-03-06-call0", "A")
    )
    assert len(other) > 3
    assert (other > one).all()


def test_bad_quotes_are_counted_and_change_no_other_price(quotes):
    clean = quotes.filter(type="call")
    row = clean.filter(NTH_DAY == 7).tail(1)

    def like(name, **values):
        return row.with_columns(contract=pl.lit(name), **values)

    bad = [
        row,
        like("expired", expiry=pl.col("date") - pl.duration(days=1)),
        like("crossed", bid=pl.col("ask"), ask=pl.col("bid")),
        like("negative", price=-1.0, bid=-1.0, ask=-1.0),
        like("under", strike=60.0, price=20.0, bid=19.9, ask=20.1),
        like("over", price=500.0, bid=499.0, ask=501.0),
    ]
    good, spoilt = (run(frame, **FEW) for frame in (clean, pl.concat([clean, *bad])))
    assert sum(spoilt.provenance.dropped.values()) == sum(good.provenance.dropped.values()) + 4
    assert "are under their lower bound" in notes(spoilt)
    assert "1 of" in notes(spoilt).split("are over their upper bound")[0][-20:]
    assert "under their lower bound" in spoilt.html()
    change = (spoilt.forecasts["predicted"] - good.forecasts["predicted"]).abs()
    assert change.max() < 0.01  # a fifth of the noise in one quote


def test_a_failed_fit_is_reported_and_its_day_is_still_scored(quotes):
    thin = quotes.filter((NTH_DAY != 5) | (pl.int_range(pl.len(), 0, -1).over("date") <= 4))
    result = run(thin, models="hs,surface_br", window=1, jobs=1)
    [day] = result.fits.filter(pl.col("status").str.starts_with("failed"))["date"]
    own, baseline = (result.forecasts.filter(model=name, date=day) for name in ("hs", "last_iv"))
    assert own["predicted"].to_list() == baseline["predicted"].to_list()
    assert result.models["hs"]["rows"] == result.models["last_iv"]["rows"]
    assert result.models["hs"]["failed_fits"] == 1
    assert f"hs could not be fitted for 1 of 15 days ({day})" in notes(result)


def test_a_day_of_nonsense_stops_nothing(quotes):
    wrong = quotes.with_columns(PRICES + pl.when(NTH_DAY == 13).then(1000).otherwise(0))
    result = run(wrong, models="all", window=1, rounds=3, jobs=1)
    assert result.forecasts["predicted"].is_finite().all()
    assert all(own["failed_fits"] == (name != "last_iv") for name, own in result.models.items())


def test_an_unfinished_calibration_is_a_warning_and_a_status(quotes, monkeypatch):
    monkeypatch.setattr(paper, "fit_black", lambda *_: (0.2, False))
    with pytest.warns(ConvergenceWarning, match="bs stopped before converging"):
        result = run(quotes, models="bs", **QUICK)
    assert set(result.fits.filter(model="bs")["status"]) == {"not converged"}


def test_tuning_chooses_a_window_in_each_fold(quotes):
    result = run(quotes, models="bs", tune={"window": [2, 8]}, jobs=1)
    assert set(result.summary()["tuned"]["bs"]) == {"window=2", "window=8"}


class Intrinsic:
    def fit(self, past, seed):
        self.days = len(past.times)

    def step(self, state, now):
        assert self.days == 8
        assert not {"price", "bid", "ask", "iv", "forward"} & now.columns.keys()
        return np.where(now["type"] == "call", 1, -1) * (now["spot"] - now["strike"]), state


def test_your_own_models_get_the_same_days(quotes):
    result = run(quotes, models=[Intrinsic, LinearRegression()], **QUICK)
    assert result.headline == "Intrinsic"
    assert len({own["rows"] for own in result.models.values()}) == 1
    assert result.models["LinearRegression"]["r2"] > 0.8
    assert result.forecasts["predicted"].min() == 0
    assert "of Intrinsic's" in notes(result)


def test_your_own_model_must_price_every_quote(quotes):
    class Short(Intrinsic):
        def step(self, state, now):
            return [1.0], state

    with pytest.raises(ModelError, match="one for each quote"):
        run(quotes, models=[Short], **QUICK)


def test_refusals_name_the_fix(quotes):
    with pytest.raises(DataError, match="shorter --window"):
        run(quotes)
    with pytest.raises(DataError, match="Lower --min-days"):
        run(quotes, min_days=999)
    with pytest.raises(SettingsError, match="Did you mean 'hs_br'"):
        run(quotes, models="hsbr")


def test_the_audit_finds_no_leak(quotes, tmp_path):
    quotes.write_parquet(tmp_path / "quotes.parquet")
    run(tmp_path / "quotes.parquet", models="surface_br", out=tmp_path / "run", **QUICK)
    assert not relval.audit(tmp_path / "run").leaks
