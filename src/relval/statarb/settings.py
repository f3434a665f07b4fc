"""The settings of the stat-arb commands, and the names of the models."""

from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, ClassVar, Literal, get_args

from relval.errors import SettingsError
from relval.settings import (
    AUTO,
    BARS,
    PERCENT,
    Count,
    Duration,
    ExecutionSettings,
    FileOptions,
    Names,
    NonNegative,
    OutputSettings,
    Positive,
    PositiveShare,
    Range,
    Refit,
    Settings,
    Table,
    Time,
    WalkForwardSettings,
    Whole,
    WorkerSettings,
)

TwinName = Literal["ridge", "pca", "autoencoder", "stacked"]
PAPER_RULES = ("level", "trend", "catchup")
RULES = ("learned", "ou", *PAPER_RULES)
MODELS = tuple(f"{twin}/{rule}" for twin in get_args(TwinName) for rule in RULES)
HEADLINE, BASELINE = "ridge/learned", "pca/ou"
MOST_NETWORKS = 50
"""How many stocks get a stacked twin in a run, when ``--targets`` doesn't say."""
_MOST_HORIZONS = 12

OWN_SETTINGS = {
    "ridge": {"penalty"},
    "pca": {"factors"},
    "autoencoder": {"penalty", "seed"},
    "stacked": {"penalty", "epochs", "seed"},
    "learned": {"risk", "horizon_days", "patience", "memory", "sector_neutral"},
    "ou": {"entry", "exit_long", "exit_short"},
}
"""The settings that only some twins or rules read."""


@dataclass(frozen=True, kw_only=True)
class TwinSettings(Settings):
    """How twins are fitted."""

    targets: Names = ()
    """The stocks to trade: names as a,b, or how many. All stocks still build the twins."""
    penalty: Positive = 5.0
    """The ridge twin's penalty, as a multiple of noise variance times stocks over days."""
    factors: Count = 10
    """How many factors the pca twin has."""
    epochs: Count = 10
    """Passes over the data to pre-train each layer of stacked. Fine-tuning takes twice as many."""


@dataclass(frozen=True, kw_only=True)
class RunSettings(TwinSettings, ExecutionSettings, WalkForwardSettings):
    """A walk-forward run."""

    models: Names = (HEADLINE, BASELINE, *(f"autoencoder/{rule}" for rule in PAPER_RULES))
    """As TWIN/RULE,TWIN/RULE or all. FILE.py:NAME is one of your own. With signals, which the
    paper's rules can't use, the default is the first two."""
    window: Annotated[int, Range(160), BARS, AUTO] = AUTO
    """The bars that each twin is fitted on, and so those needed before scoring; or a duration. auto
    is two years, or 2,000 intraday bars."""
    expanding: bool = False
    """Fit twins on all earlier bars, and not only on the window."""
    refit: Refit = AUTO
    """How often everything is fitted again: day, week, month, quarter, half-year, year, never, bars
    or a duration. auto is half a year for daily bars."""
    capital: Positive = 10_000_000.0
    """The starting capital. Positions are sized on equity, so they compound."""
    market: Literal["cn"] | None = None
    """cn: long-only, each stock's price limit, lots of 100, and stamp duty by date."""
    long_only: bool = False
    """Hold no shorts, and be judged against the same stocks, equally weighted."""
    max_weight: PositiveShare | None = None
    """The cap on one stock, as a share of equity. By default 2%, or five equal shares if more."""
    leverage: Positive = 4.0
    """The cap on longs plus shorts, as a multiple of equity. Long-only never exceeds 1."""
    min_traded: NonNegative = 0.0
    """The least median value traded in a day, where the file has volume."""
    shortable: Path | Table | None = None
    """A file of the assets that can be borrowed. No others are shorted."""
    sectors: Path | Table | None = None
    """A file of assets and sectors. learned then counts each sector's net exposure as a risk."""
    benchmark: Path | Table | None = None
    """A file of an index's closes, to show beside the results."""
    risk: PositiveShare = 0.05
    """learned: the annual volatility to aim for; if long-only, the tracking error."""
    sector_neutral: bool = False
    """learned: hold no net exposure to any of the --sectors; if long-only, none beyond equal
    weights'."""
    signals: Path | Table | None = None
    """A file of date, asset and a column for each signal of yours. They join learned's features."""
    features: Path | None = None
    """FILE.py:NAME, a function from the table of bars to more signals. It is tested for leaks."""
    signal_life: Duration = "15mo"
    """For how long a signal's value holds, if no newer one comes."""
    horizon_days: Annotated[float, Range(0.5, 80)] | None = None
    """learned: the half-life, in bars from the fill, of the returns that it forecasts. By default
    each stock has its own, which grows with its costs."""
    patience: Annotated[float, Range(0), PERCENT] | None = None
    """learned: the share of a trade's cost that one bar's forecast gain must cover. By default, the
    share that suits that half-life."""
    memory: Annotated[int, Range(160), BARS] = 2520
    """learned: the most bars that its forecaster learns from, or a duration."""
    entry: Positive = 1.25
    """ou: the s-score at which to open."""
    exit_long: float = 0.5
    """ou: close a long once its s-score is above minus this."""
    exit_short: float = 0.75
    """ou: close a short once its s-score is below this."""

    dated_files = ExecutionSettings.dated_files | {"signals"}
    usual_refit = "half-year"
    fewest_bars = 160
    tunable = frozenset({"window"}.union(*OWN_SETTINGS.values()) - {"seed"})

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.market == "cn":
            object.__setattr__(self, "long_only", True)
            for name, value in {"price_limit": 0.1, "lot": 100}.items():
                if getattr(self, name) is None:
                    object.__setattr__(self, name, value)
        has_signals = self.signals is not None or self.features is not None
        if has_signals and self.models == RunSettings.models:
            object.__setattr__(self, "models", (HEADLINE, BASELINE))
        if self.features is not None and ".py:" not in self.features.name:
            raise SettingsError(f"--features takes FILE.py:NAME, not {str(self.features)!r}.")
        if self.entry <= max(self.exit_long, self.exit_short):
            raise SettingsError("--entry must be above both --exit-long and --exit-short.")


@dataclass(frozen=True, kw_only=True)
class SignalSettings(RunSettings):
    """A study of a user's signals."""

    models: Names = (HEADLINE,)
    """The one learned rule to backtest, as TWIN/learned."""
    horizons: tuple[Count, ...] = (1, 5, 10, 20)
    """The bars over which a signal's information is measured, as 1,5,10."""
    quantiles: Annotated[int, Range(2, 100)] = 5
    """Into how many groups the assets are sorted."""

    descriptive: ClassVar[frozenset[str]] = frozenset({"horizons", "quantiles"})
    """The settings that change no backtest."""

    def __post_init__(self) -> None:
        super().__post_init__()
        if not 0 < len(self.horizons) <= _MOST_HORIZONS:
            raise SettingsError(f"--horizons takes from 1 to {_MOST_HORIZONS} counts of bars.")
        object.__setattr__(self, "horizons", tuple(sorted(set(self.horizons))))


@dataclass(frozen=True, kw_only=True)
class ReplicateSettings(TwinSettings, FileOptions, WorkerSettings, OutputSettings):
    """The paper's protocol, beside the leak-free one."""

    targets: Names = ("12",)
    """The stocks to trade: names as a,b, or how many. The paper took 200."""
    twin: TwinName | None = None
    """By default the paper's stacked, at four networks a target; above 12 targets, autoencoder."""
    start: Time | None = None
    """The first test date. By default the paper's if its stocks are here, else the last sixth."""
    end: Time | None = None
    """The last test date."""
    benchmark: Path | Table | None = None
    """A file of the index's closes. By default the index is all the stocks, equally weighted."""
    seed: Whole = 0
    """The seed of everything random."""
