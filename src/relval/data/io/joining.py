"""Many small files of one header as one long table, which is parsed far faster than each alone."""

import functools
import itertools
import re
from collections.abc import Iterable, Iterator, Sequence

from relval.data.io.column_names import Vocabulary
from relval.data.io.files import Blob, stem
from relval.data.io.header import Header, header_of
from relval.data.layouts.layout import identified

_MOST_FILES, _LARGEST = 200, 2**21  # each holds a descriptor, and a large one gains nothing
_DAY = re.compile(r"(?:19|20)\d\d-?\d\d-?\d\d(?: 00:00:00[+:\d-]*)?")
_NAME = re.compile(r"(?![\d.]+\.\d+$)[\w^][\w^=.#&-]*")  # nothing that a cell would read otherwise


def batches(blobs: Iterable[Blob], vocabulary: Vocabulary) -> Iterator[Sequence[Blob]]:
    """Group the neighbouring files that `joined` can take. Each other one stands alone."""
    for header, group in itertools.groupby(blobs, lambda blob: _plain_header(blob, vocabulary)):
        yield from itertools.batched(group, 1 if header is None else _MOST_FILES, strict=False)


def joined(batch: Sequence[Blob], vocabulary: Vocabulary) -> Blob:
    """Join files under their one header. Where they name no asset, each row gets its file's."""
    header = _plain_header(batch[0], vocabulary)
    assert header is not None
    is_named = bool(header.places.keys() & {"asset", "name"})
    parts = [b"" if is_named else b"asset (file name),", ",".join(header.names).encode()]
    for blob in batch:
        body = blob.data[blob.data.find(b"\n", 0) :].rstrip()
        parts.append(body if is_named else body.replace(b"\n", f"\n{stem(blob.name)},".encode()))
    return Blob(batch[0].name, b"".join(parts))


def _plain_header(blob: Blob, vocabulary: Vocabulary) -> Header | None:
    """The header of a file of daily bars that leaves nothing to infer from its own rows."""
    if vocabulary.kind != "prices" or vocabulary.layout or len(blob.data) > _LARGEST:
        return None
    lines = [
        line.rstrip("\r").split(",") for line in blob.data[:2048].decode("latin-1").split("\n")
    ]
    if len(lines) < 4 or blob.data.find(b'"', 0) >= 0 or not _NAME.fullmatch(stem(blob.name)):
        return None
    if (header := _header(tuple(lines[0]), vocabulary)) is None:
        return None
    [time] = header.places["date"]
    is_daily = all(len(row) == len(lines[0]) and _DAY.fullmatch(row[time]) for row in lines[1:3])
    return header if is_daily else None


@functools.lru_cache(maxsize=64)
def _header(names: tuple[str, ...], vocabulary: Vocabulary) -> Header | None:
    header = header_of(names, [], vocabulary)
    is_plain = (
        all(map(str.isascii, names))
        and len(header.places.get("date", ())) == 1
        and header.places.keys() & {"close", "adjusted"}
        and not (header.assets or header.is_tickers or "clock" in header.places)
    )
    return header if is_plain and not identified("prices", names) else None
