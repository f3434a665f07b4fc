"""The auction's commands, as a user types them."""

import json
import re
from pathlib import Path

import polars as pl
import pytest

QUICK = ["--trees", 10, "--leaves", 7, "--jobs", 1]


@pytest.fixture
def train(cli):
    assert (
        cli("simulate", "auction", "--out", "train.csv", "--days", 14, "--assets", 12).status == 0
    )
    return pl.read_csv("train.csv", infer_schema_length=None)


def test_from_a_csv_to_a_submission(cli, train):
    run = ["auction", "run", "train.csv", "--models", "lightgbm", "--end", 12, *QUICK]
    summary = cli(*run, "--out", "run", "--json").json
    assert (summary["study"], summary["headline"]) == ("auction", "lightgbm")
    assert summary == json.loads(Path("run/summary.json").read_text())
    report = Path("run/report.html").read_text("utf-8")
    for title in ("by day", "By second", "By stock", "Importance by", "against outcome", "weights"):
        assert title in report

    train.filter(date_id=13).drop("target").write_csv("test.csv")
    assert cli("auction", "replay", "run", "test.csv", "--out", "submission.csv").status == 0
    assert cli("predict", "run", "test.csv", "--out", "tomorrow.csv").status == 0
    expected = pl.read_csv("tomorrow.csv").select("row_id", target="predicted")
    assert pl.read_csv("submission.csv").equals(expected)


def test_features_and_weights(cli, train):
    done = cli("auction", "weights", "train.csv", "--out", "weights.csv")
    assert "The weights of 12 stocks" in done.out
    assert (
        len(cli("auction", "weights", "train.csv", "--method", "regression", "--json").json) == 12
    )
    done = cli(
        *["auction", "features", "train.csv", "--weights", "weights.csv"],
        *["--groups", "writeup", "--out", "features.parquet"],
    )
    assert "143 features" in done.out
    assert pl.read_parquet("features.parquet").shape == (train.height, 146)


def test_ablate_prints_its_table(cli, train):
    done = cli("auction", "ablate", "train.csv", "--test", "clock", "--out", "ablation", *QUICK)
    assert "time_to_market_close" in done.out  # a duplicate of the tick's number
    assert pl.read_parquet("ablation/groups.parquet")["group"].to_list() == ["clock"]


def test_exit_statuses(cli, train):
    Path("peek.py").write_text("def close(day): return day.wap[-1]\n")
    done = cli("auction", "run", "train.csv", "--features", "peek.py", "--out", "run")
    assert (done.status, "later ticks: close" in done.err) == (1, True)
    assert not Path("run").exists()
    train.filter(pl.col("stock_id") < 3).write_csv("part.csv")
    done = cli("auction", "weights", "part.csv")
    assert (done.status, "can't be identified" in done.err) == (2, True)


@pytest.mark.parametrize("page", ["auction", "auction-features"])
def test_the_manuals_examples(cli, page):
    text = (Path(__file__).parents[2] / "docs" / f"{page}.md").read_text("utf-8")
    blocks = re.findall(r"(?ms)^```(sh|python)\n(.*?)^```", text)
    assert len(blocks) > 1
    for language, code in blocks:
        if language == "python":
            Path("mine.py").write_text(code)
            exec(code, {})
            continue
        for words in map(str.split, code.splitlines()):
            quicker = {"run": [*QUICK, "--models", "lightgbm"], "ablate": QUICK}.get(words[2], [])
            assert cli(*words[1:], *quicker).status == 0, words
