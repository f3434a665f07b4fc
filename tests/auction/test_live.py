"""From research to use: the live tick, replay and predict."""

from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pytest
from polars.testing import assert_frame_equal

import relval
from relval import auction
from relval.auction.feature_groups.feature_set import FeatureSet
from relval.errors import DataError, DataWarning, ModelError, SettingsError

KEYS = ["date_id", "seconds_in_bucket", "stock_id"]
DAY = pl.col("date_id")


def protocol(rows, first):
    """The competition's pandas frames: each tick, and yesterday's targets or a placeholder."""
    for (day, second), tick in rows.filter(pl.col("date_id") >= first).group_by(
        KEYS[:2], maintain_order=True
    ):
        revealed = rows.filter(date_id=day - 1).select(
            "stock_id",
            pl.col("date_id") + 1,
            "seconds_in_bucket",
            revealed_target="target",
            revealed_date_id=DAY,
        )
        revealed = (
            revealed.to_pandas() if second == 0 else pd.DataFrame(np.nan, [0], revealed.columns)
        )
        yield tick.drop("target").to_pandas(), revealed


def predicted(result, model="lightgbm", first=0):
    return result.forecasts.filter(pl.col("date_id") >= first, model=model)["predicted"].to_numpy()


@pytest.fixture(scope="module")
def everything(own_features, weights, quick):
    """Settings that use every group."""
    inputs = {"groups": "raw,identity,all", "features": own_features, "weights": weights}
    return {"start": 19, "models": "lightgbm,imbalance", **inputs, **quick}


@pytest.fixture(scope="module")
def longer(rough, everything):
    return auction.run(rough, **everything)


@pytest.fixture(scope="module")
def run_folder(rough, everything, tmp_path_factory):
    """The same run, ended on day 20."""
    folder = tmp_path_factory.mktemp("runs") / "short"
    auction.run(rough, end=20, out=folder, **everything)
    return folder


@pytest.fixture
def saved(run_folder, own_features):
    return relval.load(run_folder, features=own_features)


def test_live_features_and_forecasts_equal_the_batch_ones_exactly(
    rough, saved, longer, own_features, monkeypatch
):
    seen, matrix = [], FeatureSet.matrix
    monkeypatch.setattr(
        FeatureSet, "matrix", lambda *a, **k: seen.append(matrix(*a, **k)) or seen[-1]
    )
    answers = pd.concat(saved.step(*frames) for frames in protocol(rough, 22))
    monkeypatch.undo()
    assert answers["row_id"].tolist() == rough.filter(DAY >= 22)["row_id"].to_list()
    np.testing.assert_array_equal(answers["target"], predicted(longer, first=22))
    assert answers["target"].abs().min() > 0

    settings = {"groups": "raw,identity,all", "features": own_features, "jobs": 1}
    batch = auction.features(rough, weights=longer.weights, **settings).filter(DAY >= 22)
    live = dict(zip(saved.model_state().fitted.feature_set.names, np.hstack(seen), strict=True))
    assert len(live) > 200
    for name in live:
        if not name.startswith("global_"):  # a model's are those of its fold
            np.testing.assert_array_equal(live[name], batch[name], name)


def test_the_competitions_own_files(reference, quick, tmp_path):
    data = reference / "auction"
    settings = {"models": "lightgbm", "groups": "all", "weights": data / "index_weights.csv"}
    result = auction.run(
        data / "whole_days.parquet", start=478, out=tmp_path / "run", **settings, **quick
    )
    answers = auction.replay(
        tmp_path / "run", data / "test.csv", revealed=data / "revealed_targets.csv"
    )
    assert answers["row_id"].equals(pl.read_csv(data / "sample_submission.csv")["row_id"])
    # Day 477's targets are in the revealed file alone, so only day 479 has the same inputs.
    np.testing.assert_array_equal(answers["target"][11000:22000], predicted(result, first=479))
    assert answers["target"].abs().min() > 0


def test_a_tick_may_come_in_any_order_of_stocks_and_as_polars(
    rows, saved, run_folder, own_features
):
    tick = rows.filter(date_id=21, seconds_in_bucket=0)
    backwards = relval.load(run_folder, features=own_features).step(tick.reverse())
    assert_frame_equal(saved.step(tick), backwards.reverse(), check_exact=True)


def test_a_stock_goes_missing_and_targets_are_joined_by_key(rows, tmp_path):
    class Echo:
        def fit(self, past, seed):
            return self

        def step(self, state, now):
            return np.nan_to_num(now["revealed_target"]), None

        def to_arrays(self):
            return {}

        def from_arrays(self, arrays):
            return self

    auction.run(rows, models=[Echo], end=20, out=tmp_path / "run", jobs=1)
    saved = relval.load(tmp_path / "run", models=[Echo])
    first = saved.step(rows.filter(date_id=21, seconds_in_bucket=10))
    assert first["target"].equals(rows.filter(date_id=20, seconds_in_bucket=10)["target"])
    tick = rows.filter(pl.col("stock_id").is_in([0, 2]), date_id=23, seconds_in_bucket=0)
    revealed = pd.DataFrame({"stock_id": [2, 1, 0], "revealed_target": [7.0, 6, 5]})
    answer = saved.step(tick, revealed.assign(date_id=23, seconds_in_bucket=0))
    assert answer.rows() == [("23_0_0", 5.0), ("23_0_2", 7.0)]


def test_a_bad_tick_is_refused_and_leaves_no_trace(rows, saved, run_folder, own_features):
    early, tick, following = (rows.filter(date_id=22, seconds_in_bucket=s) for s in (0, 10, 20))
    today = tick.select("stock_id", "seconds_in_bucket", revealed_date_id=DAY, revealed_target=1.0)
    saved.step(tick)
    for arguments, words in [
        ([tick], "out of order"),
        ([early], "second 0 is out of order: day 22, second 10"),
        ([following.clear()], "no rows"),
        ([rows.filter(date_id=23)], "one tick at a time"),
        ([pl.concat([following, following])], "two rows for stock 0"),
        ([following.drop("wap")], "lacks wap"),
        ([following.with_columns(wap=pl.lit("x"))], "other than numbers in wap"),
        ([following.with_columns(stock_id=None)], "stock_id is nan"),
        ([following.with_columns(seconds_in_bucket=25)], "multiples of 10"),
        ([following.to_dicts()], "pandas or polars frame"),
        ([following, today], "can't be known on day 22"),
    ]:
        with pytest.raises(DataError, match=words):
            saved.step(*arguments)
    fresh = relval.load(run_folder, features=own_features)
    fresh.step(tick)
    assert_frame_equal(saved.step(following), fresh.step(following), check_exact=True)


def test_a_day_that_the_model_learned_from_is_flagged(rows, saved):
    with pytest.warns(DataWarning, match="have seen their own targets"):
        saved.step(rows.filter(date_id=18, seconds_in_bucket=0))


def test_predict_equals_a_longer_run(rough, saved, longer, run_folder):
    for name in ("lightgbm", "imbalance"):
        with pytest.warns(DataWarning) as notes:
            table = saved.predict(rough.filter(DAY >= 22), model=name)
        np.testing.assert_array_equal(table["predicted"], predicted(longer, name, 23))
    assert "new since the run: 5" in " ".join(str(note.message) for note in notes)
    assert table["row_id"].equals(rough.filter(date_id=23)["row_id"])
    with pytest.raises(ModelError, match="--features"):
        relval.load(run_folder)


@pytest.fixture(scope="module")
def output(rows, weights, quick, tmp_path_factory):
    """A run to day 19 that refits every two days, and the same run to day 23."""
    settings = {"groups": "linear,cross,revealed", "models": "lightgbm,imbalance", **quick}
    settings |= {"start": 19, "refit_every": 2, "weights": weights}
    folder = tmp_path_factory.mktemp("walked") / "run"
    auction.run(rows, end=19, out=folder, **settings)
    return folder, auction.run(rows, **settings)


def test_a_saved_model_serves_until_a_refit_is_due(rows, output, tmp_path):
    folder, longer = output
    tomorrow = relval.load(folder).predict(rows.filter(date_id=20).drop("target"))
    np.testing.assert_array_equal(
        tomorrow["predicted"], predicted(longer, first=20)[: len(tomorrow)]
    )
    with pytest.warns(DataWarning, match="stale"):
        stale = auction.replay(folder, rows.filter(DAY >= 20))["target"].to_numpy()
    same = stale == predicted(longer, first=20)
    np.testing.assert_array_equal(same, rows.filter(DAY >= 20)["date_id"] < 22)

    with pytest.warns(DataWarning, match="day 23's forecasts"):
        fresh = relval.load(folder).predict(rows, refit=tmp_path / "next")
    np.testing.assert_array_equal(fresh["predicted"], predicted(longer, first=23))
    assert_frame_equal(relval.load(tmp_path / "next").predict(rows), fresh)


@pytest.mark.parametrize("model", ["lightgbm", "imbalance"])
def test_replay_with_history_learns_as_a_longer_run_does(rows, output, model):
    folder, longer = output
    history = rows if model == "imbalance" else rows.filter(DAY < 20)  # its future goes unused
    answers = auction.replay(
        folder, rows.filter(DAY >= 20), refit_every=2, history=history, model=model, jobs=1
    )
    np.testing.assert_array_equal(answers["target"], predicted(longer, model, 20))


def test_replay_without_history_adds_trees_that_learn_what_has_changed(rows, quick, tmp_path):
    auction.run(rows, models="lightgbm,imbalance", start=9, end=9, out=tmp_path / "run", **quick)
    lean = (pl.col("bid_size") - pl.col("ask_size")).sign()
    later = rows.filter(DAY.is_between(10, 13)).with_columns(pl.col("target") + 5 * lean)
    fixed, learning = (
        (
            auction.replay(tmp_path / "run", later, refit_every=days, jobs=1)["target"]
            - later["target"]
        ).abs()
        for days in (None, 1)
    )
    first, last = later["date_id"] == 10, later["date_id"] == 13
    assert learning.filter(first).equals(fixed.filter(first))
    assert learning.filter(last).mean() < 0.9 * fixed.filter(last).mean()
    with pytest.raises(SettingsError, match="Add --history"):
        auction.replay(tmp_path / "run", later, refit_every=1, model="imbalance")
    with pytest.raises(SettingsError, match="Add --revealed"):
        auction.replay(tmp_path / "run", later.drop("target"), refit_every=1)


def test_a_run_of_format_1_still_opens():
    folder = Path(__file__).parent / "format_1"
    saved, rows = relval.load(folder), pl.read_parquet(folder / "tomorrow.parquet")
    for name in ("lightgbm", "notebook", "imbalance", "zero"):
        np.testing.assert_allclose(saved.predict(rows, model=name)["predicted"], rows[name], 1e-9)
    tick = rows.filter(seconds_in_bucket=0)
    np.testing.assert_allclose(saved.step(tick)["target"], tick["lightgbm"], 1e-9)
