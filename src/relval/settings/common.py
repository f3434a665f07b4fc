"""The settings that several studies share."""

import json
import tomllib
import zoneinfo
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any, ClassVar, Literal

from relval.errors import SettingsError, suggest
from relval.settings.base import (
    Assignments,
    Count,
    Names,
    NonNegative,
    Positive,
    Range,
    Settings,
    Table,
    Time,
    Whole,
)

Period = Literal["day", "week", "month", "quarter", "half-year", "year", "never"]
Days = Annotated[int, Range(1, 2_000_000)]
Assets = Annotated[int, Range(2, 10_000)]
FeeBps = Annotated[float, Range(0, 10_000)]


def read_toml(path: Path, option: str) -> dict[str, Any]:
    """Read the TOML file that an option names."""
    try:
        return tomllib.loads(path.read_text("utf-8-sig"))
    except OSError as error:
        raise SettingsError(f"Can't read {option} {path}: {error.strerror}.") from error
    except ValueError as error:
        raise SettingsError(f"{path} is not TOML in UTF-8: {error}.") from error


def _layout_text(layout: Any) -> Any:
    """A layout in a dict or a file becomes JSON, so that a run records all of it."""
    if isinstance(layout, str | Path) and str(layout).endswith(".toml"):
        entry = read_toml(Path(layout), "--layout")
        layout = {"name": Path(layout).stem} | entry.get("layout", entry)
    if isinstance(layout, Mapping):
        return json.dumps(dict(layout), ensure_ascii=False, default=str)
    return layout


@dataclass(frozen=True, kw_only=True)
class FileOptions(Settings):
    """What a file may be unable to say about itself."""

    layout: str | Path | Table | None = None
    """A vendor's layout, such as crsp; a TOML file of your own; or none. Recognised by default."""
    column: Assignments = ()
    """Which column holds what, as in price=Last. Repeat for several."""
    encoding: str | None = None
    """The text encoding, such as gbk. Detected by default."""
    date_order: Literal["dmy", "mdy", "ymd"] | None = None
    """The order in dates such as 01/02/2024, where the file can't settle it."""
    decimal: Literal["point", "comma"] | None = None
    """The decimal mark in numbers such as 1,234, where the file can't settle it."""
    sheet: str | None = None
    """The sheet of a workbook that has several."""
    timezone: str | None = None
    """The market's zone, such as Asia/Tokyo, in which times that have a zone get their dates."""
    file_option: Assignments = ()
    """One of those options, or a column, for a side file: holdings.decimal=comma, rate.rate=3M."""

    dated_files: ClassVar[frozenset[str]] = frozenset()
    """The settings that may name a side file which moves with time, and is read again each day."""
    other_side_files: ClassVar[frozenset[str]] = frozenset()
    """The side files that are a command's arguments, and no settings."""
    earlier_values: ClassVar[Mapping[str, Any]] = {}
    """What a saved run had for each setting that it doesn't record, if not today's default."""

    def __post_init__(self) -> None:
        self._assign("layout", _layout_text(self.layout))
        super().__post_init__()
        if not isinstance(self.layout, str | None):
            raise SettingsError(f"--layout must be a name, a file or a dict, not {self.layout!r}.")
        if self.timezone is not None and self.timezone not in zoneinfo.available_timezones():
            raise SettingsError(
                f"--timezone: there is no zone {self.timezone!r}. "
                f"{suggest(self.timezone, sorted(zoneinfo.available_timezones()))}"
            )
        for assignment in self.file_option:
            file, _, option = assignment.partition("=")[0].partition(".")
            if file not in self.names() - FileOptions.names() | self.other_side_files or not option:
                raise SettingsError(
                    "--file-option takes the side file's flag, a dot and an option, as in "
                    f"holdings.decimal=comma, not {assignment!r}."
                )

    @classmethod
    def reading_names(cls) -> set[str]:
        """Return the settings that say how the data is read."""
        return FileOptions.names()

    def outdated(self) -> set[str]:
        """Return the reading settings that hold for this file alone, and not for a newer one."""
        return set()

    def of_side_file(self, name: str) -> FileOptions:
        """Return the options that ``--file-option`` gives one side file."""
        options: dict[str, Any] = {"column": []}
        for key, _, value in (each.partition("=") for each in self.file_option):
            file, _, option = key.replace("-", "_").partition(".")
            if file == name and option in FileOptions.names() - {"column", "file_option"}:
                options[option] = value
            elif file == name:
                options["column"].append(value if option == "column" else f"{option}={value}")
        return FileOptions(**options)


@dataclass(frozen=True, kw_only=True)
class QuoteOptions(FileOptions):
    """What a file of option quotes may lack."""

    spot: str | Table | None = None
    """The underlying's price: a number, or a file of dates and closes."""
    rate: str | Table | None = None
    """The annual rate: a number such as 0.03 or 3%, or a file of dates and rates."""
    rate_unit: Literal["percent", "decimal"] | None = None
    """How rates and yields are written, where the file can't settle it."""
    date: Time | None = None
    """The quotes' date, for a snapshot that doesn't give it."""
    expiry: Time | None = None
    """The quotes' expiry, for a chain that doesn't give it."""
    expiry_time: str | None = None
    """The time of day at which options expire, where quotes have times: 16:00 by default."""
    underlying: str | None = None
    """Which underlying to keep, where the file has several."""

    @classmethod
    def reading_names(cls) -> set[str]:
        """Return the settings that say how the data is read."""
        return QuoteOptions.names()

    def outdated(self) -> set[str]:
        """Return the date, and the spot unless it is a file."""
        return (
            {"date"}
            if isinstance(self.spot, str) and Path(self.spot).is_file()
            else {"date", "spot"}
        )


@dataclass(frozen=True, kw_only=True)
class OutputSettings(Settings):
    """Where a result is saved."""

    out: Path | None = None
    """The folder for the report and the tables."""
    overwrite: bool = False
    """Replace an earlier run in that folder."""


@dataclass(frozen=True, kw_only=True)
class WorkerSettings(Settings):
    """Who does the work. Results don't depend on it."""

    jobs: Count | None = None
    """How many cores to use; all by default."""
    cluster: str | None = None
    """The address of a Dask scheduler to run on, such as tcp://127.0.0.1:8786."""


@dataclass(frozen=True, kw_only=True)
class WalkForwardSettings(FileOptions, WorkerSettings, OutputSettings):
    """What every walk-forward run takes."""

    resume: bool = False
    """Finish an interrupted run in the same folder."""
    start: Time | None = None
    """The first date (or row or day number) scored; earlier rows are history."""
    end: Time | None = None
    """The last date scored; later rows are not used."""
    models: Names = ()
    """The models, as a,b or all. FILE.py:NAME is your own, a+b an ensemble, x=a a name."""
    seed: Whole = 0
    """The seed of everything random."""
    tune: Assignments = ()
    """Choose a setting inside each fold, as in entry=1.5,2,2.5. Repeat for several."""
    trials: Annotated[int, Range(1, 10**9)] | None = None
    """Count at least so many trials on this market, for what you have tried elsewhere."""

    tunable: ClassVar[frozenset[str]] = frozenset()
    """The settings that are a model's own, and so can be tuned."""


@dataclass(frozen=True, kw_only=True)
class SimulationSettings(Settings):
    """What every simulator takes."""

    seed: Whole = 0
    """The seed of everything random."""
    no_edge: bool = False
    """Plant nothing, so that no model should beat its baseline."""


@dataclass(frozen=True, kw_only=True)
class PredictSettings(WorkerSettings, QuoteOptions):
    """What a saved run needs to give tomorrow's output."""

    model: str | None = None
    """Which of the run's models to use; its headline by default."""
    refit: Path | None = None
    """Refit as scheduled, and save the models as they then stand in this new folder."""
    holdings: Path | Table | None = None
    """A file of the assets and shares that you hold now. Nothing by default."""
    universe: Path | Table | None = None
    """A file of the members, in place of the run's."""
    spread_bps: Path | Table | None = None
    """A file of spreads by asset, in place of the run's."""
    borrow_rate: Path | Table | None = None
    """A file of borrow rates by asset, in place of the run's."""
    signals: Path | Table | None = None
    """A file of your signals up to the newest date, in place of the run's."""
    min_order: NonNegative = 0.0
    """Leave out the orders that are worth less than this."""
    account: str | None = None
    """Which account of the holdings to use. By default they all add up."""
    accept: Names = ()
    """Dates whose data is right although it looks doubtful, as 2024-03-11,2024-03-12."""
    capital: Positive | None = None
    """The capital to size for; the run's by default."""
    lot: Positive | None = None
    """Round holdings to a multiple of this many shares; the run's lot, or 1, by default."""


@dataclass(frozen=True, kw_only=True)
class CombineSettings(OutputSettings):
    """A blend of finished runs."""

    weights: Literal["sharpe", "risk"] = "sharpe"
    """sharpe: by past Sharpe ratios, shrunk toward their mean. risk: as if they were all alike."""
    trials: Annotated[int, Range(1, 10**9)] | None = None
    """Count at least so many trials, for what you have tried elsewhere."""
    seed: Whole = 0
    """The seed of the intervals."""
