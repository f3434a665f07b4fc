"""From paths to bytes: folders, globs and archives, within the limits on size."""

import glob
import gzip
import io
import mmap
import re
import zipfile
import zlib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path, PurePath
from unicodedata import normalize

from relval.data.io.inputs import track_input
from relval.errors import DataError

MOST_BYTES = 8 * 2**30
MOST_CELLS = 1_000_000_000
MOST_FILES = 100_000
_MOST_EXPANSION, _ALWAYS_ALLOWED = 200, 2**27  # real tables compress 3 to 30 times

_SHEETS = "xl/worksheets/s"
_SUFFIX = re.compile(
    r"(\.(csv|tsv|txt|dat|parquet|pq|xlsx|xlsm|xlsb|xls|ods))(\.gz|\.zip)?$|\.(gz|zip)$", re.I
)
_NO_TABLE = re.compile(r"^(\.|~\$|__MACOSX|readme|licen[cs]e)", re.I)


@dataclass(frozen=True)
class Blob:
    """One table's bytes. With a `path` they are mapped, and a parser may open that itself."""

    name: str
    data: bytes | mmap.mmap
    path: Path | None = None


def stem(name: str) -> str:
    """A file's name without its folder and suffixes: the ticker, in a file that doesn't give it."""
    return _SUFFIX.sub("", PurePath(normalize("NFC", name)).name)


def expand(sources: Sequence[Path]) -> list[Path]:
    """The files that paths, folders and globs stand for."""
    files: list[Path] = []
    for source in map(Path.expanduser, sources):
        if _is_file(source):
            files.append(source)
            continue
        if source.is_dir():
            found = (path for path in source.rglob("*") if _is_table(path.relative_to(source)))
        else:
            found = (Path(path) for path in glob.iglob(str(source), recursive=True))  # noqa: PTH207
        before = len(files)
        for path in filter(Path.is_file, found):
            files.append(path)
            _check_count(len(files), source)
        if len(files) == before:
            what = "holds no CSV, Parquet or Excel file" if source.is_dir() else "doesn't exist"
            raise DataError(f"{source} {what}. Check the path.")
        files[before:] = sorted(files[before:])
    files = list(dict.fromkeys(files))
    check_bytes(sum(path.stat().st_size for path in files), str(sources[0]))
    return files


def blobs(path: Path, name: str) -> Iterator[Blob]:
    """The table in a file, or those in an archive. The first bytes say which, not the suffix."""
    track_input(path)
    with _unpacking(name), path.open("rb") as file:
        size = path.stat().st_size
        data = mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) if size else b""
        if data[:2] == b"\x1f\x8b":
            check_bytes(int.from_bytes(data[-4:], "little"), name, packed=size)
            yield Blob(name, _gunzipped(file, name, size))
        elif data[:4] == b"PK\x03\x04" and not is_workbook(data, name):
            archive = zipfile.ZipFile(file)
            members = [each for each in archive.infolist() if _is_table(PurePath(each.filename))]
            _check_count(len(members), path)
            if not members:
                raise DataError(f"{name} holds no CSV, Parquet or Excel file.")
            for member in members:
                yield Blob(f"{name}/{member.filename}", archive.read(member))
        else:
            yield Blob(name, data, path)


def is_workbook(data: bytes | mmap.mmap, name: str) -> bool:
    """Whether these bytes are a spreadsheet. Any zip is held to the limits here."""
    if data[:4] != b"PK\x03\x04":
        return data[:4] == b"\xd0\xcf\x11\xe0"
    with _unpacking(name):
        archive = zipfile.ZipFile(io.BytesIO(data))
        check_bytes(sum(each.file_size for each in archive.infolist()), name, packed=len(data))
        for sheet in (each for each in archive.namelist() if each.startswith(_SHEETS)):
            _check_extent(archive.open(sheet).read(4096), name)
        return bool({"[Content_Types].xml", "mimetype"} & set(archive.namelist()))


def merged_rows(workbook: bytes | mmap.mmap) -> list[slice]:
    """The rows of a one-sheet workbook whose first cell is merged with the one above.

    pandas writes the outer level of an index so.
    """
    if workbook[:2] != b"PK":
        return []
    archive = zipfile.ZipFile(io.BytesIO(workbook))
    sheets = (archive.read(name) for name in archive.namelist() if name.startswith(_SHEETS))
    spans = re.findall(rb'<mergeCell ref="A(\d+):A(\d+)"', b"".join(sheets))
    return [slice(int(top) + 1, int(last) + 1) for top, last in spans]


def check_bytes(size: int, name: str, *, packed: int | None = None) -> None:
    """Refuse more bytes than the limit, or an archive that swells as no table does."""
    most = MOST_BYTES
    if packed is not None:
        most = min(most, max(_ALWAYS_ALLOWED, packed * _MOST_EXPANSION))
    if size > most:
        verb = "is" if packed is None else "unpacks to"
        raise DataError(
            f"{name} {verb} more than {most / 2**20:,.0f} MB, the limit for it. "
            "Keep only the rows and columns that you need."
        )


def check_cells(rows: int, columns: int, name: str, most: int = MOST_CELLS) -> None:
    """Refuse a table that would not fit in memory."""
    if rows * columns > most:
        raise DataError(
            f"{name} makes a table of {rows:,} rows by {columns:,} columns, and the limit is "
            f"{most:,} cells. Keep only the rows and columns that you need."
        )


def _gunzipped(file: io.BufferedReader, name: str, packed: int) -> bytes:
    """The trailer's size can be wrong, so the bytes are counted as they come."""
    buffer = io.BytesIO()
    with gzip.open(file) as stream:
        while buffer.write(stream.read(2**24)):
            check_bytes(buffer.tell(), name, packed=packed)
    return buffer.getvalue()


def _check_extent(head: bytes, name: str) -> None:
    """One stray cell far down and right makes a small sheet a huge grid."""
    if corner := re.search(rb'<dimension ref="\w+:([A-Z]+)(\d+)"', head):
        columns = sum(26**place * (letter - 64) for place, letter in enumerate(corner[1][::-1]))
        check_cells(int(corner[2]), columns, name, MOST_CELLS // 10)


def _is_file(path: Path) -> bool:
    try:
        return path.is_file()
    except OSError as error:
        raise DataError(f"Can't open {path}: {error.strerror}. Check the path.") from error


def _is_table(path: PurePath) -> bool:
    return bool(_SUFFIX.search(path.name)) and not any(map(_NO_TABLE.match, path.parts))


def _check_count(count: int, source: Path) -> None:
    if count > MOST_FILES:
        raise DataError(f"{source} has more than {MOST_FILES:,} files, the limit. Use a glob.")


@contextmanager
def _unpacking(name: str) -> Iterator[None]:
    try:
        yield
    except DataError:
        raise
    except PermissionError as error:
        raise DataError(f"Can't open {name}: {error.strerror}. Check who may read it.") from error
    except (OSError, EOFError, RuntimeError, ValueError, zipfile.BadZipFile, zlib.error) as error:
        raise DataError(f"{name} can't be unpacked: {error}. Export it again.") from error
