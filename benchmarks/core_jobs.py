"""The reader and the leak finder. The reader's peer only parses: it checks and arranges nothing."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl
from harness import Case, Job, Peer

import relval
from relval.data import read_auction
from relval.simulation import stocks

SCALE = {"small": 0.1, "usual": 1, "large": 10}


def _long(days: int, assets: int, *, bars: bool) -> pl.DataFrame:
    wide = stocks.prices(days=days, assets=assets, gaps=0.1)
    rows = wide.unpivot(index="date", variable_name="ticker", value_name="close").drop_nulls()
    rows = rows.with_columns(pl.col("close").round(4).clip(0.01))
    volume = np.random.default_rng(0).integers(1, 10**7, rows.height)
    return (
        rows.with_columns(open="close", high="close", low="close", volume=volume) if bars else rows
    )


def _same_total(ours: Any, theirs: pl.DataFrame) -> None:
    np.testing.assert_allclose(np.nansum(ours[0].closes), theirs["close"].sum())


def long_file(*, bars: bool) -> Callable[[str, Path], Case]:
    def prepare(size: str, folder: Path) -> Case:
        rows = _long(5200, int(100 * SCALE[size]), bars=bars)
        rows.write_csv(path := folder / "prices.csv")
        peers = {"bare polars": Peer(lambda: pl.read_csv(path), _same_total)}
        return Case(
            f"{rows.height:,} rows", lambda: relval.read_prices(path), ["inspect", path], peers
        )

    return prepare


def auction_file(size: str, folder: Path) -> Case:
    rows = relval.auction.simulate(days=int(48 * SCALE[size]), assets=200)
    rows.write_csv(path := folder / "train.csv", float_precision=6)

    def same(ours: Any, theirs: pl.DataFrame) -> None:
        assert ours[0]["wap"].equals(theirs["wap"])

    command = ["inspect", path, "--kind", "auction"]
    peers = {"bare polars": Peer(lambda: pl.read_csv(path), same)}
    return Case(f"{rows.height:,} rows", lambda: read_auction(path), command, peers)


def tickers(size: str, folder: Path) -> Case:
    count, path = int(300 * SCALE[size]), folder / "tickers"
    path.mkdir()
    for (name,), rows in _long(2500, count, bars=True).group_by("ticker"):
        rows.drop("ticker").write_csv(path / f"{name}.csv")
    peer = Peer(lambda: pl.concat(map(pl.read_csv, path.iterdir())), _same_total)
    words = f"{count:,} files of 2,500 days"
    return Case(words, lambda: relval.read_prices(path), ["inspect", path], {"bare polars": peer})


FEATURES = """import polars as pl

def features(rows):
    return rows.with_columns(mean=pl.col("close").rolling_mean(20).over("ticker"))
"""


def audit(size: str, folder: Path) -> Case:
    rows = _long(1000, int(100 * SCALE[size]), bars=False)
    rows.write_parquet(path := folder / "rows.parquet")
    (folder / "mine.py").write_text(FEATURES)
    subject = f"{folder / 'mine.py'}:features"
    return Case(
        f"{rows.height:,} rows, 30 cuts",
        lambda: relval.audit(subject, path, time="date", cuts=30),
        ["audit", subject, path, "--time", "date", "--cuts", "30"],
    )


JOBS = [
    Job("inspect: long, with open, high, low and volume", long_file(bars=True)),
    Job("inspect: long, closes only", long_file(bars=False)),
    Job("inspect: auction", auction_file),
    Job("inspect: folder", tickers),
    Job("audit", audit),
]
