"""Sources whose cells already have types: frames, Parquet and workbooks."""

import datetime as dt
import io
import logging
import os
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import PurePath
from typing import Any
from urllib.parse import unquote

import numpy as np
import polars as pl
lazy import fastexcel

from relval.data.io import files
from relval.data.io.column_names import Vocabulary
from relval.data.io.header import SAMPLE, Header, find_header, header_of
from relval.data.io.pandas_frames import is_pandas, pandas_column
from relval.data.io.sheet import NoRows, Sheet
from relval.errors import DataError, join_names, suggest
from relval.settings import FileOptions

_SAMPLED_COLUMNS = 60
logging.getLogger("fastexcel").addHandler(logging.NullHandler())  # it warns of each empty column


def from_frame(table: Any, name: str, vocabulary: Vocabulary, options: FileOptions) -> Sheet:
    """A pandas or polars frame."""
    table = table.collect() if isinstance(table, pl.LazyFrame) else table
    if isinstance(table, pl.DataFrame):
        columns = table.get_columns()
        header = header_of(table.columns, [], vocabulary, first_row=_first_row(columns))
    elif is_pandas(table):
        columns, header = _from_pandas(table, vocabulary)
    else:
        raise DataError(
            f"The data must be a path, or a pandas or polars frame, not {type(table).__name__}."
        )
    if not columns:
        raise NoRows(f"{name} is empty.")
    needed = {str(place): columns[place] for place in header.needed}
    cells = {
        place: _simple(column if isinstance(column, pl.Series) else _from_series(column, place))
        for place, column in needed.items()
    }
    return Sheet(name, header, pl.DataFrame(cells), range(1, len(columns[0]) + 1), options)


def _simple(column: pl.Series) -> pl.Series:
    """Numbers, dates and text stay; any other type becomes its text."""
    if column.dtype.is_numeric() or column.dtype in (pl.String, pl.Date, pl.Datetime):
        return column
    if column.dtype in (pl.Categorical, pl.Enum, pl.Boolean, pl.Null):
        return column.cast(pl.String)
    return pl.Series(
        [None if cell is None else str(cell) for cell in column.to_list()], dtype=pl.String
    )


def _from_pandas(table: Any, vocabulary: Vocabulary) -> tuple[list[Any], Header]:
    """The index's levels become the first columns, and each level of columns a row of header."""
    table = table.to_frame(table.name or "close") if table.ndim == 1 else table
    index = [table.index.get_level_values(level) for level in range(table.index.nlevels)]
    index = [each for each in index if each.name is not None or each.dtype.kind not in "iu"]
    columns = [*index, *(column for _, column in table.items())]
    levels = [
        [str(name) for name in table.columns.get_level_values(level)]
        for level in range(table.columns.nlevels)
    ]

    def known(names: list[str]) -> tuple[bool, int]:
        roles = {found[0] for found in map(vocabulary.role, names) if found}
        return bool(roles & {"close", "adjusted"}), len(roles)

    levels.sort(key=known, reverse=True)
    names = [str(each.name or "") for each in index] + levels[0]
    others = [["ticker"] * len(index) + row for row in levels[1:]]
    return columns, header_of(names, others, vocabulary, first_row=_first_row(columns))


def _from_series(values: Any, name: str) -> pl.Series:
    """A pandas column. Times keep their zone; a fixed offset, which polars lacks, becomes text."""
    zone = getattr(values.dtype, "tz", None)
    if zone is None:
        return pandas_column(values, name)
    utc = pandas_column(getattr(values, "dt", values).tz_convert("UTC"), name)
    if str(zone) == "UTC" or (offset := zone.utcoffset(None)) is None:
        named = re.sub(r".*zoneinfo/|'\)$", "", str(zone))
        return utc.dt.replace_time_zone("UTC").dt.convert_time_zone(named)
    return _with_offset(utc, dt.timezone(offset))


def _with_offset(utc: pl.Series, zone: dt.tzinfo) -> pl.Series:
    """Times in UTC, spelled as they are in a zone of fixed offset."""
    epoch = dt.datetime(1970, 1, 1, tzinfo=zone)
    return (utc + epoch.utcoffset()).dt.to_string(f"%F %T{epoch:%:z}")


def _first_row(columns: Sequence[Any]) -> list[str]:
    return [str(next(iter(column[:1]), "")) for column in columns[:_SAMPLED_COLUMNS]]


def from_parquet(blob: files.Blob, vocabulary: Vocabulary, options: FileOptions) -> Sheet:
    """A Parquet file, whose size is checked from its footer. A folder ``a=1`` gives a column."""
    os.environ.setdefault("POLARS_IGNORE_TIMEZONE_PARSE_ERROR", "1")  # admits zones such as +05:30
    with _damage(blob.name, "Parquet"):
        table = pl.scan_parquet(blob.path or bytes(blob.data), glob=False, hive_partitioning=False)
        names = table.collect_schema().names()
        files.check_cells(table.select(pl.len()).collect().item(), len(names), blob.name)
        frame = table.collect()
    for column in frame:
        if (zone := getattr(column.dtype, "time_zone", None)) and zone[0] in "+-":
            utc = column.to_physical().cast(pl.Datetime(column.dtype.time_unit))  # type: ignore[attr-defined]
            fixed = dt.datetime.strptime(zone, "%z").tzinfo or dt.UTC
            frame = frame.with_columns(_with_offset(utc, fixed))
    for folder in blob.path.parents if blob.path else PurePath(blob.name).parents:
        key, is_partition, value = unquote(folder.name).partition("=")
        if not is_partition:
            break
        if key not in names:
            frame = frame.with_columns(pl.lit(value).alias(key))
    return from_frame(frame, blob.name, vocabulary, options)


def from_workbook(blob: files.Blob, vocabulary: Vocabulary, options: FileOptions) -> Sheet:
    """The one sheet of a workbook that has a table, or the one that was named."""

    def cells(tab: str, **how: Any) -> pl.DataFrame:
        found = book.load_sheet(tab, header_row=None, schema_sample_rows=None, **how)
        return found.to_polars() if found.width and found.height else pl.DataFrame()

    with _damage(blob.name, "Excel", fastexcel.FastExcelError):
        book = fastexcel.read_excel(io.BytesIO(blob.data).getvalue())
        tabs = book.sheet_names
        if options.sheet is not None and options.sheet not in tabs:
            raise DataError(
                f"{blob.name} has no sheet {options.sheet!r}. {suggest(options.sheet, tabs)}"
            )
        headers = {}
        for tab in [options.sheet] if options.sheet else tabs:
            head = cells(tab, skip_rows=0, n_rows=SAMPLE, dtypes="string").fill_null("")
            rows = [[cell.strip() for cell in row] for row in head.iter_rows()]
            header = find_header(rows, vocabulary)
            below = "".join(map("".join, rows[header.body :])) if header else ""
            is_table = head.width > 1 and any(map(str.isdigit, below))
            if header and below and (is_table or len(tabs) == 1 or options.sheet):
                headers[tab] = header
        if not headers:
            raise NoRows(f"{blob.name} has no sheet with a header and rows below it.")
        if len(headers) > 1:
            raise DataError(
                f"{blob.name} has several sheets: {join_names(headers)}. Add --sheet NAME."
            )
        [(tab, header)] = headers.items()
        body = cells(tab, skip_rows=header.body)
    frame = pl.DataFrame({str(place): _simple(column) for place, column in enumerate(body)})
    numbers = range(header.body + 1, header.body + 1 + frame.height)
    if len(tabs) == 1 and frame["0"].has_nulls():
        merged = np.zeros(numbers.stop, bool)
        for span in files.merged_rows(blob.data):
            merged[span] = True
        continued = pl.Series(merged[numbers.start :])
        frame = frame.with_columns(frame["0"].forward_fill().zip_with(continued, frame["0"]))
    sheet = Sheet(blob.name, header, frame, numbers, options)
    if len(tabs) > 1:
        sheet.notes.append(f"Sheet {tab!r} of {blob.name} was read.")
    return sheet


@contextmanager
def _damage(name: str, kind: str, *errors: type[BaseException]) -> Iterator[None]:
    errors += (OSError, pl.exceptions.PolarsError, pl.exceptions.PanicException)
    try:
        yield
    except errors as error:
        reason = str(error).partition("\n")[0]
        raise DataError(f"{name} is damaged {kind} ({reason}). Export it again.") from error
