"""What was read, and what was left out on the way."""

import warnings
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np
import polars as pl
import xxhash

from relval.errors import DataWarning


@dataclass(frozen=True, kw_only=True)
class Provenance:
    """The account of one input, for the summary and the report.

    Attributes
    ----------
    name : the file's name, or "the table" for a frame.
    path : where it was, for ``relval audit``. The report leaves it out.
    fingerprint : a hash of the values, the same however they were saved.
    first, last : the range of times.
    facts : layout, sizes and columns, as `inspect` shows them.
    dropped : how many rows or values were left out, by reason.
    notes : what was assumed or changed, in sentences.
    side_files : the ``name``, ``path`` and ``fingerprint`` of each side file, by its setting.
    """

    name: str
    path: str | None = None
    fingerprint: str
    first: str | int
    last: str | int
    facts: Mapping[str, Any] = field(default_factory=dict)
    dropped: Mapping[str, int] = field(default_factory=dict)
    notes: tuple[str, ...] = ()
    side_files: Mapping[str, Mapping[str, str | None]] = field(default_factory=dict)

    def adding(self, dropped: Mapping[str, int] | None = None, notes: Iterable[str] = ()) -> Self:
        """Return this account with more that was dropped or noted. Zero counts are skipped."""
        counts = {reason: int(count) for reason, count in (dropped or {}).items() if count}
        return replace(self, dropped={**self.dropped, **counts}, notes=(*self.notes, *notes))

    def with_side_file(self, setting: str, side: Provenance) -> Self:
        """Return this account with that of a side file."""
        known = {"name": side.name, "path": side.path, "fingerprint": side.fingerprint}
        notes = [f"In the {setting} file: {remark}" for remark in side.remarks()]
        return replace(self.adding(notes=notes), side_files={**self.side_files, setting: known})

    def record(self) -> dict[str, Any]:
        """The account as JSON values."""
        return {
            "name": self.name,
            "path": self.path,
            "fingerprint": self.fingerprint,
            "range": [self.first, self.last],
            **self.facts,
            "dropped": dict(self.dropped),
            "notes": list(self.notes),
            "side_files": dict(self.side_files),
        }

    @classmethod
    def from_record(cls, record: Mapping[str, Any]) -> Self:
        """Rebuild an account from its `record`."""
        facts = dict(record)
        first, last = facts.pop("range", ("", ""))
        own = {
            name: facts.pop(name)
            for name in ("fingerprint", "path", "dropped", "side_files")
            if name in facts
        }
        name, notes = facts.pop("name", ""), tuple(facts.pop("notes", ()))
        return cls(name=name, first=first, last=last, notes=notes, facts=facts, **own)

    def remarks(self) -> list[str]:
        """What was dropped and noted, in sentences."""
        counts = [f"Left out: {reason} ({count:,})." for reason, count in self.dropped.items()]
        return [*counts, *self.notes]

    def warn(self) -> None:
        """Raise each remark as a `DataWarning`, for functions that return only a table."""
        for remark in self.remarks():
            warnings.warn(remark, DataWarning, stacklevel=3)


def fingerprint(*parts: np.ndarray | pl.Series | str) -> str:
    """Hash values, so that equal data can be recognised in another run."""
    digest = xxhash.xxh3_64()
    for part in parts:
        if isinstance(part, pl.Series) and part.dtype == pl.String:
            part = part.fill_null("").str.join("\0").item()
        if isinstance(part, str):
            digest.update(part.encode())
            continue
        for chunk in part.get_chunks() if isinstance(part, pl.Series) else [part]:
            digest.update(np.ravel(np.asarray(chunk)).view(np.uint8).data)
    return digest.hexdigest()
