"""The settings of the price simulator."""

from dataclasses import dataclass
from typing import Annotated

from relval.settings import (
    Assets,
    Count,
    Days,
    Duration,
    NonNegative,
    Positive,
    Range,
    Share,
    SimulationSettings,
    Whole,
)


@dataclass(frozen=True, kw_only=True)
class PriceSimulation(SimulationSettings):
    """A simulated stock market."""

    days: Days = 1500
    """How many bars."""
    bar: Duration = "1d"
    """The length of a bar. Days are weekdays; shorter bars run around the clock."""
    assets: Assets = 40
    """How many stocks."""
    groups: Count = 4
    """How many groups share a factor, as sectors do."""
    pairs: Whole | None = None
    """How many cointegrated pairs to plant; one for every four stocks by default."""
    baskets: Whole = 0
    """How many cointegrated baskets to plant. No smaller set of a basket's legs is cointegrated."""
    basket_size: Annotated[int, Range(3, 5)] = 3
    """How many stocks a planted basket has."""
    half_life: Positive = 5.0
    """The bars in which half of a planted spread's gap closes."""
    break_size: float = 0.0
    """How far each planted spread moves for good, 70% of the way through, in its own SDs."""
    reversion: Share = 0.4
    """The share of an unpaired stock's own move that is later undone, with the same half-life."""
    nonlinear: NonNegative = 0.0
    """A hidden factor that each stock follows along its own curve, in SDs of its noise. Try 2."""
    tails: Annotated[float, Range(2, strict=True)] = 5.0
    """The degrees of freedom of the shocks. Fewer give fatter tails."""
    clustering: Annotated[float, Range(0, 1)] = 0.3
    """The SD of log volatility, which moves slowly; 0 for constant volatility."""
    gaps: Share = 0.0
    """The share of stocks that list late and are suspended now and then."""
    ohlcv: bool = False
    """Give a long table of whole bars, with opens, highs, lows and volume."""
    value_traded: Positive = 5e8
    """The value that the median stock trades in a day."""
    delistings: Share = 0.0
    """The share of stocks delisted in a year, with a return of 30% up or down. Implies ohlcv."""
    membership: Share = 0.0
    """The share of stocks that join or leave the universe in a year. Implies ohlcv."""
