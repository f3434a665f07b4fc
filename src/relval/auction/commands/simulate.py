"""Closing auctions with a planted signal whose best possible forecast is known.

A stock's log wap moves from tick t to the next by ``size[t] * (drift[t] + shock[t])``, with

    drift[t] = -BOOK * book[t] + NEAR * near[t].

`book` and `near` are Gaussian AR(1)s that can be read off the row: the first from the bid and ask
sizes, the second from the near price, which appears at second 300. `size` is the stock's
volatility times a fixed pattern over the day. The shocks are symmetric, so the target's median
given the past equals its mean: the drifts expected over the next six ticks, less the index's.
No forecast has a lower expected MAE.

Two other signals can take that drift's place, and neither shows in the stock's own row:

    order: drift[t] = ORDER * (book[t - 7] - book[t - 11])
    peers: drift[t] = BOOK * book[t] of the stock whose id is one less
"""

from typing import NamedTuple

import numpy as np
import polars as pl
from numpy.lib.stride_tricks import sliding_window_view

from relval.auction.day import BP, HORIZON, PHASES, TICK_SECONDS, TICKS
from relval.auction.settings import AuctionSimulation
from relval.settings import with_settings
from relval.simulation.processes import autoregression, check_size, fat_tailed

_BOOK, _BOOK_PHI = 0.20, 0.45
_NEAR, _NEAR_PHI = 0.075, 0.9
_ORDER, _ORDER_LAGS = 0.15, (7, 11)
_VOLATILITY, _MARKET = 2.95, 1.5  # basis points a tick
_STEPS = TICKS + HORIZON - 1  # the last targets reach past the last row
_OPEN = PHASES[1] // TICK_SECONDS
_PATTERN = np.interp(
    np.arange(_STEPS), [0, 8, 26, 28, 29, 30, 36, 59], [1.35, 1.0, 0.85, 1.0, 3.4, 1.3, 0.9, 0.9]
)[:, None]
_MISSING, _PRICELESS, _NO_FAR, _WILD_FAR = 0.01, 0.0005, 0.015, 0.0002

_LAYOUT = (
    "stock_id", "date_id", "seconds_in_bucket", "imbalance_size", "imbalance_buy_sell_flag",
    "reference_price", "matched_size", "far_price", "near_price", "bid_price", "bid_size",
    "ask_price", "ask_size", "wap", "target", "time_id", "row_id",
)  # fmt: skip


class _Stocks(NamedTuple):
    """What doesn't change from day to day, as (stocks,) arrays."""

    weight: np.ndarray
    volatility: np.ndarray
    spread: np.ndarray
    depth: np.ndarray
    matched: np.ndarray


@with_settings(AuctionSimulation)
def simulate(settings: AuctionSimulation) -> pl.DataFrame:
    """Simulate rows in the layout of the competition's train.csv, with its quirks.

    Some stock-days are missing and a few have no prices; far and near prices are blank before
    second 300, and a few far prices are wild. With ``no_edge`` the best forecast is zero. More
    days extend a file and don't change it.

    >>> simulate(days=2, assets=3, truth=True).select("target", "best_forecast").shape
    (330, 2)
    """
    check_size(settings.days * settings.assets * TICKS * 4)
    stocks = _stocks(np.random.default_rng(settings.seed), settings.assets)
    days = [_day(date, stocks, settings) for date in range(settings.days)]
    second = pl.col("seconds_in_bucket")
    rows = pl.concat(days, rechunk=True).with_columns(
        pl.col("imbalance_buy_sell_flag").cast(pl.Int64),
        time_id=pl.col("date_id") * TICKS + second // TICK_SECONDS,
        row_id=pl.concat_str("date_id", second, "stock_id", separator="_"),
    )
    return rows.select(*_LAYOUT, *(["best_forecast", "weight"] if settings.truth else []))


def _stocks(rng: np.random.Generator, count: int) -> _Stocks:
    size, risk, own, deep = rng.standard_normal((4, count))
    weight = np.exp(0.8 * size)
    return _Stocks(
        weight=weight / weight.sum(),
        volatility=_VOLATILITY * np.exp(0.3 * risk),
        spread=3.3 / BP * np.exp(0.5 * risk + 0.25 * own),
        depth=27e3 * np.exp(0.4 * size + 0.5 * deep),
        matched=12.5e6 * np.exp(size),
    )


def _day(date: int, stocks: _Stocks, settings: AuctionSimulation) -> pl.DataFrame:
    rng = np.random.default_rng([settings.seed, date + 1])
    count = len(stocks.weight)
    listed, priced = rng.random(count) >= _MISSING, rng.random(count) >= _PRICELESS
    listed[:2] = priced[:2] = True
    share = stocks.weight * listed * priced
    share /= share.sum()

    book, near = _state(rng, count, _BOOK_PHI), _state(rng, count, _NEAR_PHI)
    near[:_OPEN] = 0
    size = stocks.volatility * _PATTERN
    edge = 0.0 if settings.no_edge else 1.0
    shocks = fat_tailed(rng, size.shape, 4) * np.exp(0.3 * rng.standard_normal(count) - 0.09)
    drift, expected = _signal(settings.signal, book, near, size)
    moves = size * (edge * drift + shocks)
    moves += _MARKET * _PATTERN * rng.standard_normal((_STEPS, 1))
    wap = np.exp(np.vstack([np.zeros(count), moves.cumsum(axis=0)]) / BP).round(6)
    returns = (wap[HORIZON:] / wap[:-HORIZON] - 1) * BP
    best = edge * expected

    columns = _quotes(rng, stocks, wap[:TICKS], book[:TICKS])
    columns |= _auction(rng, stocks, columns, near[:TICKS])
    columns["target"] = (returns - (returns * share).sum(axis=1, keepdims=True)).round(6)
    for name in columns.keys() - {"bid_size", "ask_size", "imbalance_buy_sell_flag"}:
        columns[name] = np.where(priced, columns[name], np.nan)
    columns |= {
        "best_forecast": best - (best * share).sum(axis=1, keepdims=True),
        "weight": stocks.weight,
        "stock_id": np.arange(count),
        "date_id": np.array(date),
        "seconds_in_bucket": np.arange(TICKS)[:, None] * TICK_SECONDS,
    }
    rows = {k: np.broadcast_to(v, (TICKS, count))[:, listed].ravel() for k, v in columns.items()}
    return pl.DataFrame(rows, nan_to_null=True)


def _signal(
    kind: str, book: np.ndarray, near: np.ndarray, size: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The drift at each step, and the move that it is expected to add to each target."""
    if kind == "order":
        late, early = (np.pad(book, [(ago, 0), (0, 0)])[:_STEPS] for ago in _ORDER_LAGS)
        drift = _ORDER * (late - early)
        return drift, sliding_window_view(size * drift, HORIZON, axis=0).sum(axis=2)
    if kind == "peers":
        other = np.roll(book, 1, axis=1)
        return _BOOK * other, _BOOK * _expected(other, _BOOK_PHI, size)
    expected = _NEAR * _expected(near, _NEAR_PHI, size) - _BOOK * _expected(book, _BOOK_PHI, size)
    return _NEAR * near - _BOOK * book, expected


def _state(rng: np.random.Generator, count: int, phi: float) -> np.ndarray:
    """A Gaussian AR(1) with unit variance, as (steps, stocks)."""
    return autoregression(rng.standard_normal((_STEPS, count)) * np.sqrt(1 - phi**2), phi)


def _expected(state: np.ndarray, phi: float, size: np.ndarray) -> np.ndarray:
    """The expected sum of ``size * state`` over a target's ticks, given the state at the first."""
    return state[:TICKS] * sum(phi**k * size[k : k + TICKS] for k in range(HORIZON))


def _quotes(
    rng: np.random.Generator, stocks: _Stocks, wap: np.ndarray, book: np.ndarray
) -> dict[str, np.ndarray]:
    """The continuous book: a bid and an ask whose weighted price is the wap."""
    width, depth = np.exp(rng.standard_normal((2, *wap.shape)) * [[[0.3]], [[0.6]]])
    spread, depth = stocks.spread * width, stocks.depth * depth
    bid_size, ask_size = depth * np.exp(0.75 * book), depth * np.exp(-0.75 * book)
    bid = wap - spread * bid_size / (bid_size + ask_size)
    return {
        "wap": wap,
        "bid_price": bid.round(6),
        "ask_price": (bid + spread).round(6),
        "bid_size": bid_size.round(2),
        "ask_size": ask_size.round(2),
    }


def _auction(
    rng: np.random.Generator, stocks: _Stocks, quotes: dict[str, np.ndarray], near: np.ndarray
) -> dict[str, np.ndarray]:
    """The auction's book. Only its near price says anything new about the future."""
    wap, bid, ask = (quotes[name] for name in ("wap", "bid_price", "ask_price"))
    late = np.arange(TICKS)[:, None] >= _OPEN
    lean = _state(rng, wap.shape[1], 0.9985)[:TICKS]
    lean = np.where(late, 0.98 * lean + 0.2 * near, lean) + 0.09
    flag = np.sign(lean) * (np.abs(lean) > 0.215)
    growth = (rng.exponential(0.015, wap.shape) * _PATTERN[:TICKS] ** 2).cumsum(axis=0)
    matched = stocks.matched * np.exp(growth - 0.45 + 0.4 * rng.standard_normal(wap.shape[1]))
    reference = (bid + ask) / 2 + (ask - bid) * (0.2 * lean + 0.6 * rng.standard_normal(wap.shape))
    near_price = wap + 8 * stocks.volatility * near / BP
    far_price = near_price + 10 * stocks.volatility * (lean + fat_tailed(rng, wap.shape, 3)) / BP
    chance = rng.random(wap.shape)
    far_price = np.where(chance < _WILD_FAR, np.exp(rng.uniform(-9, 6, wap.shape)), far_price)
    return {
        "imbalance_buy_sell_flag": flag,
        "imbalance_size": (0.15 * matched * lean * flag).round(2) + 0.0,
        "matched_size": matched.round(2),
        "reference_price": reference.round(6).clip(bid, ask),
        "near_price": np.where(late, near_price.round(6), np.nan),
        "far_price": np.where(late & (chance < 1 - _NO_FAR), far_price.round(6), np.nan),
    }
