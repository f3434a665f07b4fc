"""The settings of each command."""

from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Literal

from relval.settings import (
    PERCENT,
    Assignments,
    Count,
    Days,
    FeeBps,
    Names,
    NonNegative,
    OutputSettings,
    Positive,
    QuoteOptions,
    Range,
    Rate,
    Settings,
    SimulationSettings,
    Table,
    Time,
    WalkForwardSettings,
    Whole,
    WorkerSettings,
)


@dataclass(frozen=True, kw_only=True)
class QuoteSettings(QuoteOptions):
    """Which quotes are used."""

    min_days: Whole = 8
    """Drop quotes with fewer calendar days left than this."""
    exercise: Literal["auto", "european", "american"] = "auto"
    """When the options may be exercised. By default each day's quotes decide."""
    dividends: Path | Table | None = None
    """A file of ex-dates and cash amounts. By default, American quotes imply them."""
    underlying_kind: Literal["auto", "spot", "future"] = "auto"
    """With future, as for VIX, each expiry has its own underlying, and deltas are on that."""

    dated_files = frozenset({"dividends"})


@dataclass(frozen=True, kw_only=True)
class NetworkSettings(Settings):
    """The paper's networks."""

    hidden: Annotated[int, Range(1, 200)] = 8
    """The hidden units of each network."""
    rounds: Count = 100
    """The rounds that each network trains for."""


@dataclass(frozen=True, kw_only=True)
class RunSettings(NetworkSettings, QuoteSettings, WalkForwardSettings):
    """A walk-forward run."""

    models: Names = ("surface_br", "surface", "last_iv", "bs", "hs", "hs_br")
    """The models, as a,b or all; also nn, lm, br, bsy, hsy and bs_br. FILE.py:NAME is your own."""
    window: Days = 30
    """The trading days that each fit sees."""
    horizon: Days = 1
    """The trading days from a fit's last quotes to those that it prices."""

    tunable = frozenset({*NetworkSettings.names(), "window"})


@dataclass(frozen=True, kw_only=True)
class ReplicateSettings(NetworkSettings, QuoteSettings, WorkerSettings, OutputSettings):
    """The paper's study."""

    window: tuple[Days, ...] = (30, 60)
    """The windows, in trading days. The verdict is for the first, at the first horizon."""
    horizon: tuple[Days, ...] = (1, 2)
    """The horizons, in trading days."""
    seed: Whole = 0
    """The seed of the networks' starting weights."""
    seeds: Annotated[int, Range(1, 1000)] = 1
    """Repeat with this many seeds, counting up from --seed, and show how the ranking moves."""


@dataclass(frozen=True, kw_only=True)
class CalibrateSettings(QuoteSettings, OutputSettings):
    """A fit to one day, or to a window of days."""

    model: Literal["hs", "bs"] = "hs"
    """Heston or Black-Scholes."""
    end: Time | None = None
    """The last date fitted; the newest by default."""
    window: Days | None = None
    """How many trading days to fit, up to that one. By default 1 with --end, and else all."""


@dataclass(frozen=True, kw_only=True)
class SnapshotSettings(QuoteSettings):
    """One day's quotes."""

    min_days: Whole = 0
    """Drop quotes with fewer calendar days left than this."""
    end: Time | None = None
    """The date to use, where the file has several; the newest by default."""


@dataclass(frozen=True, kw_only=True)
class ScreenSettings(SnapshotSettings):
    """A search for rich and cheap contracts."""


@dataclass(frozen=True, kw_only=True)
class SurfaceSettings(SnapshotSettings, OutputSettings):
    """A report on one day's surface."""

    event: tuple[Time, ...] = ()
    """The date on which an event, such as earnings, first moves the price. Repeat for several."""


@dataclass(frozen=True, kw_only=True)
class HedgeSettings(NetworkSettings, QuoteSettings, WalkForwardSettings):
    """A comparison of deltas."""

    models: Names = ("surface_br", "black", "hull_white", "heston", "hs_br")
    """The deltas, as a,b or all; also surface and bs_br. FILE.py:NAME is your own."""
    window: Days = 252
    """The most trading days that a fit sees. The networks take the last 30 of them."""
    fee_bps: FeeBps = 1.0
    """What trading the underlying costs, in basis points of the value."""

    tunable = frozenset(NetworkSettings.names())


@dataclass(frozen=True, kw_only=True)
class BacktestSettings(NetworkSettings, QuoteSettings, WalkForwardSettings):
    """A backtest of rich and cheap contracts."""

    models: Names = ("screen",)
    """Whose fair values: screen, or any of the models of run. FILE.py:NAME is your own rule."""
    window: Days = 31
    """The most trading days that a fit sees."""
    min_days: Whole = 8
    """Open no contract with fewer calendar days left than this."""
    capital: Positive = 1e6
    """The account's starting value."""
    positions: Count = 20
    """The most contracts that are held at a time."""
    contracts: Count | None = None
    """The size of each position. By default, all of them are on the capital's worth of the spot."""
    max_days: Count = 10
    """Close a position after so many trading days."""
    multiplier: Positive = 100.0
    """The units of the underlying in one contract."""
    contract_fee: NonNegative = 0.65
    """The fee for each contract that is traded."""
    fee_bps: FeeBps = 1.0
    """What trading the underlying costs, in basis points of the value."""
    spread: NonNegative | None = None
    """The ask less the bid, in the units of the price, for quotes that have only a close."""

    tunable = frozenset({*NetworkSettings.names(), "max_days", "positions"})


@dataclass(frozen=True, kw_only=True)
class RiskSettings(SnapshotSettings, OutputSettings):
    """A report on a book's risk."""

    account: str | None = None
    """Which account of the positions to use. By default they all add up."""
    multiplier: Positive = 100.0
    """The units of the underlying in one contract, where the positions don't say."""
    window: Annotated[int, Range(0, 10_000)] = 500
    """The most past days' moves that the value at risk uses."""
    level: Annotated[float, Range(0.5, 0.999), PERCENT] = 0.99
    """The confidence of the value at risk."""
    spot_moves: tuple[Annotated[float, Range(-0.9, 9), PERCENT], ...] = (
        -0.2, -0.1, -0.05, -0.02, 0.0, 0.02, 0.05, 0.1, 0.2,
    )  # fmt: skip
    """The scenarios' changes in the spot, as in --spot-moves -10%,0,10%."""
    vol_moves: tuple[Rate, ...] = (-0.1, -0.05, 0.0, 0.05, 0.1, 0.2)
    """The scenarios' changes in volatility: 5% takes 20% to 25%."""

    other_side_files = frozenset({"positions"})


@dataclass(frozen=True, kw_only=True)
class PriceSettings(Settings):
    """One option, and one of: a volatility, a market price, or Heston's parameters."""

    spot: Positive
    """The underlying's price."""
    strike: Positive
    """The strike."""
    maturity: Positive | None = None
    """The years left."""
    days: Positive | None = None
    """The calendar days left, in place of --maturity."""
    rate: Rate = 0.0
    """The annual rate, continuously compounded: 0.03 is 3%."""
    dividend: Rate = 0.0
    """The dividend yield, likewise."""
    put: bool = False
    """Price a put rather than a call."""
    exercise: Literal["european", "american"] = "european"
    """When it may be exercised: at expiry, or at any time."""
    dividends: Assignments = ()
    """For an American option, cash dividends as DAYS=AMOUNT: 30=0.25 goes ex in 30 days."""
    vol: Annotated[float, Range(0, 10, strict=True), PERCENT] | None = None
    """Black-Scholes: the annual volatility, where 0.2 is 20%."""
    price: Positive | None = None
    """A market price, to find its implied volatility."""
    v0: NonNegative | None = None
    """Heston: the variance now."""
    kappa: NonNegative | None = None
    """Heston: the speed at which the variance reverts."""
    theta: NonNegative | None = None
    """Heston: the variance that it reverts to."""
    sigma: NonNegative | None = None
    """Heston: the volatility of the variance."""
    rho: Annotated[float, Range(-1, 1)] | None = None
    """Heston: the correlation of the variance with the spot."""


@dataclass(frozen=True, kw_only=True)
class ChainSimulation(SimulationSettings):
    """A simulated option market."""

    days: Days = 120
    """How many weekdays."""
    assets: Annotated[int, Range(3, 1000)] = 9
    """How many strikes each expiry lists around the spot. Each has a call and a put."""
    noise: Annotated[float, Range(0, 0.01), PERCENT] = 0.0005
    """The SD of the error in a quote, as a share of the spot."""
    mispricing: Annotated[float, Range(0, 0.1), PERCENT] = 0.0
    """Misprice one contract in 20 by this share of the spot, which then fades over some days."""
