"""A stock market with known structure."""

import math

import numpy as np
import polars as pl

from relval.data import Prices
from relval.durations import DAY, parse_duration
from relval.errors import SettingsError
from relval.settings import with_settings
from relval.simulation.bars import bar_times, whole_bars
from relval.simulation.processes import (
    autoregression,
    check_size,
    clustered_volatility,
    fat_tailed,
)
from relval.simulation.settings import PriceSimulation

_MARKET, _GROUP, _OWN, _SPREAD = 0.008, 0.008, 0.009, 0.01  # daily SDs
_BASKET_LEG = 2.0  # times the usual own noise, so that no two legs of a basket stay close by luck


@with_settings(PriceSimulation)
def prices(settings: PriceSimulation) -> pl.DataFrame:
    """Simulate closes: a market factor, group factors, noise, and planted pairs.

    Names give the truth away: ``G2_07`` is in group 2, and ``G1_P03A`` and ``G1_P03B`` are a pair,
    with A equal to a multiple of B times the exponential of an AR(1). In the basket ``G1_K01A``,
    ``G1_K01B`` and so on, A follows a weighted sum of the others likewise. Part of every other
    stock's own noise reverts. With ``no_edge`` the stocks are as correlated, but nothing reverts:
    spreads are random walks, and every price is a martingale.

    >>> prices(days=5, assets=4, groups=1, pairs=1).columns
    ['date', 'G1_03', 'G1_04', 'G1_P01A', 'G1_P01B']
    >>> prices(days=5, bar="1h", membership=0.1).columns
    ['date', 'asset', 'open', 'high', 'low', 'close', 'volume', 'member']
    """
    days, assets = settings.days, settings.assets
    is_long = settings.ohlcv or settings.delistings or settings.membership
    check_size(days * assets * (5 if is_long else 1))
    pairs = max(assets // 4, 1) if settings.pairs is None else settings.pairs
    baskets, others = settings.baskets, settings.basket_size - 1
    planted = pairs + baskets * others  # the stocks that some A is made from
    if (needed := planted + pairs + baskets) > assets:
        also = f" with --baskets {baskets}" if baskets else ""
        raise SettingsError(f"--pairs {pairs}{also} needs at least {needed} --assets.")
    # One generator for each use, so that more days extend a path and don't change it.
    *generators, curve, hidden, trading = np.random.default_rng(settings.seed).spawn(17)
    scale = np.sqrt(parse_duration(settings.bar) / DAY)
    streams = iter(generators)

    def shocks(columns: int) -> np.ndarray:
        volatility = clustered_volatility(next(streams), (days, columns), settings.clustering)
        return scale * volatility * fat_tailed(next(streams), (days, columns), settings.tails)

    stocks = assets - pairs - baskets
    group = np.arange(stocks) % settings.groups
    group[pairs:planted] = np.arange(baskets).repeat(others) % settings.groups
    traits = next(streams)
    beta, level = traits.uniform(0.8, 1.2, stocks), traits.uniform(20, 200, assets)
    returns = _MARKET * beta * shocks(1) + _GROUP * shocks(settings.groups)[:, group]
    own = _OWN * shocks(stocks)
    own[:, pairs:planted] *= _BASKET_LEG
    own[:, planted:] -= _undone(own[:, planted:], settings)
    paths = _compound(returns + own + scale * _curved(curve, hidden, stocks, settings))
    partners = paths[:, :pairs] * _spread_factor(_SPREAD * shocks(pairs), settings, scale)
    gaps, sums = next(streams), paths[:, pairs:planted].reshape(days, baskets, others).mean(axis=2)
    if baskets:
        sums *= _spread_factor(_SPREAD * shocks(baskets), settings, scale)
    closes = _with_gaps(level * np.hstack([paths, partners, sums]), settings.gaps, gaps)

    labels = [f"P{i + 1:02}B" for i in range(pairs)]
    labels += [f"K{i + 1:02}{leg}" for i in range(baskets) for leg in "BCDE"[:others]]
    labels += [f"{i + pairs + baskets + 1:02}" for i in range(planted, stocks)]
    names = [f"G{number + 1}_{label}" for number, label in zip(group, labels, strict=True)]
    names += [name[:-1] + "A" for name in names if name.endswith("B")]
    order = np.argsort(names)
    market = Prices(bar_times(settings), tuple(sorted(names)), closes[:, order])
    if not is_long:
        return market.frame()
    return whole_bars(market, scale * math.hypot(_MARKET, _GROUP, _OWN), settings, trading)


def example_market(seed: int, no_edge: bool, days: int = PriceSimulation.days) -> pl.DataFrame:
    """Simulate the market of demos and audits: whole bars, with delistings and a universe."""
    return prices(days=days, seed=seed, no_edge=no_edge, delistings=0.02, membership=0.03)


def _compound(returns: np.ndarray) -> np.ndarray:
    """Prices from 1. Simple returns with a mean of zero, clipped evenly, make a martingale."""
    return np.cumprod(1 + np.clip(returns, -0.3, 0.3), axis=0)


def _undone(own: np.ndarray, settings: PriceSimulation) -> np.ndarray:
    """The part of its earlier moves that each stock gives back on each day."""
    undone = np.zeros(own.shape)
    if not settings.no_edge:
        phi = 0.5 ** (1 / settings.half_life)
        undone[1:] = settings.reversion * (1 - phi) * autoregression(own.copy(), phi)[:-1]
    return undone


def _curved(
    curve: np.random.Generator, hidden: np.random.Generator, stocks: int, settings: PriceSimulation
) -> np.ndarray:
    """One hidden normal factor, which each stock follows along a line plus a wave of its own.

    A linear twin needs a factor for each shape of wave, where one that bends needs just the one.
    The mean of each wave is taken off, so that prices stay martingales.
    """
    slope = curve.choice([-1, 1], stocks)
    speed, phase = curve.uniform(1, 4, stocks), curve.uniform(0, 2 * np.pi, stocks)
    factor = hidden.standard_normal((settings.days, 1))
    wave = np.sin(speed * factor + phase) - np.sin(phase) * np.exp(-(speed**2) / 2)
    return settings.nonlinear * _OWN * (slope * factor + wave)


def _spread_factor(shocks: np.ndarray, settings: PriceSimulation, scale: float) -> np.ndarray:
    if settings.no_edge:
        return _compound(shocks)
    phi = 0.5 ** (1 / settings.half_life)
    spread = autoregression(shocks, phi)
    spread[int(0.7 * settings.days) :] += (
        settings.break_size * scale * _SPREAD / np.sqrt(1 - phi**2)
    )
    return np.exp(spread)


def _with_gaps(closes: np.ndarray, share: float, rng: np.random.Generator) -> np.ndarray:
    days, assets = closes.shape
    for asset in rng.permutation(assets)[: round(share * assets)]:
        closes[: rng.integers(days // 3 + 1) * rng.integers(2), asset] = np.nan
        for start in rng.integers(days, size=days // 250 + 1):
            closes[start : start + rng.geometric(0.2), asset] = np.nan
    return closes
