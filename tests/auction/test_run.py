"""``auction run``, ``ablate`` and ``replicate``."""

import builtins

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal
from sklearn.linear_model import Ridge

import relval
from relval import auction
from relval.auction.models import boosted_linear
from relval.auction.models.model import NOTEBOOK
from relval.errors import DataError, ModelError, SetupError

KEYS = ["date_id", "seconds_in_bucket", "stock_id"]


def share_of_gain(result, rows):
    scored = rows.filter(pl.col("date_id") >= result.scored[0])
    best = (scored["target"] - scored["best_forecast"]).abs().mean()
    zero = result.models["zero"]["mae"]
    return (zero - result.models[result.headline]["mae"]) / (zero - best)


def test_the_trees_get_most_of_a_planted_edge_and_are_index_neutral():
    rows = auction.simulate(days=80, assets=30, truth=True)
    result = auction.run(rows, models="lightgbm", start=55, jobs=1)
    assert result.verdict.finding == "edge"
    assert 0.85 < share_of_gain(result, rows) < 1.05
    forecasts = result.forecasts.filter(model="lightgbm").join(result.weights, on="stock_id")
    index = forecasts.group_by(KEYS[:2]).agg(pl.col("predicted").dot("weight"), pl.sum("weight"))
    assert index.filter(pl.col("weight") > 0.9)["predicted"].abs().max() < 1e-12


def test_with_no_edge_the_headline_forecasts_zero():
    rows = auction.simulate(days=60, assets=30, no_edge=True)
    result = auction.run(rows, models="ensemble,network", start=40, steps=100, jobs=1)
    assert (result.forecasts["predicted"] == 0).all()
    assert result.verdict.text.endswith("There is nothing to trade on.")
    assert result.verdict.finding == "none"
    assert any("forecasts zero" in note for note in result.notes)


def test_the_real_histories(reference):
    data = reference / "auction/stock_histories.parquet"
    result = auction.run(data, models="lightgbm", start=391, trees=100, jobs=1)
    assert result.models["zero"]["mae"] == pytest.approx(7.4147, abs=1e-4)
    assert result.models["lightgbm"]["mae_ratio"] < 0.99
    assert "can't be identified" in result.notes[0]


def test_the_forecasts_cover_the_last_tenth_and_carry_their_cutoff(rough, quick):
    result = auction.run(rough, models="lightgbm,imbalance", **quick)
    forecasts = result.forecasts
    assert forecasts.columns == ["model", *KEYS, "cutoff", "predicted", "actual"]
    assert result.scored == (20, 23)  # day 21 is absent
    assert forecasts["cutoff"].unique().to_list() == [19]
    expected = rough.filter(pl.col("date_id") >= 20).select(*KEYS, actual="target")
    for name, own in forecasts.group_by("model"):
        assert_frame_equal(own.select(*KEYS, "actual"), expected)
        assert own["predicted"].is_finite().all()
        mae = (own["predicted"] - own["actual"]).abs().mean()
        assert result.models[name[0]]["mae"] == pytest.approx(mae)


def test_later_ticks_and_todays_targets_change_no_forecast(rough, quick):
    settings = {"groups": "all", "models": "lightgbm,imbalance", "start": 22, "refit_every": 1}
    now = 55 * 22 + 31
    numbers = pl.col(pl.Float64)
    changed = rough.with_columns(
        pl.when(pl.col("time_id") > now).then(numbers * 1.01).otherwise(numbers)
    ).with_columns(pl.when(pl.col("date_id") < 22).then("target").otherwise(-pl.col("target")))
    one, other = (
        auction.run(rows, **settings, **quick).forecasts.filter(pl.col("model") != "zero")
        for rows in (rough, changed)
    )
    past = one.select(55 * pl.col("date_id") + pl.col("seconds_in_bucket") // 10 <= now).to_series()
    moved = one["predicted"] != other["predicted"]
    assert not moved.filter(past).any()
    assert moved.filter(~past).mean() > 0.9


@pytest.mark.parametrize("refit_every", [None, 2])
def test_jobs_change_nothing(rows, quick, refit_every, monkeypatch):
    monkeypatch.setitem(NOTEBOOK, "num_iterations", 5)
    one, two = (
        auction.run(rows, start=21, refit_every=refit_every, **quick | {"jobs": jobs})
        for jobs in (1, 2)
    )
    assert_frame_equal(one.forecasts, two.forecasts, check_exact=True)
    assert one.folds["cutoff"].unique().to_list() == ([20, 21] if refit_every else [20])


def test_an_interrupted_run_resumes_without_repeating_a_fold(rows, quick, tmp_path, monkeypatch):
    settings = {"models": "lightgbm", "start": 21, "refit_every": 2, **quick}
    whole, fitted, fit = auction.run(rows, **settings), [], boosted_linear.BoostedLinearModel.fit

    def interrupted_once(past, *rest):
        fitted.append(len(past))
        if fitted == [21, 22]:
            raise KeyboardInterrupt
        return fit(past, *rest)

    monkeypatch.setattr(boosted_linear.BoostedLinearModel, "fit", interrupted_once)
    with pytest.raises(KeyboardInterrupt):
        auction.run(rows, out=tmp_path / "run", **settings)
    resumed = auction.run(rows, out=tmp_path / "run", resume=True, **settings)
    assert fitted == [21, 22, 22, 24]
    assert_frame_equal(resumed.forecasts, whole.forecasts, check_exact=True)


def test_early_stopping_watches_only_the_last_days_of_the_past(rows, quick, monkeypatch):
    sizes, fit = [], boosted_linear.Trees.fit
    monkeypatch.setattr(
        boosted_linear.Trees, "fit", lambda a, b, c: sizes.append((len(a), len(c))) or fit(a, b, c)
    )
    auction.run(rows, models="lightgbm", start=20, **quick)
    assert sizes == [(17, 3), (20, 0)]


def test_most_rows_thins_the_ticks(rows, quick):
    result = auction.run(rows, models="lightgbm", start=20, most_rows=5000, **quick)
    assert 4000 < result.folds["rows"].item() <= 5000


def test_tuning_chooses_inside_the_fold(rows, quick, tmp_path):
    settings = {"models": "lightgbm", "tune": {"groups": ["clock", "linear"]}, **quick}
    result = auction.run(rows, end=22, start=22, out=tmp_path / "run", **settings)
    assert result.summary()["tuned"]["lightgbm"] == ["groups=linear"]
    tick = rows.filter(date_id=23, seconds_in_bucket=0)
    assert relval.load(tmp_path / "run").step(tick)["target"].abs().min() > 0


def test_a_regressor_takes_lightgbms_place(rough):
    result = auction.run(rough, models=[Ridge(100)], groups="linear", start=16, jobs=1)
    assert result.headline == "Ridge"
    assert result.models["Ridge"]["mae_ratio"] < 0.995


class Probe:
    """Fails if it is shown a label or a second tick."""

    def fit(self, past, seed):
        self.last = past["date_id"].max()
        assert not past["target"].flags.writeable

    def step(self, state, now):
        assert "target" not in now.columns
        assert now["date_id"].min() > self.last
        assert np.ptp(now["seconds_in_bucket"]) == 0
        return np.full(len(now), state or 0), (state or 0) + 1


def test_a_users_model_is_stepped_tick_by_tick(rough):
    forecasts = auction.run(rough, models=[Probe], start=22, jobs=1).forecasts.filter(model="Probe")
    expected = forecasts.select(pl.struct(KEYS[:2]).rle_id()).to_series()
    assert (forecasts["predicted"] == expected).all()


def test_a_wrong_answer_from_a_users_model_is_named(rows):
    class Short(Probe):
        def step(self, state, now):
            return [0.0], None

    with pytest.raises(ModelError, match="one for each row of the tick"):
        auction.run(rows, models=[Short], jobs=1)


@pytest.mark.parametrize(
    "change",
    [
        lambda rows: rows.filter(pl.col("date_id") > 21),
        lambda rows: rows.filter(stock_id=0),
        lambda rows: rows.filter(seconds_in_bucket=0, stock_id=1),
        lambda rows: rows.with_columns(target=0.0),
        lambda rows: rows.with_columns(pl.col(pl.Float64).exclude("target") * None),
        lambda rows: rows.with_columns(pl.when(pl.col("date_id") % 2 == 1).then("target")),
    ],
    ids=["two days", "one stock", "a row a day", "no moves", "no quotes", "unlabelled days"],
)
def test_degenerate_rows_still_get_finite_forecasts(rows, quick, change, monkeypatch):
    monkeypatch.setitem(NOTEBOOK, "num_iterations", 2)
    result = auction.run(change(rows.filter(pl.col("date_id") > 17)), **quick)
    assert result.forecasts["predicted"].is_finite().all()
    assert result.verdict.finding == "none"


def test_rows_that_cannot_support_a_run_are_refused(rows):
    with pytest.raises(DataError, match="needs at least two"):
        auction.run(rows.filter(date_id=0))
    for start in (None, 5):
        with pytest.raises(DataError, match="no targets"):
            auction.run(rows.drop("target"), start=start)


def test_a_missing_openmp_library_says_what_to_install(rows, quick, monkeypatch):
    real = builtins.__import__

    def failing(name, *rest, **more):
        if name == "lightgbm":
            raise OSError("libgomp.so.1: cannot open shared object file")
        return real(name, *rest, **more)

    monkeypatch.setattr(builtins, "__import__", failing)
    with pytest.raises(SetupError, match="apt install libgomp1"):
        auction.run(rows, models="lightgbm", **quick)


def test_ablation_tells_a_useful_feature_from_a_useless_one(tmp_path):
    (tmp_path / "f.py").write_text(
        "def lean(day): return day.bid_size / day.ask_size\n"
        "def idle(day): return day.matched_size % 7\n"
        "def late(day): return -day.seconds_in_bucket ** 3\n"
    )
    rows = auction.simulate(days=60, assets=20)
    settings = {"groups": "clock", "features": tmp_path / "f.py", "leaves": 4, "learning_rate": 0.3}
    found = auction.ablate(rows, test="lean,idle,moments", sample=40, jobs=1, **settings)
    groups = found.groups.rows_by_key("group", named=True, unique=True)
    assert set(groups) == {"lean", "idle", "moments"}
    assert groups["lean"]["low"] > 0
    assert groups["idle"]["finding"] != "helps"
    assert abs(groups["idle"]["adds"]) < groups["lean"]["adds"] / 4
    assert not groups["moments"]["in_use"]
    assert found.scored[1] == 53  # the last tenth is left alone
    twin = found.duplicates.filter(column="late").row(0, named=True)
    assert (twin["same_as"], twin["rank_correlation"]) == ("time_to_market_close", pytest.approx(1))
    with pytest.raises(DataError, match="needs 10 days"):
        auction.ablate(rows, end=5)


def test_replicate_splits_after_day_435(rows, monkeypatch):
    monkeypatch.setitem(NOTEBOOK, "num_iterations", 3)
    result = auction.replicate(rows.with_columns(pl.col("date_id") + 420), jobs=1)
    summary = result.summary()
    assert (result.scored, list(result.models)) == ((436, 443), ["notebook", "zero"])
    assert summary["index"]["method"] == "regression"
    assert summary["source"][0] == {"figure": "stocks", "write_up": 200, "ours": 12}
    assert "last tenth is scored" in auction.replicate(rows, jobs=1).notes[-1]
    with pytest.raises(DataError, match="leaves none on one side"):
        auction.replicate(rows, split_day=23)
