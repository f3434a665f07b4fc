"""The flags that commands share."""

import time
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Annotated, TypeVar

from cyclopts import Parameter

from relval.settings import Run

T = TypeVar("T")
R = TypeVar("R", bound=Run)

Flat = Annotated[T, Parameter(name="*")]
"""A dataclass whose fields are flags."""

Prices = Annotated[
    Path, Parameter(help="Daily closes: a file, or a folder of one for each ticker.")
]
Json = Annotated[bool, Parameter(help="Print JSON instead of a table.")]


@dataclass(frozen=True, kw_only=True)
class TableOutput:
    """Where a command's table goes."""

    out: Path | None = None
    """Write the whole table to this .csv or .parquet file."""
    overwrite: bool = False
    """Replace that file if it exists."""
    json: bool = False
    """Print JSON instead of a table."""


def with_folder(settings: R, study: str) -> R:
    """Give a run that has no ``--out`` a new folder under ``runs``, so that it isn't lost."""
    if settings.out is not None:
        return settings
    return replace(settings, out=Path("runs") / f"{study}-{time.strftime('%Y%m%d-%H%M%S')}")
