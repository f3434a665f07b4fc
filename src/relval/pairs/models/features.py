"""What ``learned`` sees of a pair: its spread, how each leg got there, and its statistics.

Each feature changes sign with the spread, and is in units of the spread's own risk. So one
forecaster serves every pair, any number of legs, and any market.
"""

import math
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from relval.data import Prices
from relval.kernels import kernel
from relval.pairs.models.hedges import MEMORY, SpreadSeries, spread_move
from relval.pairs.selection.selector import SelectedPair
from relval.store import storable
from relval.trading import Market
from relval.trading.execution.market import FRESH

_AVERAGES = {
    "move": (1, 3, 10, 40),
    "news": (2, 10),
    "flow": (2, 10),
    "volume": (1, 10),
    "gap": (2, 20),
    "close": (1, 10),
}
"""The half-lives, in bars, at which each of a leg's `_inputs` is averaged."""
NAMES = (
    "z", "z_beyond", "z_by_speed", "z_by_strength",
    *(f"{name}_{bars}" for name, half_lives in _AVERAGES.items() for bars in half_lives),
)  # fmt: skip
_RISK_HALF_LIFE = 40
_NEWS = 1.5  # the SDs past which a move counts as news
_VOLUME_SD = 0.5  # about that of log volume around its median
_USUAL_SPEED = 0.1  # the share of a gap that a chosen spread closes in a bar
_MOST = 6.0  # the SDs at which a move or a feature is clipped


@storable("pairs.traits")
class PairTraits(NamedTuple):
    """A pair's statistics when it was chosen.

    Attributes
    ----------
    speed, strength : of its reversion and of its test, scaled to be near 1 and near 0.
    variance : of a bar's move in its spread, over its gross value.
    """

    speed: float
    strength: float
    variance: float

    @classmethod
    def of(cls, pick: SelectedPair, past: SpreadSeries) -> Self:
        """Describe a pick, given its spread over the window."""
        speed = 1 - 0.5 ** (1 / max(pick.half_life, 1)) if pick.half_life >= 0 else 0.0
        strength = min(max(-math.log10(pick.p_value + 1e-12) - 3, -2), 4) / 2
        variance = _relative_variance(past.closes[MEMORY:], past.weights)
        return cls((speed / _USUAL_SPEED) ** 0.5, strength, variance)


class Spreads(NamedTuple):
    """Several pairs over the same bars.

    Attributes
    ----------
    legs : (pairs, legs) the places of their assets.
    z, gross : (bars, pairs) the z-score, and the value of the legs for one share of the first.
    risk : (bars, pairs) the SD of a bar's move over that value: half recent, and half the window's.
    weights, shares : (bars, pairs, legs) each leg's signed shares, and its part of that value.
    traits : (3, pairs) their `PairTraits`.
    """

    legs: np.ndarray
    z: np.ndarray
    gross: np.ndarray
    risk: np.ndarray
    weights: np.ndarray
    shares: np.ndarray
    traits: np.ndarray

    @classmethod
    def of(cls, legs: np.ndarray, series: list[SpreadSeries], traits: np.ndarray) -> Self:
        """Stack one or more pairs."""
        columns = (
            (each.weights, each.values, each.z, _recent_variance(each.closes, each.weights))
            for each in series
        )
        weights, values, z, recent = (np.stack(each, axis=1) for each in zip(*columns, strict=True))
        gross = np.abs(values).sum(axis=2)
        risk = np.sqrt((recent / gross**2 + traits[2]) / 2)
        return cls(legs, z, gross, risk, weights, values / gross[..., None], traits)


@storable("pairs.leg_averages")
@dataclass(frozen=True)
class LegAverages:
    """Every asset's moving averages after some bar. Each is (averages, assets).

    Attributes
    ----------
    risk : of squared returns, and of whether there was one.
    inputs : those of `_AVERAGES`, in order.
    """

    risk: np.ndarray
    inputs: np.ndarray

    @classmethod
    def empty(cls, assets: int) -> Self:
        """Start from no history."""
        return cls(np.zeros((2, assets)), np.zeros((sum(map(len, _AVERAGES.values())), assets)))

    def advance(self, now: Prices, market: Market, legs: np.ndarray) -> tuple[np.ndarray, Self]:
        """Go through the bars. Return the `legs`' averages, as returns, and those after the last.

        The first are (averages, bars, pairs, legs). Each is scaled to have the variance of what it
        averages, were that white noise.
        """
        traded = (market.status[1:] & FRESH != 0) & (market.marks[:-1] > 0) & (market.marks[1:] > 0)
        returns = (
            np.divide(market.marks[1:], market.marks[:-1], np.ones(traded.shape), where=traded) - 1
        )
        squares = _moving_average(returns**2, self.risk[0], _keep(_RISK_HALF_LIFE))
        counts = _moving_average(traded.astype(float), self.risk[1], _keep(_RISK_HALF_LIFE))
        sd = np.sqrt(np.divide(squares, counts, out=np.zeros(squares.shape), where=counts > 0))
        inputs, found, last = _inputs(now, market, returns, sd[:-1], traded), [], list[np.ndarray]()
        for name, half_lives in _AVERAGES.items():
            for keep in map(_keep, half_lives):
                means = _moving_average(inputs[name], self.inputs[len(last)], keep)
                found.append(means[1:, legs] * np.sqrt((1 + keep) / (1 - keep)))
                last.append(means[-1].copy())
        after = type(self)(np.array([squares[-1], counts[-1]]), np.array(last))
        return np.array(found) * sd[1:, legs], after


def pair_features(spreads: Spreads, averages: np.ndarray) -> np.ndarray:
    """Return (bars, pairs, `NAMES`), given the legs' averages from `LegAverages.advance`."""
    z, (speed, strength, _) = spreads.z.clip(-4, 4), spreads.traits
    beyond = spreads.z.clip(-_MOST, _MOST) - z.clip(-2.5, 2.5)
    of_legs = ((averages * spreads.shares).sum(axis=-1) / spreads.risk).clip(-_MOST, _MOST)
    return np.stack([z, beyond, z * speed, z * strength, *of_legs], axis=-1)


def _inputs(
    now: Prices, market: Market, returns: np.ndarray, sd: np.ndarray, traded: np.ndarray
) -> dict[str, np.ndarray]:
    """What each bar says of each asset, in its SDs as known before. What the file lacks is 0.

    Those are its move; the part of that which is news; the move times unusual volume; that volume;
    the gap from the last close to the open; and the close against the middle of the range.
    """

    def known(values: np.ndarray, most: float) -> np.ndarray:
        return np.where(traded & np.isfinite(values), values.clip(-most, most), 0.0)

    volume = gap = close = np.zeros(returns.shape)
    with np.errstate(divide="ignore", invalid="ignore"):
        move = known(returns / sd, _MOST)
        if now.volume is not None and now.value_traded is not None:
            volume = known(np.log(now.volume * now.quoted / now.value_traded) / _VOLUME_SD, 4)
        if now.opens is not None:
            gap = known((now.opens / market.marks[:-1] - 1) / sd, 4)
        if now.highs is not None and now.lows is not None:
            close = known((2 * now.closes / (now.highs + now.lows) - 1) / sd, 3)
    news, flow = move - move.clip(-_NEWS, _NEWS), move * volume.clip(-2, 2)
    return dict(zip(_AVERAGES, (move, news, flow, volume, gap, close), strict=True))


def _keep(half_life: float) -> float:
    return 0.5 ** (1 / half_life)


@kernel
def _relative_variance(closes: np.ndarray, weights: np.ndarray) -> float:
    """The mean square of a bar's move in the spread, over its gross value."""
    total = 0.0
    for bar in range(1, len(closes)):
        gross = 0.0
        for leg in range(closes.shape[1]):
            gross += abs(weights[bar, leg] * closes[bar, leg])
        total += (spread_move(closes, weights, bar, bar - 1, bar) / gross) ** 2
    return total / (len(closes) - 1)


@kernel
def _recent_variance(closes: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """For each bar, the mean square of the last `MEMORY` moves of its spread, in money."""
    squares = np.zeros(len(weights))
    for bar in range(len(weights)):
        for row in range(bar, bar + MEMORY):
            squares[bar] += spread_move(closes, weights, bar, row, row + 1) ** 2
    return squares / MEMORY


@kernel
def _moving_average(values: np.ndarray, start: np.ndarray, keep: float) -> np.ndarray:
    """The exponential averages of (bars, assets) values, with a first row for the `start`."""
    means = np.empty((len(values) + 1, len(start)))
    means[0] = start
    for bar in range(len(values)):
        for asset in range(len(start)):
            means[bar + 1, asset] = keep * means[bar, asset] + (1 - keep) * values[bar, asset]
    return means
