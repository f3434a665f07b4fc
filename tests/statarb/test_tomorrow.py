"""A saved stat-arb run, used on newer data."""

from pathlib import Path

import numpy as np
import polars as pl
import pytest

import relval
from relval import statarb
from relval.errors import DataWarning
from relval.simulation import stocks

pytestmark = pytest.mark.filterwarnings("ignore::relval.errors.DataWarning")


class Losers:
    """A user's model that can be saved: it buys what is under its mean."""

    def fit(self, past, seed):
        self.mean = np.nanmean(past.closes, axis=0)

    def step(self, state, now):
        return (now.closes[0] < self.mean) / 20, None

    def to_arrays(self):
        return {"mean": self.mean}

    def from_arrays(self, arrays):
        self.mean = arrays["mean"]
        return self


PRICES = stocks.prices(days=450, assets=12, groups=2)
MODELS = ["ridge/learned", "pca/ou", "autoencoder/level", "stacked/catchup", "Losers"]
SETTINGS = {"window": 200, "epochs": 2, "jobs": 1, "models": [*MODELS[:-1], Losers]}
SAVED = 330  # the next refit serves row 389, 2016-07-01


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    out = tmp_path_factory.mktemp("saved") / "run"
    statarb.run(PRICES.head(SAVED), out=out, **SETTINGS)
    return out


@pytest.fixture(scope="module")
def longer():
    return statarb.run(PRICES, **SETTINGS).positions


def check_targets(orders, longer, rows, model="ridge/learned"):
    """The targets after `rows` days are what the longer run holds after the next close."""
    held = dict(longer.filter(model=model, date=PRICES["date"][rows])["asset", "shares"].rows())
    assert held and dict(orders["asset", "exact_target"].rows()) == pytest.approx(held)


@pytest.mark.parametrize("rows", [SAVED, SAVED + 1, 389])
@pytest.mark.parametrize("model", MODELS)
def test_it_gives_what_a_longer_run_gives(folder, longer, rows, model):
    orders = relval.load(folder, models=[Losers]).predict(PRICES[SAVED - 5 : rows], model=model)
    check_targets(orders, longer, rows, model)


def test_past_a_refit_it_is_stale_until_refitted_into_a_new_folder(folder, longer, tmp_path):
    run = relval.load(folder, models=[Losers])
    with pytest.warns(DataWarning, match="stale: a refit fell due on 2016-07-01"):
        run.predict(PRICES.head(420))
    check_targets(run.predict(PRICES.head(420), refit=tmp_path / "new", jobs=1), longer, 420)
    for model in MODELS:
        orders = relval.load(tmp_path / "new", models=[Losers]).predict(
            PRICES[400:440], model=model
        )
        check_targets(orders, longer, 440, model)


def test_orders_are_sized_for_the_capital_given(cli, folder):
    PRICES.head(350).write_csv("prices.csv")
    done = cli(
        "predict", folder, "prices.csv", "--capital", 1e6, "--lot", 10, "--out", "orders.csv"
    )
    assert done.status == 0
    orders = pl.read_csv("orders.csv")
    assert (orders["exact_target"] * orders["price"] / 1e6).to_list() == pytest.approx(
        orders["weight"].to_list()
    )
    assert (orders["order"] % 10 == 0).all() and {"signal", "twin_return"} <= set(orders.columns)


def test_a_run_of_format_1_still_opens_and_predicts():
    home = Path(__file__).parent / "format_1"
    run, expected = relval.load(home / "run"), pl.read_csv(home / "orders.csv")
    assert run.summary()["format"] == 1 and run.table("returns").height
    for (model,), rows in expected.partition_by("model", as_dict=True).items():
        orders = run.predict(home / "prices.csv", model=model)
        assert dict(orders["asset", "exact_target"].rows()) == pytest.approx(
            dict(rows["asset", "exact_target"].rows())
        )
