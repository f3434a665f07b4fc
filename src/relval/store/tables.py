"""Writing one table: whole or not at all, and never over a file that relval didn't write."""

import os
import secrets
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager
from pathlib import Path

import polars as pl

from relval.data import tracking_inputs
from relval.errors import StoreError
from relval.store.database import transaction
from relval.store.paths import file_hash, refuse_inputs, resolved, writing

TableWriter = Callable[[pl.DataFrame], None]

_FORMULA = r"^[=+\-@\t\r]"


@contextmanager
def table_output(path: Path | None, *, overwrite: bool = False) -> Iterator[TableWriter]:
    """Check `path` before any work is done, and yield a function that writes a table there.

    A file that is read within the block is never replaced. With no path, nothing is written.
    """
    if path is None:
        yield lambda frame: None
        return
    _check_target(path, overwrite)
    with tracking_inputs() as inputs:
        yield lambda frame: write_table(frame, path, overwrite=overwrite, inputs=inputs)


def write_table(
    frame: pl.DataFrame, path: str | Path, *, overwrite: bool = False, inputs: Collection[Path] = ()
) -> None:
    """Write CSV or Parquet, by the file's suffix.

    `overwrite` replaces only a table that relval wrote, that is unchanged, and that is not among
    the `inputs`. In CSV, text that a spreadsheet would run as a formula gets a leading apostrophe,
    which the readers here take off again.
    """
    path = Path(path)
    target = _check_target(path, overwrite)
    partial = target.with_name(f".relval-{secrets.token_hex(8)}.partial")
    with writing(path):
        refuse_inputs([target], inputs)
        target.parent.mkdir(parents=True, exist_ok=True)
        try:
            if path.suffix.lower() == ".parquet":
                frame.write_parquet(partial)
            else:
                _inert(frame).write_csv(partial)
            row = ascii(str(target)), ascii(target.name), file_hash(partial)
            partial.replace(target)
        except pl.exceptions.ComputeError as error:
            raise OSError(str(error)) from error
        finally:
            partial.unlink(missing_ok=True)
    with transaction() as (record, _):
        record.execute("INSERT OR REPLACE INTO written VALUES (?, ?, ?)", row)


def _check_target(path: Path, overwrite: bool) -> Path:
    """Return where the table would go, or refuse."""
    if path.suffix.lower() not in (".csv", ".parquet"):
        raise StoreError(f"Can't write {path}: give a name that ends in .csv or .parquet.")
    target = resolved(path)
    with writing(path):
        if not (target.exists() or os.path.lexists(target)):
            return target
        if not (target.is_file() and _was_written(target)):
            raise StoreError(
                f"{path} exists, and is not a table as relval wrote it. An output never replaces "
                "an input or a file of yours: choose another --out, or delete the file first."
            )
    if not overwrite:
        raise StoreError(f"{path} exists. Choose another --out, or add --overwrite.")
    return target


def _was_written(path: Path) -> bool:
    """Whether relval wrote these very bytes under this name. Its folder may have moved since."""
    key = ascii(path.name), file_hash(path)
    with transaction() as (record, _):
        return bool(
            record.execute("SELECT 1 FROM written WHERE name = ? AND hash = ?", key).fetchone()
        )


def _inert(frame: pl.DataFrame) -> pl.DataFrame:
    """The table for CSV: a list's items joined by commas, and no text that would run."""
    frame = frame.with_columns(pl.selectors.list().cast(pl.List(pl.String)).list.join(","))
    names = pl.Series(frame.columns, dtype=pl.String).str.replace(_FORMULA, "'$0")
    return pl.DataFrame(
        (column.str.replace(_FORMULA, "'$0") if column.dtype == pl.String else column).alias(name)
        for name, column in zip(names, frame, strict=True)
    )
