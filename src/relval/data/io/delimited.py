"""Text files: their encoding, their separator, and their cells."""

import codecs
import csv
import io
import itertools
import mmap
import re
from collections import Counter
from dataclasses import replace

import numpy as np
import polars as pl
lazy import chardet

from relval.data.io.column_names import LETTERED, WHOLE, Vocabulary
from relval.data.io.files import Blob, check_cells
from relval.data.io.header import SAMPLE, Header, find_header
from relval.data.io.numerals import Mark
from relval.data.io.sheet import NoRows, Sheet
from relval.errors import DataError, SettingsError
from relval.settings import FileOptions

_SEPARATORS = "\t;|,"  # a comma comes last, since it may be a decimal mark
_ENCODINGS = (
    "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "gb18030", "big5", "cp874",
    "cp932", "cp949", "cp1251", "cp1252",
)  # fmt: skip
_HEAD = 2**22
_PLAIN = re.compile(r"(?:-?\d+(?:\.\d+)?(?:[eE][+-]?\d+)?)?")
_SURELY_POINT = re.compile(r"-?(?:(?:0|\d{4,})\.\d+|\d+\.(?:\d\d?|\d{4,}))")


def read_delimited(blob: Blob, vocabulary: Vocabulary, options: FileOptions) -> Sheet:
    """Find the header, and parse the rows below it."""
    blob = _as_utf8(blob, options.encoding)
    blob, above = _section(blob, vocabulary.section)
    lines = _first_lines(blob)
    separator = _separator(lines)
    if separator == " ":
        spaced = re.sub(rb"(?m)^ +| +(?=\r?$)", b"", bytes(blob.data))
        blob, separator = Blob(blob.name, re.sub(rb" +", b"\t", spaced)), "\t"
        lines = _first_lines(blob)
    if re.search(f'" +[{separator}\\n]|[{separator}] +"', "".join(lines)):
        padded = f'(?m)(^|[{separator}]) *("[^"\\n]*") *(?=[{separator}]|\\r?$)'
        blob = Blob(blob.name, re.sub(padded.encode(), rb"\1\2", blob.data))
        lines = _first_lines(blob)
    try:
        reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)
        rows, ends = zip(*((_cells(row), reader.line_num) for row in reader), strict=True)
    except csv.Error as error:
        raise DataError(f"{blob.name} is not a table: {error}. Export it again.") from error
    header = find_header(rows, vocabulary) or _list_header(rows, vocabulary, blob.name)
    if blob.data[blob.data.rfind(b"\n", 0) + 1 :].count(b'"') % 2:
        raise DataError(f"{blob.name} ends inside a quote, so it was cut short. Export it again.")
    sample = rows[header.body :]
    skipped = ends[header.body - 1] if header.body else 0
    if len(header.names) > 1000:  # short lines under a vast header would be padded to its width
        check_cells(bytes(blob.data).count(b"\n"), len(header.names), blob.name)
    numeric = _plain_columns(header, sample) if options.decimal != "comma" else []
    frame, mark = _parse(blob, header, separator, skipped, numeric)
    numbers = range(above + skipped + 1, above + skipped + 1 + frame.height)
    sheet = Sheet(blob.name, header, frame, numbers, options, mark, separator)
    sheet.dropped["lines above the data, besides the header"] += max(
        sum(map(any, rows[: header.body])) - 1, 0
    )
    return sheet


def _as_utf8(blob: Blob, encoding: str | None) -> Blob:
    """Digits mislead the detector, so it sees only the lines that are not ASCII."""
    data = blob.data
    if encoding is None and (sample := _foreign_lines(data)):
        encoding = chardet.detect(sample, include_encodings=_ENCODINGS)["encoding"]
        if encoding is None:
            raise DataError(f"{blob.name} is not text, Parquet or Excel. Export it as one of them.")
    try:
        if encoding and codecs.lookup(encoding).name != "utf-8":
            blob = Blob(blob.name, bytes(data).decode(encoding).encode())
    except LookupError:
        raise SettingsError(f"--encoding {encoding} is unknown. Try utf-8 or gbk.") from None
    except UnicodeError as error:
        raise DataError(
            f"{blob.name} is not text in {encoding} ({error}). Name its --encoding, or save it "
            "as UTF-8."
        ) from error
    if re.search(rb"\r(?![\r\n])", blob.data[:65_536].rstrip(b"\r")):
        blob = replace(blob, data=re.sub(rb"\r\n?", b"\n", blob.data), path=None)
    return blob


def _section(blob: Blob, name: str | None) -> tuple[Blob, int]:
    """One section of a statement that labels each line, and how many lines stand above it."""
    if name is None or not re.match(rb'\W*[\w /-]+"?,"?Header"?,', blob.data[:200]):
        return blob, 0
    lines = bytes(blob.data).splitlines(keepends=True)
    wanted = re.compile(rb'\W*%b"?,' % name.encode())
    if not (places := [place for place, line in enumerate(lines) if wanted.match(line)]):
        raise DataError(f"{blob.name} is a statement with no section {name!r}. Export one with it.")
    kept = (line if wanted.match(line) else b"\n" for line in lines[places[0] : places[-1] + 1])
    return Blob(blob.name, b"".join(kept)), places[0]


def _foreign_lines(data: bytes | mmap.mmap) -> bytes:
    values = np.frombuffer(data, np.uint8)
    if b"\0" in data[:64]:  # wide characters, whose lines don't end on a byte of their own
        return data[:65_536]
    if not len(values) or values.max() < 128:
        return b""
    start = data.rfind(b"\n", 0, int(np.argmax(values > 127))) + 1
    lines = io.BytesIO(data[start : start + _HEAD]).readlines(200_000)
    return b"".join(line for line in lines if not line.isascii())


def _first_lines(blob: Blob) -> list[str]:
    stream = blob.data if isinstance(blob.data, mmap.mmap) else io.BytesIO(blob.data)
    stream.seek(0)
    lines = itertools.islice(iter(stream.readline, b""), SAMPLE)
    few = itertools.takewhile(lambda line: stream.tell() < 4 * _HEAD, lines)
    text = [line.decode("utf-8-sig", "replace").rstrip("\r\n") + "\n" for line in few]
    opening = "".join(text[:5]).lstrip().lower()
    if not "".join(text).strip():
        problem = "is empty" if len(blob.data) < _HEAD else "has no line ends"
        raise NoRows(f"{blob.name} {problem}. Export it again.")
    if opening.startswith(("<!doctype", "<html", "<?xml", "<table", "{", "[{", "%pdf")):
        raise DataError(f"{blob.name} is a web page, JSON or PDF, not a table. Export it as CSV.")
    return text


def _separator(lines: list[str]) -> str:
    """The one that splits most lines into the same number of cells; else runs of spaces."""
    bare = [re.sub(r'"[^"]*"', "q", line) for line in lines if line.strip()]

    def agreeing(separator: str) -> int:
        counts = Counter(line.count(separator) for line in bare if separator in line)
        return max(counts.values(), default=0)

    best = max(_SEPARATORS, key=agreeing)
    spaced = sum(bool(re.search(r"\S +[\d.]+\s*$", line)) for line in bare)
    return " " if spaced > 2 * sum(best in line for line in bare) else best


def _cells(row: list[str]) -> list[str]:
    """Some exports split the header by another separator than the rows."""
    cells = re.split(f"[{_SEPARATORS}]", row[0]) if len(row) == 1 else row
    return [cell.strip() for cell in cells]


def _list_header(rows: tuple[list[str], ...], vocabulary: Vocabulary, name: str) -> Header:
    if vocabulary.roles == ("asset",):
        return Header(["asset"], None, 0, vocabulary)
    raise DataError(
        f"{name} has no header in its first {len(rows)} lines. Add a line that names the columns, "
        f"with names such as {vocabulary.roles[0]}"
        + (", or describe them with --layout." if vocabulary.kind else ".")
    )


def _plain_columns(header: Header, sample: tuple[list[str], ...]) -> list[int]:
    """The columns that polars can parse as they stand, if the first rows show decimal points."""
    columns = list(itertools.zip_longest(*sample[:20], fillvalue=""))
    lettered = {place for role in LETTERED for place in header.places.get(role, ())}
    places = set(header.needed) & set(range(len(columns))) - header.text - lettered
    plain = [place for place in places if all(map(_PLAIN.fullmatch, columns[place]))]
    sure = any(_SURELY_POINT.fullmatch(cell) for place in plain for cell in columns[place])
    return [place for place in plain if place or any(columns[0])] if sure else []


def _parse(
    blob: Blob, header: Header, separator: str, skipped: int, numeric: list[int]
) -> tuple[pl.DataFrame, Mark | None]:
    """The cells, and their decimal mark if the `numeric` columns parse; if not, all are text.

    One column more than the header's shows the rows that are too long.
    """
    width = len(header.names)
    schema: dict[str, type[pl.DataType]] = {str(place): pl.String for place in range(width + 1)}
    whole = {place for role in WHOLE for place in header.places.get(role, ())}
    schema |= {str(place): pl.Int64 if place in whole else pl.Float64 for place in numeric}
    table = pl.scan_csv(
        blob.path or bytes(blob.data),
        has_header=False,
        separator=separator,
        skip_lines=skipped,
        schema=schema,
        truncate_ragged_lines=True,
        missing_columns="insert",
        extra_columns="ignore",
        raise_if_empty=False,
        glob=False,
    )
    kept = range(width) if not numeric else header.needed  # any column may settle the decimal mark
    try:
        return table.select(*map(str, kept), str(width)).collect(), "point" if numeric else None
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException) as error:
        if numeric:
            return _parse(blob, header, separator, skipped, [])
        raise DataError(_fault(blob, error)) from error


def _fault(blob: Blob, error: Exception) -> str:
    for number, line in enumerate(io.BytesIO(blob.data), 1):
        if line.count(b'"') % 2:
            return f"{blob.name}, row {number}: a quote is never closed. Close it, or remove it."
        if "\ufffd" in line.decode(errors="replace"):
            return f"{blob.name}, row {number}: the text is not UTF-8. Name its --encoding."
    return f"{blob.name} can't be read as a table: {str(error).splitlines()[0]}. Export it again."
