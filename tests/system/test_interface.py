"""What help(), editors, type checkers and notebooks see of the Python interface."""

import importlib
import inspect
import json
import pydoc
import subprocess
import sys
from importlib import metadata
from pathlib import Path

import numpy as np
import pytest
import stubs

import relval
from relval import pairs
from relval.errors import SettingsError
from relval.simulation import stocks

PRICES = stocks.prices(days=400, assets=8, groups=2)
PUBLIC = {
    f"{name}.{each}": getattr(module, each)
    for name, module in zip(stubs.MODULES, map(importlib.import_module, stubs.MODULES), strict=True)
    for each in module.__all__
}
FUNCTIONS = {name: value for name, value in PUBLIC.items() if inspect.isfunction(value)}


@pytest.mark.parametrize("module", stubs.MODULES)
def test_the_stubs_are_up_to_date(module):
    path, text = stubs.stub(module)
    assert path.read_text("utf-8") == text, "Run python tools/stubs.py"


@pytest.mark.parametrize("name", FUNCTIONS)
def test_a_public_function_names_and_explains_its_parameters(name):
    function = FUNCTIONS[name]
    doc = inspect.getdoc(function)
    explained = {
        word
        for line in doc.splitlines()
        if " : " in line
        for word in line.partition(" : ")[0].split(", ")
    }
    for parameter in inspect.signature(function).parameters.values():
        assert (
            parameter.kind is not parameter.VAR_KEYWORD
            and parameter.annotation is not parameter.empty
        )
        assert parameter.name in explained
    assert ">>> " in doc


def test_help_and_dir_show_the_settings():
    assert {"run", "scan", "RunSettings"} <= set(dir(pairs))
    shown = pydoc.render_doc(pairs.run)
    assert "entry: float = 2.0" in shown and "Enter when the spread is this many SDs" in shown
    assert relval.__version__ == metadata.version("relval")


def test_the_data_and_the_settings_may_be_passed_by_keyword():
    settings = pairs.RunSettings(window=200, models="zscore")
    assert pairs.run(prices=PRICES, settings=settings, entry=1).settings.entry == 1
    with pytest.raises(SettingsError, match="Did you mean 'entry'"):
        pairs.run(PRICES, entyr=2)


def test_pyright_knows_each_keyword_and_its_type(tmp_path):
    lines = [
        "import relval",
        "relval.pairs.run('p.csv', entyr=2)",
        "relval.pairs.run('p.csv', entry='x')",
        "relval.load('run').predict('p.csv', capitol=1)",
        "relval.pairs.run(prices='p.csv', entry=2, out='run', models='all', "
        "borrow_rate='3%').trades",
        "relval.statarb.run('p.csv', targets=10, start=2012, tune={'risk': [0.1]}).net_returns()",
        "relval.options.run('q.csv', rate=0.03).verdict.finding",
        "relval.load('run').predict('p.csv', holdings={'A': 1}).columns",
    ]
    (tmp_path / "use.py").write_text("\n".join(lines))
    command = [
        sys.executable,
        "-m",
        "pyright",
        "--outputjson",
        "--pythonpath",
        sys.executable,
        "use.py",
    ]
    said = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=False).stdout
    found = json.loads(said[said.index("{") :])["generalDiagnostics"]
    assert [each["range"]["start"]["line"] for each in found] == [1, 2, 3]


@pytest.mark.filterwarnings("ignore::relval.errors.DataWarning")
@pytest.mark.parametrize("command", ["run", "backtest"])
def test_a_loaded_result_has_all_that_a_fresh_one_has(tmp_path, command):
    own = {"run": {"window": 200}, "backtest": {"pair": ("G1_P01A", "G1_P01B")}}[command]
    fresh = getattr(pairs, command)(PRICES, out=tmp_path / "a", **own)
    loaded = relval.load(tmp_path / "a")
    assert {name for name in dir(fresh) if not hasattr(loaded, name)} == set()
    assert loaded.summary() == fresh.summary() and loaded.verdict == fresh.verdict
    assert loaded.trades.equals(fresh.trades) and loaded.net_returns().equals(fresh.net_returns())
    assert (loaded.title, list(loaded.highlights), loaded.html()) == (
        fresh.title,
        list(fresh.highlights),
        fresh.html(),
    )
    assert [each.title for each in loaded.figures] == [each.title for each in fresh.figures]
    assert loaded.figure("Drawdown").to_dict() == fresh.figure("Drawdown").to_dict()
    assert loaded.views[0].frame["Model"].to_list() == list(fresh.models)
    assert relval.load(loaded.save(tmp_path / "b").parent).summary() == fresh.summary()
    assert "order" in loaded.predict(PRICES).columns


def test_a_notebook_shows_the_verdict_and_the_main_figure_and_returns_are_a_series():
    result = pairs.run(PRICES, window=200)
    shown = result._repr_html_()
    assert result.verdict.text in shown and "Plotly.newPlot" in shown
    assert all(result.figure(place).data for place in range(len(result.figures)))
    returns, equity = result.net_returns("ar1"), result.returns.filter(model="ar1")["equity"]
    assert returns.index.dtype.kind == "M"
    np.testing.assert_allclose(1e6 * (1 + returns).cumprod(), equity)


def test_no_folder_has_many_modules():
    home = Path(relval.__file__).parent
    assert max(len(list(each.parent.glob("[a-z]*.py"))) for each in home.rglob("__init__.py")) <= 15


def test_flags_are_grouped_and_spelled_alike(cli):
    shown = cli("statarb", "run", "--help").out
    places = [
        shown.index(f"─ {group} ─") for group in ("Main", "Data", "Costs", "Model", "Machine")
    ]
    assert places == sorted(places) and places[2] < shown.index("--fee-bps") < places[3]
    price = ["options", "price", "--spot", 100, "--strike", 100, "--days", 30, "--json"]
    assert (
        cli(*price, "--rate", "3%", "--vol", "20%").json
        == cli(*price, "--rate", 0.03, "--vol", 0.2).json
    )
    PRICES.write_csv("prices.csv")
    run = ["pairs", "run", "prices.csv", "--models", "zscore", "--window"]
    settings = cli(*run, "2e2", "--borrow-rate", "1.1%", "--refit-every", 50, "--json").json[
        "settings"
    ]
    assert (settings["window"], settings["borrow_rate"], settings["refit"]) == (200, 0.011, 50)
    assert "--window must be a whole number" in cli(*run, 200.5).err
