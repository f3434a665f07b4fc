"""The tables in docs/market.md.

python benchmarks/market_figures.py defaults FOLDER
python benchmarks/market_figures.py flattery FOLDER

FOLDER holds us_bars.parquet, us_members.csv, cn_bars.parquet, etf_bars.parquet, crypto_1h.parquet.
"""

import json
import os
import sys
import tempfile
from pathlib import Path

import polars as pl
from run import command

import relval

FREE = {"impact": 0, "participation": 0}


def sharpe(measures: dict[str, float]) -> str:
    return "{sharpe:.2f} ({sharpe_low:.2f} to {sharpe_high:.2f})".format(**measures)


def defaults(folder: Path) -> None:
    """Stat-arb on each panel, as a whole command."""
    panels = {
        "us_bars": ["--universe", folder / "us_members.csv"],
        "cn_bars": [],
        "etf_bars": [],
        "crypto_1h": [],
    }
    for name, flags in panels.items():
        with tempfile.TemporaryDirectory() as out, tempfile.TemporaryDirectory() as scratch:
            arguments = [
                "statarb",
                "run",
                folder / f"{name}.parquet",
                *flags,
                "--out",
                f"{out}/run",
            ]
            command(arguments, Path(scratch))
            summary = json.loads(Path(out, "run", "summary.json").read_text("utf-8"))
        lead = summary["models"][summary["headline"]]
        baseline = summary["models"].get("pca/ou", {}).get("sharpe")
        cells = [
            "statarb",
            name,
            f"{lead['gross_sharpe']:.2f}",
            sharpe(lead),
            f"{baseline:.2f}" if baseline else "",
        ]
        print("|", " | ".join([*cells, summary["finding"]]), "|", flush=True)


def flattery(folder: Path) -> None:
    """Both studies on the S&P 500, with and without survivors and free liquidity."""
    bars, spells = (
        pl.read_parquet(folder / "us_bars.parquet"),
        pl.read_csv(folder / "us_members.csv", try_parse_dates=True),
    )
    last = bars["date"].max()
    final = spells.filter(pl.col("start") <= last, pl.col("end").fill_null(last) >= last)
    universes = {"Members at the end": final[:, 0].to_list(), "Members on each day": spells}
    for name, universe in universes.items():
        for liquidity, terms in {"free": FREE, "priced": {}}.items():
            results = (
                study.run(bars, universe=universe, models=model, **terms)
                for study, model in ((relval.pairs, "zscore"), (relval.statarb, "ridge/learned"))
            )
            cells = [sharpe(each.models[each.headline]) for each in results]
            print("|", " | ".join([name, liquidity, *cells]), "|", flush=True)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as os.environ["RELVAL_HOME"]:
        {"defaults": defaults, "flattery": flattery}[sys.argv[1]](Path(sys.argv[2]).resolve())
