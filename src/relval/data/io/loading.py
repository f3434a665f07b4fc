"""Any source as sheets: files of any format, and pandas or polars frames."""

import os
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import polars as pl

from relval import progress
from relval.data.io import files, joining
from relval.data.io.column_names import Vocabulary
from relval.data.io.delimited import read_delimited
from relval.data.io.sheet import NoRows, Sheet
from relval.data.io.typed import from_frame, from_parquet, from_workbook
from relval.data.layouts.layout import chosen_layout
from relval.data.provenance import Provenance
from relval.errors import DataError, SettingsError, join_names
from relval.settings import FileOptions

Source = Any
"""A path to a file or a folder, a glob, a list of those, or a pandas or polars frame."""

FRAME = "the table"
_FEWEST_JOINED = 10
_cutoff: ContextVar[Any] = ContextVar("cutoff", default=None)


@contextmanager
def reading_until(last: Any) -> Iterator[None]:
    """Within the block, read every dated table as if it ended at the time `last`.

    Rows are cut as soon as they have times, before anything is inferred from their values. So an
    audit can show that the reader sees no future.
    """
    token = _cutoff.set(last)
    try:
        yield
    finally:
        _cutoff.reset(token)


def cutoff() -> Any:
    """Return the last time that may be read, or None."""
    return _cutoff.get()


def until_cutoff(rows: pl.DataFrame, time: str) -> pl.DataFrame:
    """Drop the rows after the `cutoff`."""
    return rows if cutoff() is None else rows.filter(pl.col(time) <= cutoff().item())


@dataclass(frozen=True)
class Loaded[T]:
    """What was built from each sheet of a source, and the account so far."""

    parts: list[T]
    name: str
    path: str | None
    columns: Mapping[str, str]
    dropped: Counter[str]
    notes: list[str]
    layouts: list[str]
    file_count: int

    def provenance(self, fingerprint: str, first: Any, last: Any, **facts: Any) -> Provenance:
        """The finished account. A known layout's name takes the place of the table's shape."""
        if self.layouts:
            facts["layout"] = join_names(self.layouts)
        return Provenance(
            name=self.name,
            path=self.path,
            fingerprint=fingerprint,
            first=first,
            last=last,
            facts={"files": self.file_count, "columns": dict(self.columns), **facts},
            dropped=dict(+self.dropped),
            notes=tuple(dict.fromkeys(self.notes)),
        )


def load[T](
    source: Source, vocabulary: Vocabulary, options: FileOptions, build: Callable[[Sheet], T]
) -> Loaded[T]:
    """Build something from each sheet. Among several files, the empty ones are counted."""
    given = list(source) if isinstance(source, list | tuple) else [source]
    if not given:
        raise DataError("No file was given.")
    named = [Path(each) for each in given if isinstance(each, str | os.PathLike)]
    paths = files.expand(named) if named else []
    first = named[0].expanduser().resolve() if named else None
    name = first.name if first else FRAME
    if len(given) > 1:
        name += f" and {len(given) - 1} more"
    path = str(first) if first and len(given) == 1 else None
    frames = [each for each in given if not isinstance(each, str | os.PathLike)]
    vocabulary = _with_layout(vocabulary, options.layout)
    parts, columns, notes, layouts = [], {}, [], {}
    dropped: Counter[str] = Counter()
    empty: list[NoRows] = []

    def take(item: Any) -> None:
        try:
            sheet = _sheet(item, vocabulary, options)
            parts.append(build(sheet))
        except NoRows as error:
            empty.append(error)
            return
        dropped.update(sheet.dropped)
        notes.extend(sheet.notes)
        if layout := sheet.header.vocabulary.layout:
            layouts[layout.name] = layout
        used = sheet.header.places.keys() & set(vocabulary.roles) - sheet.derived
        columns.update({role: sheet.header.names[sheet.header.places[role][0]] for role in used})

    def take_together(batch: Sequence[files.Blob]) -> bool:
        try:
            take(joining.joined(batch, vocabulary))
        except DataError:  # read alone, the file at fault gives its own name and row
            return False
        return True

    for frame in frames:
        take(frame)
    count = len(frames)
    shown = progress.track(paths, "Reading files", len(paths)) if len(paths) > 20 else paths
    blobs = (blob for file in shown for blob in files.blobs(file, file.name))
    for batch in joining.batches(blobs, vocabulary):
        count += len(batch)
        if len(batch) < _FEWEST_JOINED or not take_together(batch):
            for blob in batch:
                take(blob)
    if not parts:
        raise empty[0]
    dropped["empty files"] += len(empty)
    roles = dict(sorted(columns.items()))
    return Loaded(parts, name, path, roles, dropped, notes, [*layouts], count - len(empty))


def _with_layout(vocabulary: Vocabulary, choice: Any) -> Vocabulary:
    if choice is None:
        return vocabulary
    if choice == "none":
        return replace(vocabulary, kind=None)
    if vocabulary.kind is None:
        raise SettingsError("--layout serves files of prices and of option quotes. Leave it out.")
    return replace(vocabulary, layout=chosen_layout(choice, vocabulary.kind, vocabulary.roles))


def _sheet(item: Any, vocabulary: Vocabulary, options: FileOptions) -> Sheet:
    if not isinstance(item, files.Blob):
        return from_frame(item, FRAME, vocabulary, options)
    if item.data[:4] == b"PAR1":
        return from_parquet(item, vocabulary, options)
    if files.is_workbook(item.data, item.name):
        return from_workbook(item, vocabulary, options)
    return read_delimited(item, vocabulary, options)
