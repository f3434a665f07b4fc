"""The settings of the auction's commands."""

from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Literal

from relval.settings import (
    Assets,
    Count,
    Days,
    FileOptions,
    Names,
    OutputSettings,
    PositiveShare,
    Range,
    Settings,
    SimulationSettings,
    Table,
    WalkForwardSettings,
    Whole,
    WorkerSettings,
)

WRITEUP_GROUPS = (
    "book", "pairs", "triplets", "pressure", "moments", "lags", "rolling", "clock", "stock",
)  # fmt: skip
EXTRA_GROUPS = ("linear", "risk", "flow", "phase", "cross", "quotes", "revealed")
MULTI_DAY_GROUPS = ("earlier", "usual", "alike")
HEADLINE_GROUPS = ("linear", "risk", "flow", "phase", "cross")


@dataclass(frozen=True, kw_only=True)
class InputSettings(FileOptions):
    """What features are made from, besides the rows."""

    weights: Path | Table | None = None
    """A file of stock_id and weight for the whole index."""
    features: Path | None = None
    """A Python file of your own features: each public function is a group."""


@dataclass(frozen=True, kw_only=True)
class BoostingSettings(Settings):
    """The features and the trees. `notebook` is fixed, and takes none of these."""

    groups: Names = HEADLINE_GROUPS
    """The built-in feature groups, as a,b or all. Your own are always added."""
    trees: Count = 500
    """The most trees. Early stopping usually takes fewer."""
    leaves: Annotated[int, Range(2, 4096)] = 63
    """The most leaves in a tree."""
    learning_rate: PositiveShare = 0.06
    """How much of each tree is kept."""
    leaf_rows: Count = 200
    """The fewest rows in a leaf."""
    most_rows: Annotated[int, Range(1000)] = 1_000_000
    """Beyond so many rows, learn from every second tick, or third, and so on."""


@dataclass(frozen=True, kw_only=True)
class ModelSettings(BoostingSettings):
    """All that the built-in models are fitted by."""

    more_groups: Names = ("quotes", "usual")
    """Further groups, for mirrored and network alone."""
    steps: Annotated[int, Range(1, 20_000)] = 1200
    """The network's steps of gradient descent. It takes fewer where rows are few."""
    neutral: Literal["auto", "never"] = "auto"
    """Take the index's forecast off each stock's, at ticks where the whole index is present."""
    weight_method: Literal["null", "regression"] = "null"
    """How each fold finds the index weights when --weights isn't given."""


@dataclass(frozen=True, kw_only=True)
class RunSettings(ModelSettings, InputSettings, WalkForwardSettings):
    """A study of forecasts, on one split or walking forward."""

    models: Names = ("ensemble", "lightgbm", "notebook", "imbalance")
    """Of ensemble, lightgbm, mirrored, network, notebook and imbalance; or all, or FILE.py:NAME."""
    refit_every: Count | None = None
    """Fit again at each multiple of so many days. By default there is one fit."""

    tunable = frozenset(ModelSettings.names())


@dataclass(frozen=True, kw_only=True)
class ReplicateSettings(FileOptions, WorkerSettings, OutputSettings):
    """The write-up's own path."""

    split_day: Whole | None = None
    """The last day trained on: 435 by default, or nine tenths through rows that end by then."""
    seed: Whole = 0
    """The seed of everything random."""


@dataclass(frozen=True, kw_only=True)
class FeatureSettings(InputSettings, WorkerSettings):
    """A table of features."""

    groups: Names = ("all",)
    """The built-in groups, as a,b, or all, or writeup. Your own are always added."""


@dataclass(frozen=True, kw_only=True)
class WeightSettings(FileOptions):
    """An estimate of the index weights."""

    method: Literal["null", "regression"] = "null"
    """The targets' null vector, or the write-up's regression, which needs more days."""


@dataclass(frozen=True, kw_only=True)
class AblateSettings(BoostingSettings, InputSettings, WorkerSettings, OutputSettings):
    """What each feature group adds."""

    most_rows: Annotated[int, Range(1000)] = 400_000
    """Beyond so many rows, learn from every second tick, or third, and so on."""
    test: Names = ()
    """The groups to test, as a,b. By default, every group: built-in or yours, in use or not."""
    sample: Annotated[int, Range(10)] | None = None
    """Use only so many days, evenly spread."""
    end: Whole | None = None
    """The last day used. By default the last tenth is left alone, for `run` to score."""
    seed: Whole = 0
    """The seed of everything random."""


@dataclass(frozen=True, kw_only=True)
class LiveSettings(Settings):
    """A saved model, fed tick by tick."""

    model: str | None = None
    """Which of the run's models to use; its headline by default."""
    refit_every: Count | None = None
    """Learn from the revealed targets at each multiple of so many days."""
    history: tuple[Path, ...] | Table = ()
    """The files that the run learned from. With them a refit starts afresh; else it adds trees."""
    jobs: Count | None = None
    """How many cores a refit uses; all by default."""


@dataclass(frozen=True, kw_only=True)
class ReplaySettings(LiveSettings, FileOptions):
    """A file, fed to a saved model tick by tick."""

    revealed: Path | Table | None = None
    """The file of each previous day's targets, such as revealed_targets.csv."""
    features: Path | None = None
    """The Python file of your own features, if the run had one."""
    models: Names = ()
    """Your own model as FILE.py:NAME, if the run had one."""


@dataclass(frozen=True, kw_only=True)
class AuctionSimulation(SimulationSettings):
    """Simulated closing auctions."""

    days: Days = 200
    """How many days."""
    assets: Assets = 50
    """How many stocks. Together they are the whole index."""
    signal: Literal["book", "order", "peers"] = "book"
    """Where the edge lies: in a stock's own row, in the order of its ticks, or in another stock."""
    truth: bool = False
    """Add the columns best_forecast and weight. Models are never shown them."""
