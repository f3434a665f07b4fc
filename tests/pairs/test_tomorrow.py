"""A saved pairs run, used on newer data."""

import json
import shutil
import warnings
from pathlib import Path

import polars as pl
import pytest

import relval
from relval import pairs
from relval.errors import DataError, DataWarning, ModelError, StoreError
from relval.simulation import stocks

pytestmark = pytest.mark.filterwarnings("ignore::relval.errors.DataWarning")

PRICES = stocks.prices(days=520, assets=12, groups=2)
SETTINGS = {"window": 200, "entry": 1, "hedge": "kalman", "jobs": 1, "models": "zscore,ridge"}
SAVED = 400  # the next refit serves row 454, 2016-10-03


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    out = tmp_path_factory.mktemp("saved") / "run"
    pairs.run(PRICES.head(SAVED), out=out, **SETTINGS)
    return out


@pytest.fixture(scope="module")
def longer():
    return pairs.run(PRICES, **SETTINGS).positions


def check_targets(orders, longer, rows, model="zscore"):
    """The targets after `rows` days are what the longer run holds after the next close."""
    held = dict(longer.filter(model=model, date=PRICES["date"][rows])["asset", "shares"].rows())
    assert held and dict(orders["asset", "exact_target"].rows()) == pytest.approx(held)


@pytest.mark.parametrize("rows", [SAVED, SAVED + 1, 450])
@pytest.mark.parametrize("model", ["zscore", "ridge"])
def test_it_gives_what_a_longer_run_gives(folder, longer, rows, model):
    recent = PRICES[SAVED - 5 : rows]
    check_targets(relval.load(folder).predict(recent, model=model), longer, rows, model)


def test_past_a_refit_it_is_stale_until_refitted_into_a_new_folder(folder, longer, tmp_path):
    before = {path.name: path.read_bytes() for path in folder.iterdir()}
    with pytest.warns(DataWarning, match="stale: a refit fell due on 2016-10-03"):
        relval.load(folder).predict(PRICES.head(500))
    check_targets(
        relval.load(folder).predict(PRICES.head(500), refit=tmp_path / "new"), longer, 500
    )
    check_targets(relval.load(tmp_path / "new").predict(PRICES.head(510)), longer, 510)
    assert before == {path.name: path.read_bytes() for path in folder.iterdir()}


def test_restated_history_is_rebased_and_sized_at_the_new_prices(folder):
    run, data = relval.load(folder), PRICES.head(430)
    plain = run.predict(data)
    asset = plain["asset"][0]
    with pytest.warns(DataWarning, match=f"rebased: {asset}"):
        restated = run.predict(data.with_columns(pl.col(asset) * 0.9))
    assert restated["z"].to_list() == pytest.approx(plain["z"].to_list())
    assert restated["exact_target"][0] == pytest.approx(plain["exact_target"][0] / 0.9)
    with pytest.raises(DataError, match=f"disagree with the run's for {asset}"):
        run.predict(data.with_columns(pl.col(asset) * (1 + (pl.int_range(430) == 390) / 50)))


def test_a_changed_universe_is_named(folder):
    with warnings.catch_warnings(record=True, action="always") as caught:
        relval.load(folder).predict(PRICES.head(420).rename({"G1_08": "NEW"}))
    notes = " ".join(str(each.message) for each in caught)
    assert "not traded: G1_08" in notes and "until a new run: NEW" in notes


def test_orders_can_be_sent_as_they_are(cli, folder):
    PRICES.head(430).write_csv("prices.csv")
    plain = relval.load(folder).predict("prices.csv")
    Path("held.csv").write_text(f"asset,shares\n{plain['asset'][0]},300\nG1_08,-57\n")
    done = cli(
        "predict",
        folder,
        "prices.csv",
        "--holdings",
        "held.csv",
        "--capital",
        2e6,
        "--lot",
        100,
        "--out",
        "orders.csv",
    )
    assert "The run's verdict" in done.out
    orders = pl.read_csv("orders.csv")
    assert orders.filter(asset="G1_08")["order"].item() == 57
    kept = orders.filter(pl.col("asset") != "G1_08")
    assert kept["target"].to_list() == ((plain["exact_target"] * 2 / 100).round() * 100).to_list()
    assert (kept["held"] + kept["order"] == kept["target"]).all()
    assert {"pair", "z", "age", "reason", "verdict"} <= set(orders.columns)


def test_a_damaged_or_newer_folder_gets_a_clear_error(folder, tmp_path):
    newer = json.dumps(json.loads((folder / "summary.json").read_text()) | {"format": 99})
    for number, (name, edit, message) in enumerate(
        [
            ("summary.json", lambda _: newer.encode(), "Upgrade relval"),
            ("summary.json", lambda data: data[:50], "damaged"),
            ("model.json", lambda data: data.replace(b"20", b"21"), "damaged"),
            ("model.npz", lambda data: data[:-99], "damaged"),
        ]
    ):
        copy = shutil.copytree(folder, tmp_path / str(number))
        (copy / name).write_bytes(edit((copy / name).read_bytes()))
        with pytest.raises(StoreError, match=message):
            relval.load(copy)


def test_a_model_without_arrays_completes_its_run_and_predict_says_why_not(tmp_path):
    from sklearn import linear_model

    class LinearRegression(linear_model.LinearRegression):
        pass

    models = {"models": ["zscore", LinearRegression()]}
    result = pairs.run(PRICES, out=tmp_path / "run", **SETTINGS | models)
    assert result.models["LinearRegression"]["trades"] > 0
    assert relval.load(tmp_path / "run").predict(PRICES).height
    with pytest.raises(ModelError, match=r"wasn't saved.*to_arrays"):
        relval.load(tmp_path / "run").predict(PRICES, model="LinearRegression")


def test_a_run_of_format_1_still_opens_and_predicts():
    home = Path(__file__).parent / "format_1"
    run = relval.load(home / "run")
    assert run.summary()["format"] == 1 and run.table("returns").height
    expected = pl.read_csv(home / "orders.csv")
    orders = run.predict(home / "prices.csv", model="ridge")
    assert (
        orders["asset", "target", "reason"].rows() == expected["asset", "target", "reason"].rows()
    )
