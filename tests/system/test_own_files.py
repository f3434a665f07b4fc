"""relval removes or replaces only what it wrote itself, and never an input."""

import errno
import json
import os
import shutil
import tempfile
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import relval
from relval.errors import StoreError
from relval.simulation import stocks
from relval.store import workspace

PRICES = stocks.prices(days=200, assets=4, groups=1)
QUICK = ["--window", 100, "--models", "zscore", "--select", "correlation", "--jobs", 1]
FORMAT_1 = Path(__file__).parents[1] / "pairs" / "format_1" / "run"


def contents(folder="."):
    return {path: path.read_bytes() for path in Path(folder).rglob("*") if path.is_file()}


def unchanged(before):
    return all(path.is_file() and path.read_bytes() == data for path, data in before.items())


@pytest.fixture
def run(cli):
    PRICES.write_csv("prices.csv")

    def call(out, *more, data="prices.csv"):
        return cli("pairs", "run", data, *QUICK, "--out", out, *more)

    assert call("a").status == 0
    return call


def test_overwriting_a_run_keeps_the_input_the_notes_and_a_nested_run(run):
    assert run("a/nested").status == 0
    shutil.copy("prices.csv", "a/prices.csv")
    Path("a/notes.md").write_text("mine")
    mine = contents("a/nested") | {
        path: path.read_bytes() for path in map(Path, ("a/prices.csv", "a/notes.md"))
    }
    assert "--overwrite" in run("a", data="a/prices.csv").err
    assert run("a", "--overwrite", "--entry", 1, data="a/prices.csv").status == 0
    assert unchanged(mine) and relval.load("a").summary()["settings"]["entry"] == 1


def test_a_run_of_format_1_is_overwritten_likewise(run):
    shutil.copytree(FORMAT_1, "old")
    PRICES.write_parquet("old/twins.parquet")
    assert run("old", "--overwrite").status == 0
    assert Path("old/twins.parquet").exists() and not Path("old/forecasts.parquet").exists()


def test_a_runs_file_that_the_user_changed_or_named_is_kept(run):
    Path("a/forecasts.parquet").write_text("mine")
    before = contents("a")
    assert "forecasts.parquet" in run("a", "--overwrite", "--models", "ar1").err
    assert unchanged(before)
    Path("a/report.html").write_text("annotated")
    assert "have changed since relval wrote them" in run("a", "--overwrite").err


def test_no_output_may_be_an_input(cli, run):
    assert (
        cli(
            "simulate", "prices", "--out", "p.csv", "--days", 200, "--assets", 4, "--groups", 1
        ).status
        == 0
    )
    Path("link.csv").symlink_to("p.csv")
    before = contents()
    for data, out in (
        ("p.csv", "p.csv"),
        ("link.csv", "p.csv"),
        ("p.csv", "link.csv"),
        ("prices.csv",) * 2,
    ):
        done = cli("predict", "a", data, "--out", out, "--overwrite")
        assert done.status == 2 and "input" in done.err
    own = ["a/returns.parquet", "--column", "price=equity"]
    assert cli("inspect", *own, "--out", own[0], "--overwrite").status == 2
    assert contents() == before


def test_saving_from_python_spares_the_inputs_too(run):
    result = relval.pairs.run("prices.csv", window=100, shortable="a/positions.parquet")
    with pytest.raises(StoreError, match="is an input"):
        result.save("a", overwrite=True)


def test_a_table_that_relval_wrote_is_replaced_on_request_until_it_is_edited(cli, run):
    predict = ["predict", "a", "prices.csv", "--out", "orders.csv"]
    assert [cli(*predict, *more).status for more in ([], [], ["--overwrite"])] == [0, 2, 0]
    Path("orders.csv").write_text(Path("orders.csv").read_text() + "my note\n")
    assert cli(*predict, "--overwrite").status == 2


def test_a_refit_into_the_run_is_refused_and_another_copies_none_of_the_users_files(cli, run):
    Path("a/notes.md").write_text("mine")
    assert "within the run" in cli("predict", "a", "prices.csv", "--refit", "a/next").err
    assert cli("predict", "a", "prices.csv", "--refit", "b").status == 0
    assert {path.name for path in contents("a")} - {path.name for path in contents("b")} == {
        "notes.md"
    }


def test_a_failed_run_leaves_the_earlier_one_whole(run):
    before = contents()
    with pytest.raises(ZeroDivisionError), workspace(Path("a"), overwrite=True) as work:
        work.publish(lambda folder: (folder / "report.html").write_text("second") / 0)
    assert contents() == before and not Path("a.partial").exists()


@pytest.mark.parametrize(
    "out", ["/", "loop", "loop/in", "x" * 300, "prices.csv/in", "."], ids=lambda out: out[:12]
)
def test_an_impossible_place_gets_an_error(cli, run, out):
    Path("loop").symlink_to("loop")
    Path("loop.csv").symlink_to("loop.csv")
    assert run(out, "--overwrite").status == 2
    assert cli("runs", out).status in (0, 2) and cli("predict", out, "prices.csv").status == 2
    if out not in ("/", "."):
        assert cli("inspect", out).status == 2
        assert cli("inspect", "prices.csv", "--out", f"{out}.csv", "--overwrite").status == 2


def test_a_damaged_run_gets_an_error(cli, run):
    Path("a/positions.parquet").unlink()
    assert "positions.parquet is missing" in cli("audit", "a").err
    summary = json.loads(Path("a/summary.json").read_text())
    for key in ("code", "scored", "trials"):
        Path("a/summary.json").write_text(
            json.dumps({k: v for k, v in summary.items() if k != key})
        )
        assert f"lacks {key}" in cli("predict", "a", "prices.csv").err


def test_an_absurd_count_of_trials_gets_an_error(run):
    assert "--trials must be" in run("b", "--trials", 10**20).err


@pytest.mark.parametrize("name", ["*", "^G.*$", "model"])
def test_an_asset_may_have_any_name(cli, name):
    Path("odd.csv").write_text(PRICES.write_csv().replace("G1_P01A", name))
    assert name in cli("inspect", "odd.csv", "--out", "clean.csv", "--json").json["names"]
    assert name in Path("clean.csv").read_text() and cli("inspect", "odd.csv").status == 0
    assert cli("pairs", "scan", "odd.csv").status == 0
    assert cli("pairs", "run", "odd.csv", *QUICK, "--out", "run").status == 0
    assert cli("predict", "run", "odd.csv").status == 0
    assert (
        cli(
            "statarb", "run", "odd.csv", "--window", 160, "--refit", "month", "--models", "pca/ou"
        ).status
        == 0
    )


def test_a_file_system_without_flock(run, monkeypatch):
    def missing(*_):
        raise OSError(errno.ENOSYS, "Function not implemented")

    monkeypatch.setattr("fcntl.flock", missing)
    assert run("soft/b").status == 0 and os.listdir("soft") == ["b"]  # noqa: PTH208
    with workspace(Path("soft/c")):
        assert "Another run" in run("soft/c").err


MINE = [
    "prices.csv", "orders.csv", "a/notes.csv", "a/forecasts.parquet", "b/summary.json",
    "b/report.html", "c.partial/folds/1.json", "c.partial/result/x.csv", ".a.lock",
]  # fmt: skip
PLACES = st.sampled_from(
    [*MINE, "a", "b", "c", "d", "e", "a/e", "e/new.csv", "new.csv", "link.csv", "."]
)
COMMANDS = st.sampled_from(
    [
        ["pairs", "run", "prices.csv", *QUICK, "--out"],
        ["pairs", "backtest", "prices.csv", "--pair", "G1_P01A", "G1_P01B", "--train", 99, "--out"],
        ["pairs", "forecast", "prices.csv", "--pair", "G1_P01A", "G1_P01B", "--out"],
        ["pairs", "scan", "prices.csv", "--out"],
        ["inspect", "prices.csv", "--out"],
        ["simulate", "prices", "--days", 9, "--out"],
        ["predict", "a", "prices.csv", "--out"],
        ["predict", "a", "prices.csv", "--refit"],
    ]
)


@settings(max_examples=30)
@given(st.lists(st.tuples(COMMANDS, PLACES, st.booleans()), min_size=4, max_size=8))
def test_no_sequence_of_commands_changes_a_users_file(cli, run, tmp_path, monkeypatch, steps):
    monkeypatch.chdir(tempfile.mkdtemp(dir=tmp_path))
    shutil.copytree(tmp_path / "a", "a")
    for path in map(Path, MINE):
        path.parent.mkdir(parents=True, exist_ok=True)
        PRICES.write_csv(path)
    Path("link.csv").symlink_to("orders.csv")
    mine = {path: path.read_bytes() for path in map(Path, [*MINE, "link.csv"])}
    for command, place, gently in steps:
        assert cli(*command, place, *([] if gently else ["--overwrite"])).status in (0, 2)
        assert unchanged(mine)
