"""Tables out: whole or not at all, and never over an existing file unasked."""

import os
from pathlib import Path

import polars as pl

from relval.errors import StoreError

_FORMULA = r"^[=+\-@\t\r]"


def check_target(path: Path, *, overwrite: bool) -> None:
    """Refuse a place that `write_table` would refuse, before any work is done for it."""
    if path.suffix.lower() not in (".csv", ".parquet"):
        raise StoreError(f"Can't write {path}: give a name that ends in .csv or .parquet.")
    if path.is_dir() or (path.exists() and not overwrite):
        raise StoreError(f"{path} exists. Choose another --out, or add --overwrite.")


def write_table(frame: pl.DataFrame, path: str | Path, *, overwrite: bool = False) -> None:
    """Write CSV or Parquet, by the file's suffix.

    In CSV, text that a spreadsheet would run as a formula gets a leading apostrophe, which the
    readers here take off again.
    """
    path = Path(path)
    check_target(path, overwrite=overwrite)
    partial = path.with_name(f"{path.name}.{os.getpid()}.partial")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        try:
            if path.suffix.lower() == ".parquet":
                frame.write_parquet(partial)
            else:
                _inert(frame).write_csv(partial)
            partial.replace(path)
        finally:
            partial.unlink(missing_ok=True)
    except (OSError, pl.exceptions.ComputeError) as error:
        raise StoreError(f"Can't write {path}: {error}. Check the folder and the disk.") from error


def _inert(frame: pl.DataFrame) -> pl.DataFrame:
    names = pl.Series(frame.columns, dtype=pl.String).str.replace(_FORMULA, "'$0")
    return pl.DataFrame(
        (column.str.replace(_FORMULA, "'$0") if column.dtype == pl.String else column).alias(name)
        for name, column in zip(names, frame, strict=True)
    )
