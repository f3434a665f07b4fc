"""``surface`` and ``surface_br`` as runs of format 1 saved them, which still predict as they did.

Their smiles were polynomials in bounded moneyness, which moved with the spot.
"""

import math
from dataclasses import dataclass

import numpy as np

from relval.durations import TRADING_DAYS
from relval.options.chain import YEAR, Chain, matched
from relval.options.models.arbitrage import without_arbitrage
from relval.options.models.correction import moved_prices
from relval.options.models.effects import Effects, shortness, strike_adjustment
from relval.options.models.fits import PriceForecast
from relval.options.models.surface import Valuation
from relval.options.pricing.black import black
from relval.store import storable

_REACH = 4.0


@storable("options.surface")
@dataclass(frozen=True)
class _Surface:
    expiry: np.ndarray
    excess: np.ndarray
    shape: np.ndarray
    width: float
    noise: float

    def at(self, chain: Chain, values: np.ndarray) -> np.ndarray:
        return np.interp(chain.expiry.astype(float), self.expiry.astype(float), values)

    def value(self, chain: Chain) -> Valuation:
        forward = chain.carried * np.exp(self.at(chain, self.excess) * chain.terms.maturity)
        terms, scale = chain.on_forward(forward).terms, self.width * np.sqrt(chain.terms.maturity)
        u = _REACH * np.tanh(np.log(terms.strike / forward) / (_REACH * scale))
        level = slope = np.zeros(len(u))
        for coefficient in self.shape.T[::-1]:
            level, slope = level * u + self.at(chain, coefficient), slope * u + level
        vol = np.exp(np.clip(level, math.log(1e-3), math.log(10)))
        return Valuation(terms, *black(terms, vol), vol, u, slope * (1 - (u / _REACH) ** 2) / scale)

    def forecast(self, chain: Chain) -> PriceForecast:
        value = self.value(chain)
        return without_arbitrage(chain.on_forward(value.terms.forward), value.price)


@storable("options.recent")
@dataclass(frozen=True)
class _Recent:
    date: np.datetime64
    spot: float
    surface: _Surface
    contract: np.ndarray
    strike: np.ndarray
    residual: np.ndarray
    moves: np.ndarray
    drift: np.ndarray

    def effects(self, chain: Chain, value: Valuation, horizon: int) -> Effects:
        place, known = matched(self.contract, chain.contract)
        move = math.log(chain.spot[0] / self.spot)
        move -= strike_adjustment(self.strike[place][known], chain.terms.strike[known])
        daily, years = self.surface.width / TRADING_DAYS**0.5, chain.terms.maturity
        z, short = move / (daily * horizon**0.5), shortness(chain)
        tame, one = 4 * math.tanh(z / 4), np.ones(len(chain))
        typical = np.abs(self.moves).mean() / (0.8 * daily) if len(self.moves) else 0.8
        idle = min((chain.date[0] - self.date).astype(int) - 1.4 * horizon, 3.6)
        log_vol = [
            0.015 * tame * one,
            0.015 * tame * short,
            0.01 * (math.hypot(z, 0.5) - 0.98) * one,
            0.0075 * (tame**2 - 1) * short,
            0.01 * math.tanh(self.moves.sum() / (daily * 5**0.5)) * tame * short,
            0.01 * math.log(typical + 0.2) * short,
            0.5 * move * value.slope,
            0.005 * tame * value.moneyness * short,
            0.25 * idle / (years * YEAR + 5),
        ]
        log_forward = [
            0.1 * move * np.sqrt(years),
            0.15 * self.surface.at(chain, self.drift) * years,
            0.15 * math.log(value.terms.forward[0] / chain.carried[0]) * one,
        ]
        price = [0.3 * known * self.residual[place] * chain.spot]
        return Effects(*map(np.column_stack, (log_vol, log_forward, price)))


@storable("options.corrected")
@dataclass(frozen=True)
class _Corrected:
    recent: _Recent
    weights: np.ndarray
    horizon: int

    def forecast(self, chain: Chain) -> PriceForecast:
        value = self.recent.surface.value(chain)
        effects = self.recent.effects(chain, value, self.horizon)
        return without_arbitrage(*moved_prices(chain, value, effects, self.weights))
