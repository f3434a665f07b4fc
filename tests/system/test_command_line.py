"""Help, settings files, errors, and what commands import."""

import json
import subprocess
import sys
from pathlib import Path

import polars as pl
import pytest

COMMANDS = {
    "": ["demo", "inspect", "predict", "audit", "runs"],
    "simulate": ["prices", "options", "auction"],
    "pairs": ["run", "replicate", "scan", "forecast", "backtest"],
    "statarb": ["run", "replicate"],
    "options": ["run", "replicate", "screen", "calibrate", "price"],
    "auction": ["run", "replicate", "features", "weights", "ablate", "replay"],
}


@pytest.mark.parametrize(
    "command", [f"{group} {name}" for group in COMMANDS for name in COMMANDS[group]]
)
def test_help_has_an_example(cli, command):
    shown = cli(*command.split(), "--help")
    assert shown.status == 0 and f"Example: `relval {command.strip()}" in " ".join(
        shown.out.split()
    )


@pytest.mark.parametrize(
    ("arguments", "unused"),
    [
        ("--help", "numpy polars"),
        *((f"{study} run --help", "numpy polars") for study in list(COMMANDS)[2:]),
        ("inspect prices.csv", "numba scipy pandas jax plotly"),
        ("pairs scan prices.csv", "pandas jax lightgbm sklearn plotly arch statsmodels"),
    ],
)
def test_no_command_imports_what_it_does_not_use(cli, arguments, unused):
    cli("simulate", "prices", "--out", "prices.csv", "--days", 50, "--assets", 4)
    code = "import sys, relval.cli.app as a; assert not a.run(sys.argv[1:]); print(*sys.modules)"
    done = subprocess.run(
        [sys.executable, "-c", code, *arguments.split()], capture_output=True, text=True, check=True
    )
    assert not set(unused.split()) & set(done.stdout.splitlines()[-1].split())


def test_a_run_from_a_settings_file_with_a_flag_that_wins(cli):
    cli("simulate", "prices", "--out", "prices.csv", "--days", 400, "--assets", 8)
    Path("s.toml").write_text(
        "window = 200\nfee_bps = 9\nstart = 2016-01-04\n"
        'models = ["zscore", "ar1"]\n[tune]\nentry = [1.5, 2]\n'
    )
    summary = cli(
        "pairs", "run", "prices.csv", "--config", "s.toml", "--fee-bps", 7, "--out", "run", "--json"
    ).json
    assert summary == json.loads(Path("run/summary.json").read_text())
    wanted = {"window": 200, "fee_bps": 7, "start": "2016-01-04", "tune": ["entry=1.5,2"]}
    assert wanted.items() <= summary["settings"].items() and list(summary["models"]) == [
        "zscore",
        "ar1",
    ]
    assert pl.read_parquet("run/returns.parquet").columns[:6] == [
        "model",
        "date",
        "gross",
        "costs",
        "equity",
        "net",
    ]
    assert pl.read_parquet("run/positions.parquet").columns == ["model", "date", "asset", "shares"]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("pairs run prices.csv --fee-bps -1", "--fee-bps must be"),
        ("pairs run prices.csv --max-net -5%", "--max-net must be"),
        ("pairs run prices.csv --models zscor", "Did you mean 'zscore'"),
        ("pairs run prices.csv --start soon", "--start must be a date"),
        ("pairs run prices.csv", "Too little history"),
        ("pairs run prices.csv --config absent.toml", "absent.toml"),
        ("pairs run prices.csv --bogus", "--bogus"),
        ("pairs backtest prices.csv --pair X G1_P01A", "no asset 'X'"),
        ("simulate prices --out prices.csv", "prices.csv exists"),
        ("predict . prices.csv", "not a finished run"),
    ],
)
def test_bad_input_gets_status_2_and_leaves_nothing_behind(cli, arguments, message):
    cli("simulate", "prices", "--out", "prices.csv", "--days", 50, "--assets", 4)
    refused = cli(*arguments.split())
    assert (refused.status, refused.out) == (2, "") and message in refused.err
    assert [path.name for path in Path().rglob("*") if path.is_file()] == ["prices.csv"]


def test_a_missing_openmp_library_says_what_to_install(cli, tmp_path, monkeypatch):
    cli("simulate", "auction", "--out", "rows.csv", "--days", 6, "--assets", 3)
    Path("lightgbm.py").write_text("raise OSError('libgomp.so.1: cannot open shared object file')")
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.delitem(sys.modules, "lightgbm", raising=False)
    refused = cli("auction", "run", "rows.csv", "--models", "notebook", "--jobs", 1)
    assert refused.status == 2 and "apt install libgomp1" in refused.err
