"""Named models, saved estimators and ensembles, in every study."""

import numpy as np
import polars as pl
import pytest
import skops.io
from lightgbm import LGBMRegressor
from polars.testing import assert_frame_equal
from scipy.stats import loguniform
from sklearn.dummy import DummyRegressor
from sklearn.ensemble import HistGradientBoostingRegressor, RandomForestRegressor
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.linear_model import Ridge
from sklearn.model_selection import GridSearchCV, RandomizedSearchCV, TimeSeriesSplit
from sklearn.neighbors import KNeighborsRegressor
from sklearn.neural_network import MLPRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, SplineTransformer

import relval
from relval import Ensemble, auction, options, pairs, statarb
from relval.engine import UserModel
from relval.engine.models.ensemble import ensemble_weights
from relval.errors import SettingsError
from relval.settings import WorkerSettings
from relval.simulation import stocks
from relval.store import NotStorable, decode, encode
from relval.walkforward import parallel_map

pytestmark = [
    pytest.mark.filterwarnings("ignore::relval.errors.DataWarning"),
    pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning"),
]


def trees():
    return LGBMRegressor(n_estimators=3, min_child_samples=5, verbose=-1, n_jobs=1)


@pytest.fixture(scope="module")
def rows():
    return auction.simulate(days=14, assets=8)


@pytest.mark.parametrize(
    "estimator",
    [
        trees(),
        RandomForestRegressor(2),
        HistGradientBoostingRegressor(max_iter=2),
        MLPRegressor(hidden_layer_sizes=3, max_iter=2),
        KNeighborsRegressor(),
        GaussianProcessRegressor(),
        make_pipeline(SplineTransformer(), Ridge()),
        make_pipeline(FunctionTransformer(np.nan_to_num), Ridge()),
        GridSearchCV(Ridge(), {"alpha": [1, 2]}, cv=TimeSeriesSplit(2), scoring="r2"),
    ],
    ids=lambda estimator: type(estimator).__name__,
)
def test_an_ordinary_estimator_is_stored_exactly(estimator):
    x = np.random.default_rng(0).normal(size=(60, 3))
    estimator.fit(x, x[:, 0] ** 2)
    np.testing.assert_array_equal(decode(*encode(estimator)).predict(x), estimator.predict(x))


def test_a_search_over_distributions_is_stored_as_its_best_estimator():
    x = np.random.default_rng(0).normal(size=(60, 3))
    search = RandomizedSearchCV(Ridge(), {"alpha": loguniform(1, 10)}, n_iter=2, cv=2)
    fit = UserModel.of(search).regress(x, x[:, 0], seed=0)
    np.testing.assert_array_equal(decode(*encode(fit)).predict(x), fit.predict(x))


@pytest.mark.parametrize(("given", "used"), [(None, 1), (2, 2)])
def test_lightgbm_keeps_to_the_runs_cores_unless_it_is_told_otherwise(given, used):
    x = np.random.default_rng(0).normal(size=(60, 3))
    model = UserModel.of(make_pipeline(trees().set_params(n_jobs=given)))
    [fit] = parallel_map(
        lambda _, seed: model.regress(x, x[:, 0], seed),
        None,
        [0],
        WorkerSettings(jobs=1),
        description="",
    )
    assert fit.fitted[-1].booster_.params["num_threads"] == fit.fitted[-1].n_jobs == used


def doubled(x):
    return 2 * x


def test_an_estimator_that_holds_a_users_function_is_neither_written_nor_opened():
    pipeline = make_pipeline(FunctionTransformer(doubled), Ridge())
    with pytest.raises(NotStorable, match="doubled, which can't be opened without running code"):
        encode(pipeline)
    written_elsewhere = {"a0": np.frombuffer(skops.io.dumps(pipeline), np.uint8)}
    with pytest.raises(TypeError, match="doubled"):
        decode({"estimator": {"array": "a0"}}, written_elsewhere)


@pytest.mark.parametrize("loss", ["mae", "mse"])
def test_weights_follow_inverse_variance_and_drop_a_useless_member(loss):
    actual, sharp, blurred, noise = np.random.default_rng(0).normal(size=(4, 20_000))
    forecasts = {"noise": 3 * noise, "blurred": actual + 2**0.5 * blurred, "sharp": actual + sharp}
    actual[:5] = np.nan
    weights = ensemble_weights(forecasts, actual, loss)
    assert weights.get("noise", 0) <= 1 / 12  # the best is 1 / 16
    assert weights["sharp"] == pytest.approx(0.625, abs=1 / 12)
    assert ensemble_weights({"a": -actual, "b": actual}, actual, loss) == {"b": 1}
    assert ensemble_weights(forecasts, actual * np.nan, loss) == dict.fromkeys(forecasts, 1 / 3)


@pytest.mark.parametrize(
    ("study", "data", "settings"),
    [
        (pairs, lambda: stocks.prices(days=290, assets=8, groups=2), {"window": 200, "entry": 0.5}),
        (statarb, lambda: stocks.prices(days=420, assets=12), {"window": 200}),
        (options, lambda: options.simulate(days=12), {"window": 8}),
    ],
    ids=["pairs", "statarb", "options"],
)
def test_named_models_and_ensembles_predict_with_no_code(study, data, settings, tmp_path):
    data = data()
    blend = Ensemble(
        {
            "ridge": Ridge(),
            "trees": trees(),
            "wild": DummyRegressor(strategy="constant", constant=1e3),
        }
    )
    models = {"slow": Ridge(1e4), "fast": Ridge(1), "blend": blend}
    earlier = data.filter(pl.col("date") < pl.col("date").max())
    result = study.run(earlier, models=models, out=tmp_path / "run", jobs=1, **settings)
    study.run(data, models=models, out=tmp_path / "longer", jobs=1, **settings)
    assert result.headline == "slow"
    weights = result.summary()["ensembles"]["blend"]
    assert "wild" not in weights and sum(weights.values()) == pytest.approx(1)
    saved, longer = (relval.load(tmp_path / name) for name in ("run", "longer"))
    for name in models:
        table = saved.predict(data, model=name, refit=tmp_path / name)
        expected = longer.predict(data, model=name).drop("verdict", strict=False)
        assert_frame_equal(table.select(expected.columns), expected)


def test_an_ensemble_is_the_weighted_sum_of_its_members_live_too(rows, tmp_path):
    members = {"imbalance": "imbalance", "ridge": Ridge(3e3), "trees": trees()}
    models = [{"blend": Ensemble(members)}, members]
    settings = {"models": models, "groups": "linear", "start": 12, "jobs": 1}
    auction.run(rows, end=12, out=tmp_path / "run", **settings)
    result = auction.run(rows, **settings)
    made = {name: result.forecasts.filter(model=name)["predicted"] for name in result.models}
    weights = result.summary()["ensembles"]["blend"]
    assert len(weights) > 1
    np.testing.assert_allclose(made["blend"], sum(w * made[name] for name, w in weights.items()))
    live = auction.replay(tmp_path / "run", rows.filter(date_id=13))["target"]
    np.testing.assert_allclose(live, made["blend"].tail(len(live)), atol=1e-12)


def test_weights_owe_nothing_to_the_days_scored(rows):
    flipped = rows.with_columns(
        pl.when(pl.col("date_id") < 11).then("target").otherwise(-pl.col("target"))
    )
    one, other = (
        auction.run(each, models="imbalance+zero", start=11, jobs=1) for each in (rows, flipped)
    )
    assert one.summary()["ensembles"]["imbalance+zero"]["imbalance"] > 0.5
    assert one.forecasts["predicted"].equals(other.forecasts["predicted"])


def test_the_command_line_names_and_joins_models(cli, rows, tmp_path):
    rows.write_parquet("rows.parquet")
    (tmp_path / "a+b=c").mkdir()
    for file in ("mine.py", "a+b=c/mine.py"):
        (tmp_path / file).write_text("from sklearn.linear_model import Ridge\nslow = Ridge(10)")
    models = "seed=imbalance+mine.py:slow,a+b=c/mine.py:slow"
    flags = ["--models", models, "--seed", 3, "--end", 12, "--jobs", 1, "--json"]
    summary = cli("auction", "run", "rows.parquet", "--out", "run", *flags).json
    assert list(summary["models"]) == ["seed", "slow", "zero"]
    (tmp_path / "mine.py").unlink()
    assert cli("predict", "run", "rows.parquet").status == 0
    assert relval.load("run").settings.seed == 3


@pytest.mark.parametrize(
    ("models", "words"),
    [
        ([Ridge(1), Ridge(2)], "Two models are named 'Ridge'"),
        ({"zscore": Ridge()}, "Two models are named 'zscore'"),
        ({"mine": "zscore"}, "can't be renamed"),
        ({3: Ridge()}, "must be text"),
        ([Ensemble([Ridge()])], "at least two"),
        ([Ensemble([Ridge(1), Ridge(2)])], "Two members"),
        ([Ensemble(["ar1+ridge", Ridge()])], "within another"),
        ("ar1+rigde", "no model 'rigde'"),
        ("ar1+zscore", "must all be regressors"),
    ],
)
def test_models_that_make_no_sense_are_refused(models, words):
    with pytest.raises(SettingsError, match=words):
        pairs.run(stocks.prices(days=300, assets=8, groups=2), models=models, window=200)
