"""A result read back from its folder, with all that a fresh one has."""

import copy
import functools
import shutil
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import polars as pl

from relval.data import Provenance
from relval.engine.result import REPORT, Result
from relval.errors import StoreError
from relval.evaluation import Verdict
from relval.report import ReportContents, parse_report
from relval.store import listed_files

_FIELDS = ("study", "command", "headline", "models", "comparisons", "notes")
_NOT_DETAILS = {
    *_FIELDS,
    "format",
    "version",
    "verdict",
    "finding",
    "measure",
    "scored",
    "settings",
    "data",
}


class LoadedResult(Result):
    """A finished command's folder. Tables and figures are read when they are first asked for."""

    folder: Path
    _summary: dict[str, Any]

    def __init__(self, folder: Path, summary: dict[str, Any], settings: Any) -> None:
        vars(self).update(
            {name: summary.get(name, ()) for name in _FIELDS},
            folder=folder,
            _summary=summary,
            settings=settings,
            provenance=Provenance.from_record(summary["data"]),
            scored=tuple(summary["scored"]),
            verdict=Verdict(summary["verdict"], summary.get("finding", "none")),
            details={key: value for key, value in summary.items() if key not in _NOT_DETAILS},
            tables=_StoredTables(folder),
        )

    title = property(lambda self: self._contents.title)
    figures = property(lambda self: self._contents.figures)
    views = property(lambda self: self._contents.tables)
    highlights = property(lambda self: self._contents.highlights(self.models[self.headline]))

    @property
    def report(self) -> Path:
        """The path of the report."""
        return self.folder / REPORT

    def summary(self) -> dict[str, Any]:
        """Return the contents of ``summary.json``."""
        return copy.deepcopy(self._summary)

    def html(self) -> str:
        """Return the report, as it was written."""
        try:
            return self.report.read_text("utf-8")
        except (OSError, ValueError) as error:
            raise StoreError(f"{self.report} is missing or damaged. Repeat the run.") from error

    def write(self, folder: Path) -> None:
        """Copy the files that relval wrote into an empty folder. `save` does this safely."""
        for name in listed_files(self.folder):
            shutil.copyfile(self.folder / name, folder / name)

    @functools.cached_property
    def _contents(self) -> ReportContents:
        return parse_report(self.html())


class _StoredTables(Mapping[str, pl.DataFrame]):
    def __init__(self, folder: Path) -> None:
        self.folder = folder

    def __iter__(self) -> Iterator[str]:
        return (
            file.stem for file in map(Path, listed_files(self.folder)) if file.suffix == ".parquet"
        )

    def __len__(self) -> int:
        return len(list(iter(self)))

    def __contains__(self, name: object) -> bool:
        return any(name == each for each in self)

    def __getitem__(self, name: str) -> pl.DataFrame:
        if name not in self:
            raise KeyError(name)
        path = self.folder / f"{name}.parquet"
        try:
            return pl.read_parquet(path, glob=False)
        except (OSError, pl.exceptions.PolarsError) as error:
            raise StoreError(f"{path} is missing or damaged. Repeat the run.") from error
