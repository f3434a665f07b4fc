"""Prices, option quotes and auction rows from clean CSV or Parquet files, or from frames."""

from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from relval.data.history import Prices, plain_time
from relval.data.origin import Origin, fingerprint
from relval.settings import FileOptions, QuoteOptions

Source = Any


def _load(source: Source) -> tuple[pl.DataFrame, str]:
    if isinstance(source, str | Path):
        path = Path(source)
        if path.suffix == ".parquet":
            return pl.read_parquet(path), path.name
        return pl.read_csv(path, try_parse_dates=True, infer_schema_length=None), path.name
    return (source if isinstance(source, pl.DataFrame) else pl.from_pandas(source)), "the table"


def _origin(name: str, frame: pl.DataFrame, time: str) -> Origin:
    first, last = plain_time(frame[time].min()), plain_time(frame[time].max())
    return Origin(name=name, fingerprint=fingerprint(*frame), first=first, last=last)


def read_prices(source: Source, options: FileOptions | None = None) -> tuple[Prices, Origin]:
    """Read daily closes."""
    frame, name = _load(source)
    assets = sorted(frame.columns[1:])
    closes = np.ascontiguousarray(frame.select(assets).to_numpy(), dtype=float)
    prices = Prices(frame.to_series().to_numpy(), tuple(assets), closes)
    return prices, _origin(name, frame, frame.columns[0])


def read_quotes(source: Source, options: QuoteOptions | None = None) -> tuple[pl.DataFrame, Origin]:
    """Read option quotes."""
    frame, name = _load(source)
    defaults = {"type": pl.lit("call"), "dividend": pl.lit(0.0)}
    defaults |= dict.fromkeys(("bid", "ask"), pl.lit(None, pl.Float64))
    frame = frame.with_columns(**{k: v for k, v in defaults.items() if k not in frame.columns})
    frame = frame.select(
        "date", pl.col("contract").cast(pl.String), "expiry", "strike",
        pl.when(pl.col("type").str.to_lowercase().str.starts_with("c"))
        .then(pl.lit("call")).otherwise(pl.lit("put")).alias("type"),
        "price", "bid", "ask", "spot", "rate", "dividend",
    ).sort("date", "expiry", "type", "strike", "contract")  # fmt: skip
    return frame, _origin(name, frame, "date")


def read_auction(source: Source, options: FileOptions | None = None) -> tuple[pl.DataFrame, Origin]:
    """Read auction rows."""
    frame, name = _load(source)
    keys = ["date_id", "seconds_in_bucket", "stock_id"]
    rest = pl.exclude(*keys, "row_id", "time_id", "currently_scored").cast(pl.Float64)
    frame = frame.select(pl.col(keys).cast(pl.Int64), rest).sort(keys)
    return frame, _origin(name, frame, "date_id")


def read_lookup(source: Source, *, key: str, value: str | None = None) -> pl.DataFrame:
    """Read a small table of keys and values."""
    frame = (
        pl.read_csv(source, infer_schema=key != "asset")
        if isinstance(source, str | Path)
        else _load(source)[0]
    )
    return frame.select(key, *([value] if value else []))
