"""What the learned rule sees: averages of a stock's residuals, and what changes their meaning.

Everything is in units of the stock's own risk, so one forecaster serves all stocks and markets.
Each average is scaled to have the variance of what it averages, were that white noise.
"""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from relval.data import Prices
from relval.statarb.filters import no_moves, seasonal, smooth
from relval.statarb.measures import mean_across
from relval.statarb.twins.scaling import ScaledReturns, scale_returns

FilterState = Mapping[str, np.ndarray]
"""Each filter's last state, by name. It starts empty."""

_RISK_HALF_LIFE = 40.0
_NEWS = 1.5  # the SDs beyond which a move is more likely news than flow
_WEEKS = 52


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
    memory: FilterState, bars: Prices, moves: ScaledReturns, twin_returns: np.ndarray
) -> tuple[Features, FilterState]:
    """The features at each close of a block, and the memory after it."""
    kept = dict(memory)

    def average(name: str, values: np.ndarray, half_life: float) -> np.ndarray:
        key, keep = f"{name}_{half_life}", 0.5 ** (1 / half_life)
        means = smooth(values, float(half_life), kept.get(key, np.zeros(values.shape[1])))
        kept[key] = means[-1].copy()
        means *= np.sqrt((1 + keep) / (1 - keep))
        return means

    def response(name: str, cause: np.ndarray) -> np.ndarray:
        """`cause`, times how this stock has followed it two days on: on the first day it earns."""
        longer = np.vstack([kept.get(name, np.zeros((2, cause.shape[1]))), cause])
        kept[name] = longer[-2:].copy()
        return np.clip(average(name, z * longer[:-2], 250), -3, 3) * cause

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
    return Features(tuple(named), np.stack(list(named.values()), axis=1), residuals), kept


def _centred(values: np.ndarray) -> np.ndarray:
    """Less the day's mean; a blank stands at it."""
    return np.where(np.isnan(values), 0.0, values - mean_across(values)[:, None])


def _no_seasons(values: np.ndarray) -> np.ndarray:
    return np.zeros((_WEEKS, values.shape[1]))
