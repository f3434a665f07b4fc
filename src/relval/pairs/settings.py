"""The settings of the pairs study."""

from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Literal

from relval.errors import SettingsError
from relval.settings import (
    AUTO,
    BARS,
    PERCENT,
    Bars,
    CalendarSettings,
    Count,
    ExecutionSettings,
    FileOptions,
    Names,
    NonNegative,
    OutputSettings,
    Positive,
    Range,
    Refit,
    Settings,
    Share,
    Table,
    Time,
    WalkForwardSettings,
    Whole,
    WorkerSettings,
)

Legs = Annotated[int, Range(2, 5)]
Lags = Annotated[int, Range(0, 200)]
Sets = Annotated[int, Range(1, 10_000_000)]


@dataclass(frozen=True, kw_only=True)
class SearchSettings(WorkerSettings, FileOptions):
    """The rows and assets that are searched for cointegration."""

    start: Time | None = None
    """The first date (or row number) used."""
    end: Time | None = None
    """The last date used."""
    sectors: Path | Table | None = None
    """A file of assets and sectors. Only assets of one sector are tested together."""
    universe: Path | Table | None = None
    """A file of the members: asset, start and end. Only those of the last date are tested."""


@dataclass(frozen=True, kw_only=True)
class ScanSettings(SearchSettings):
    """A scan of every pair."""

    lags: Lags | None = None
    """A fixed number of lags in the test. By default AIC chooses for each pair."""


@dataclass(frozen=True, kw_only=True)
class BasketSettings(SearchSettings):
    """A scan of sets of assets."""

    size: Legs = 3
    """How many assets a basket has."""
    lags: Lags = 1
    """How many lagged changes the test allows for."""
    max_sets: Sets = 2_000_000
    """The most sets tested. Past it, each asset is tried only with those most correlated."""
    seed: Whole = 0
    """The seed of the random signs that count chance discoveries."""


@dataclass(frozen=True, kw_only=True)
class GroupingSettings(Settings):
    """Which stocks may be paired."""

    group: Literal["tree", "residual-tree", "none"] = "tree"
    """Pair within branches of the tree of returns, of the tree of PCA residuals, or anywhere."""
    linkage: Literal["average", "complete", "single", "ward"] = "average"
    """How the tree measures the distance between branches."""
    cut: Positive | None = None
    """The distance at which the tree is cut: 1.1 by default, or 1.35 on residuals."""
    factors: Count = 1
    """How many principal components the residual tree takes out."""


@dataclass(frozen=True, kw_only=True)
class SelectionSettings(GroupingSettings):
    """Which pairs are traded."""

    legs: Legs = 2
    """How many assets are traded together. Baskets of 3 or more are found by Johansen's test."""
    max_sets: Sets = 50_000
    """The most baskets that a fold tests. Past it, each asset is tried with the most correlated."""
    select: Literal["cointegration", "distance", "correlation"] = "cointegration"
    """Rank by the Engle-Granger test, by distance between rebased prices, or by correlation."""
    max_pairs: Count = 20
    """How many pairs each fold keeps."""
    max_per_stock: Count = 2
    """How many of those may share a stock."""
    max_p: Share = 0.05
    """The largest p-value that selection by cointegration accepts."""
    max_q: Share = 1.0
    """The largest false-discovery q-value that it accepts; 0.05 is strict."""
    min_correlation: Annotated[float, Range(-1, 1)] = 0.5
    """The correlation of returns that a pair must exceed."""
    min_half_life: NonNegative = 1.0
    """The shortest half-life, in bars. A faster spread is gone before the order fills."""
    max_half_life: Positive = 30.0
    """The longest half-life that selection by cointegration accepts."""
    min_traded: NonNegative = 1e6
    """The least median value traded in a day, where the file has volume."""

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.legs > 2 and self.select == "distance":
            raise SettingsError(
                "--select distance compares two prices. With --legs, use cointegration or "
                "correlation."
            )

    def unused_by_selection(self) -> set[str]:
        """Return the settings that this way of choosing pairs doesn't read."""
        unused = {"tree": {"factors"}, "none": {"factors", "cut", "linkage"}}.get(self.group, set())
        unused |= {"max_sets"} if self.legs == 2 else GroupingSettings.names()
        if self.select != "cointegration":
            unused |= {"max_p", "max_q", "max_half_life"}
        return unused


@dataclass(frozen=True, kw_only=True)
class HedgeSettings(Settings):
    """How the hedge follows prices."""

    hedge: Literal["frozen", "rolling", "kalman"] = "frozen"
    """Keep the fitted hedge, refit it on a trailing window, or filter it."""
    hedge_window: Annotated[int, Range(5), BARS] = 120
    """The bars in the rolling hedge's window, or a duration."""
    state_noise: NonNegative = 1e-3
    """The variance of the Kalman filter's drift in a bar, as a share of the spread's."""
    observation_noise: Positive = 1.0
    """The variance of its observation noise, as a share of the spread's."""

    def unused_by_hedge(self) -> set[str]:
        """Return the settings that this kind of hedge doesn't read."""
        kalman = {"state_noise", "observation_noise"}
        frozen = kalman | {"hedge_window", "rehedge"}
        return {"frozen": frozen, "rolling": kalman, "kalman": {"hedge_window"}}[self.hedge]


@dataclass(frozen=True, kw_only=True)
class RuleSettings(Settings):
    """When to enter and leave."""

    entry: Positive = 2.0
    """Enter when the spread is this many SDs from its mean."""
    stop: Positive = 4.0
    """Give up at this many SDs."""
    max_days: Bars = 20
    """The most bars from the entry's fill to the exit's, or a duration such as 30d."""
    gross: Positive = 20_000.0
    """The value of all the legs together, at each entry."""
    rehedge: Annotated[float, Range(0), PERCENT] = 0.05
    """Trade a hedging leg when a moving hedge has drifted by this share."""

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.entry >= self.stop:
            raise SettingsError(f"--entry {self.entry:g} must be below --stop {self.stop:g}.")


@dataclass(frozen=True, kw_only=True)
class PairSettings(OutputSettings, CalendarSettings):
    """A command on one pair."""

    pair: tuple[str, str] | None = None
    """The two assets; the first is regressed on the second. Needless if the file has just two."""

    @property
    def named(self) -> tuple[str, ...]:
        """The assets that were asked for, if any."""
        return self.pair or ()


@dataclass(frozen=True, kw_only=True)
class ForecastSettings(PairSettings):
    """One pair's forecast study."""

    horizon: Bars = 5
    """How many bars ahead the spread's change is forecast, or a duration."""


@dataclass(frozen=True, kw_only=True)
class BacktestSettings(ExecutionSettings, HedgeSettings, RuleSettings, PairSettings):
    """One pair's backtest."""

    train: Annotated[int, Range(3), BARS] = 250
    """How many of the first bars the hedge is fitted on, or a duration."""
    basket: Names = ()
    """In place of --pair, 2 to 5 assets as A,B,C. The first is regressed on the others."""
    start: Time | None = None
    """The first date (or row number) scored. The hedge is fitted on the bars just before it."""
    end: Time | None = None
    """The last date scored."""
    capital: Positive = 100_000.0
    """The starting capital. It doesn't size the trades: --gross does."""

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.basket and self.pair:
            raise SettingsError("Give --pair or --basket, and not both.")
        if self.basket and not 2 <= len(set(self.basket)) == len(self.basket) <= 5:
            raise SettingsError(f"--basket takes 2 to 5 different assets, not {self.basket}.")

    @property
    def named(self) -> tuple[str, ...]:
        """The assets that were asked for, if any."""
        return tuple(map(str, self.basket)) or super().named


@dataclass(frozen=True, kw_only=True)
class RunSettings(
    ExecutionSettings,
    HedgeSettings,
    RuleSettings,
    SelectionSettings,
    WalkForwardSettings,
):
    """The whole study."""

    models: Names = ("learned", "zscore", "ar1", "ridge")
    """The models, as a,b or all. FILE.py:NAME is one of your own."""
    window: Annotated[int, Range(40), BARS, AUTO] = AUTO
    """The bars that each fit sees, or a duration. auto is two years, or 2,000 intraday bars."""
    refit: Refit = AUTO
    """How often pairs are chosen again: day, week, month, quarter, half-year, year, never, bars or
    a duration. auto is a quarter for daily bars."""
    expanding: bool = False
    """Fit on all the history so far, starting from one window."""
    capital: Positive = 1_000_000.0
    """The starting capital. It doesn't size the trades: --gross does."""
    gross: Positive = 100_000.0
    """The value of all the legs together, at each entry."""
    horizon: Bars = 10
    """How many bars from the fill ar1 and ridge forecast, or a duration."""
    learned_horizon: Annotated[int, Range(1, 1000), BARS] = 5
    """How many bars from the fill learned forecasts, or a duration."""
    watch: Annotated[int, Range(1, 100)] = 5
    """learned follows so many times --max-pairs and --max-per-stock; 1 for the same pairs."""
    copula_entry: Positive = 0.6
    """The copula rule enters when both of its mispricing indices are this far from zero."""
    copula_stop: Positive = 2.0
    """It gives up when both are this far."""
    max_net: Annotated[float, Range(0, strict=True), PERCENT] | None = None
    """The cap on longs less shorts, as a share of the capital. By default, twice --gross."""
    max_weight: Annotated[float, Range(0, strict=True), PERCENT] | None = None
    """The cap on one stock, as a share of the capital. By default, 1.5 times --gross."""
    sectors: Path | Table | None = None
    """A file of assets and sectors. Pairs then come from one sector, and the tree isn't used."""
    shortable: Path | Table | None = None
    """A file of the assets that can be borrowed. No others are paired."""

    tunable = frozenset(
        {*SelectionSettings.names(), *HedgeSettings.names(), *RuleSettings.names(), "window"}
        - {"min_traded", "legs"}
        | {"copula_entry", "copula_stop", "watch"}
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.copula_entry >= self.copula_stop:
            raise SettingsError(
                f"--copula-entry {self.copula_entry:g} must be below --copula-stop "
                f"{self.copula_stop:g}."
            )
