"""The settings of the market that the trading studies share."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Annotated, Any, ClassVar, Literal, Self

from relval.durations import (
    DAY,
    TRADING_DAYS,
    YEAR_SECONDS,
    count_bars,
    parse_duration,
    spell_duration,
)
from relval.errors import SettingsError
from relval.settings.base import (
    AUTO,
    BARS,
    PERCENT,
    Duration,
    NonNegative,
    Positive,
    Range,
    Share,
    Table,
    field_hints,
    flag,
)
from relval.settings.common import FeeBps, FileOptions, Period

Refit = Literal["auto"] | Period | Annotated[int, Range(1)] | Duration
BORROW_RATE = 0.03
_INTRADAY_WINDOW = 2000
_DAILY = (DAY, TRADING_DAYS)


@dataclass(frozen=True, kw_only=True)
class CalendarSettings(FileOptions):
    """The length of a bar. Once it is known, every duration among the settings becomes bars."""

    bar: Duration | None = None
    """The length of a bar, such as 5min, 1d or 1w. Inferred from the first rows by default."""
    bars_per_year: Positive | None = None
    """How many bars make a year. Inferred by default: 252 for weekdays, 365 for every day."""

    usual_refit: ClassVar[str] = "quarter"
    fewest_bars: ClassVar[int] = 60
    """The refit period for daily bars, and the shortest window that ``auto`` gives."""

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.bar is None or self.bars_per_year is None:
            return
        bar = parse_duration(self.bar)
        for name, hint in field_hints(type(self)).items():
            value = getattr(self, name)
            if name == "refit":
                self._assign(name, self._refit_period(value, bar, self.bars_per_year))
            elif isinstance(value, str) and BARS in getattr(hint, "__metadata__", ()):
                seconds = 2 * YEAR_SECONDS if value == AUTO else parse_duration(value)
                bars = count_bars(seconds, bar, self.bars_per_year)
                if value == AUTO:
                    bars = _INTRADAY_WINDOW if bar < DAY else max(bars, self.fewest_bars)
                try:
                    self._assign(name, bars)
                except SettingsError as error:
                    raise SettingsError(f"{error} That is {value} in bars of {self.bar}.") from None

    def on_calendar(self, bar: float, bars_per_year: float) -> Self:
        """Return these settings for data with such bars, unless they state their own."""
        return replace(
            self,
            bar=self.bar or spell_duration(bar),
            bars_per_year=self.bars_per_year or bars_per_year,
        )

    @classmethod
    def reading_names(cls) -> set[str]:
        """Return the settings that say how the data is read."""
        return super().reading_names() | CalendarSettings.names()

    def _refit_period(self, refit: str | int, bar: float, per_year: float) -> str | int:
        """A count of bars becomes the time that they take, so that folds keep to the clock."""
        if isinstance(refit, int):
            return (
                refit
                if (bar, per_year) == _DAILY
                else f"{round(refit * YEAR_SECONDS / per_year / bar) * bar:.0f}s"
            )
        if refit != AUTO:
            return refit
        if bar >= DAY:
            return self.usual_refit if bar <= 7 * DAY else "year"
        days = _INTRADAY_WINDOW * YEAR_SECONDS / per_year / DAY
        return next(
            (name for name, most in (("day", 5), ("week", 50), ("month", 200)) if days < most),
            "quarter",
        )


@dataclass(frozen=True, kw_only=True)
class ExecutionSettings(CalendarSettings):
    """How orders fill, and what trading costs."""

    fee_bps: FeeBps = 5.0
    """The fee on every purchase and sale, in basis points of its value."""
    spread_bps: FeeBps | Path | Table = 0.0
    """The bid-ask spread in basis points; a fill pays half. Or a file by asset and date."""
    impact: NonNegative = 0.7
    """A fill of value x pays impact * SD * sqrt(x / median value traded), if there is volume."""
    participation: Annotated[float, Range(0), PERCENT] = 0.1
    """The most of an asset's median value traded that one bar fills; 0 for no cap."""
    borrow_rate: Annotated[float, Range(0, 2), PERCENT] | Path | Table = BORROW_RATE
    """The annual rate on shorts, as 0.03 or 3%. Or a file by asset and date."""
    financing_rate: Annotated[float, Range(0, 2), PERCENT] | None = None
    """The annual rate on negative cash; the borrow rate by default."""
    day_count: Literal["actual", "bars"] = "actual"
    """Whether those rates accrue with the time that passed, or equally on each bar."""
    fill: Literal["close", "open"] = "close"
    """Where in the next bar an order fills."""
    price_limit: Share | None = None
    """The daily price limit, such as 0.1; 0 for none. Recognised in each fold by default."""
    lot: Positive | None = None
    """Trade in multiples of this many real shares. Fractions by default."""
    universe: Path | Table | None = None
    """A file of the members: asset, start and end; or date and asset. Only members are held."""

    dated_files = frozenset({"universe", "spread_bps", "borrow_rate"})
    earlier_values: ClassVar[Mapping[str, Any]] = {
        "impact": 0.0, "participation": 0.0, "financing_rate": 0.0, "day_count": "bars",
        "bar": "1d", "bars_per_year": TRADING_DAYS,
    }  # fmt: skip

    def __post_init__(self) -> None:
        super().__post_init__()
        for name in ("spread_bps", "borrow_rate"):
            if (
                isinstance(value := getattr(self, name), Path)
                and str(value).strip("+-.%0123456789") == ""
            ):
                raise SettingsError(
                    f"{flag(name)} {value} is out of range. Give a smaller positive number, or a "
                    "file."
                )
