"""What the learned rule sees: averages of a stock's residuals, and what changes their meaning.

Everything is in units of the stock's own risk, so one forecaster serves all stocks and markets.
Each average is scaled to have the variance of what it averages, were that white noise.
"""

import functools
import re
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from relval.data import Prices
from relval.statarb.filters import Averages, no_moves, seasonal
from relval.statarb.measures import mean_across
from relval.statarb.rules.bar_features import bar_features, standardised
from relval.statarb.twins.scaling import ScaledReturns, scale_returns
from relval.statarb.user_signals.panel import PricesWithSignals
from relval.statarb.user_signals.ranks import SCORE_UNIT

FilterState = Mapping[str, np.ndarray]
"""Each filter's last state, by name. It starts empty."""

_RISK_HALF_LIFE = 40.0
_NEWS = 1.5  # the SDs beyond which a move is more likely news than flow
_WEEKS = 52
_FRESH_HALF_LIFE = 7.0  # in lengths of a bar: a week of daily bars
FRESH = " (fresh)"
"""Ends the name of a signal's second feature, which fades with the age of each value."""
BUILT_IN = " (built in)"
"""Ends the name of a kind of built-in feature, among the sources of profit."""

FAMILIES = {
    "residual": ("residual", "news", "own_response"),
    "twin and market": ("twin", "beta_surprise", "market_response"),
    "volatility": ("turbulence", "riskiness"),
    "season": ("season",),
    "open, high and low": ("overnight", "location", "range", "shadow"),
    "volume": ("volume", "residual_on_volume", "residual_after_volume", "return_on_volume"),
    "size": ("value_traded",),
}
"""The built-in features by kind, without their half-lives."""
_OF_WHOLE_BARS = ("open, high and low", "volume", "size")


class Features(NamedTuple):
    """The features' names, their (days, features, assets) values, and the residuals behind them."""

    names: tuple[str, ...]
    values: np.ndarray
    residuals: ScaledReturns


def residual_moves(
    returns: np.ndarray, state: np.ndarray | None
) -> tuple[ScaledReturns, np.ndarray]:
    """(days, assets) residual returns with their own volatility, and its next state."""
    return scale_returns(
        returns, _RISK_HALF_LIFE, no_moves(returns.shape[1]) if state is None else state
    )


def compute_features(
    memory: FilterState,
    bars: Prices,
    moves: ScaledReturns,
    twin_returns: np.ndarray,
    names: Sequence[str] | None = None,
) -> tuple[Features, FilterState]:
    """The features at each close of a block, and the memory after it.

    Without `names`, it gives every built-in feature that the bars allow, and then the signals.
    """
    averages = Averages(memory)
    average, kept = averages.of, averages.memory

    def response(name: str, cause: np.ndarray) -> np.ndarray:
        """`cause`, times how this stock has followed it two days on: on the first day it earns."""
        return np.clip(average(name, z * averages.lagged(name, cause, 2), 250), -3, 3) * cause

    residuals, kept["risk"] = residual_moves(moves.returns - twin_returns, memory.get("risk"))
    z = np.where(np.isnan(residuals.scaled), 0.0, residuals.scaled)
    news, size = z - np.clip(z, -_NEWS, _NEWS), _centred(np.abs(residuals.scaled))
    of_members = (
        moves.scaled if bars.members is None else np.where(bars.members, moves.scaled, np.nan)
    )
    peers, market = _centred(twin_returns / moves.before), mean_across(of_members)[:, None]
    risk = np.where(np.isnan(twin_returns), np.nan, residuals.after)
    riskiness = np.clip(_centred(np.log(risk)) / 0.4, -4, 4)
    independence = np.clip(_centred(np.log(risk / moves.after)) / 0.2, -4, 4)
    season, kept["season"] = seasonal(
        z, bars.calendar.week_of_year(bars.times), kept.get("season", _no_seasons(z))
    )

    named = {f"residual_{days}": average("residual", z, days) for days in (2, 5, 15, 40, 120)}
    named |= {f"news_{days}": average("news", news, days) for days in (2, 10, 60)}
    named |= {f"twin_{days}": average("twin", peers, days) for days in (2, 10, 100)}
    week = named["residual_5"]
    named |= {
        "turbulence": average("size", size, 10),
        "riskiness": riskiness,
        "season": season,
        "beta_surprise": average("beta", z * market, 3),
        "own_response": response("own", week),
        "market_response": response("market", 1.6 * average("level", market, 3)),
        "residual_5_by_turbulence": week * np.clip(average("size", size, 5), -2, 3),
        "residual_5_by_riskiness": week * riskiness,
        "residual_5_by_independence": week * independence,
        "residual_5_by_trend": week * np.clip(named["residual_120"], -4, 4),
    }
    named |= bar_features(averages, bars, moves, residuals, week)
    if names is None:
        names = (*named, *getattr(bars, "signal_names", ()))
    values = np.empty((len(z), len(names), z.shape[1]))
    for place, name in enumerate(names):
        values[:, place] = named[name] if name in named else _signal(bars, name, residuals)
    return Features(tuple(names), values, residuals), kept


def family(feature: str) -> str | None:
    """Return the kind of a built-in feature, and None for any other name.

    >>> family("residual_5_by_trend"), family("residual_on_volume_2"), family("value")
    ('residual', 'volume', None)
    """
    stem = re.sub(r"_\d.*", "", feature)
    return next((kind for kind, stems in FAMILIES.items() if stem in stems), None)


def is_from_closes(feature: str) -> bool:
    """Return whether a built-in feature needs nothing but closes."""
    return family(feature) not in _OF_WHOLE_BARS and "value_traded" not in feature


@functools.cache
def built_in_names() -> tuple[str, ...]:
    """Return the name of every built-in feature."""
    one = np.ones((1, 1))
    bar = Prices(np.arange(1), ("",), one, one, opens=one, highs=one, lows=one, value_traded=one)
    return compute_features({}, bar, ScaledReturns(one, one, one, one), one)[0].names


def _signal(bars: Prices, feature: str, residuals: ScaledReturns) -> np.ndarray | float:
    """A user's signal, less the day's mean; 0 for a feature whose data is missing."""
    name = feature.removesuffix(FRESH)
    if not isinstance(bars, PricesWithSignals) or name not in bars.signal_names:
        return 0.0
    place = bars.signal_names.index(name)
    scores = bars.signal_scores[..., place] / SCORE_UNIT
    if name != feature:
        scores *= (0.5 ** (np.arange(256) / _FRESH_HALF_LIFE))[bars.signal_ages[..., place]]
    return standardised(scores, ~np.isnan(residuals.scaled), False)


def _centred(values: np.ndarray) -> np.ndarray:
    """Less the day's mean; a blank stands at it."""
    return np.where(np.isnan(values), 0.0, values - mean_across(values)[:, None])


def _no_seasons(values: np.ndarray) -> np.ndarray:
    return np.zeros((_WEEKS, values.shape[1]))
