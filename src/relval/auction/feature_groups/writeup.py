"""The write-up's features, under its column names. docs/auction.md lists where they differ."""

from itertools import combinations

import numpy as np

from relval.auction import kernels
from relval.auction.day import PRICES, SIZES, TICK_SECONDS, TICKS, Day
from relval.auction.feature_groups.group import Columns, group
from relval.auction.feature_groups.profiles import STATISTICS

_QUOTES = ("ask_price", "bid_price", "ask_size", "bid_size")
_LAGS = (1, 3, 5, 10)
_WINDOWS = (3, 5, 10)


def mid_price(day: Day) -> np.ndarray:
    """Halfway from the bid to the ask."""
    return (day.ask_price + day.bid_price) / 2


def spread(day: Day) -> np.ndarray:
    """The ask less the bid."""
    return day.ask_price - day.bid_price


def signed_imbalance(day: Day) -> np.ndarray:
    """The auction's unmatched money, positive for buyers."""
    return day.imbalance_buy_sell_flag * day.imbalance_size


def book_imbalance(day: Day) -> np.ndarray:
    """The continuous book's lean, from -1 for all asks to 1 for all bids."""
    return kernels.contrast(day.bid_size, day.ask_size)


@group(memory=0)
def book(day: Day) -> Columns:
    """Ratios, sums and products of the quotes and the auction's sizes."""
    yield "imbalance_ratio", day.imbalance_size / day.matched_size
    yield "imbalance_buy_sell_size", signed_imbalance(day)
    yield "bid_price_over_ask_price", day.bid_price / day.ask_price
    yield "bid_ask_volume_diff", day.ask_size - day.bid_size
    yield "ask_x_size", day.ask_size * day.ask_price
    yield "bid_x_size", day.bid_size * day.bid_price
    yield "volume", day.ask_size + day.bid_size
    yield "mid_price", mid_price(day)
    yield "liquidity_imbalance", book_imbalance(day)
    yield "matched_imbalance", kernels.contrast(day.imbalance_size, day.matched_size)
    yield "size_imbalance", day.bid_size / day.ask_size


@group(memory=0)
def pairs(day: Day) -> Columns:
    """(a - b) / (a + b) for each two prices."""
    for a, b in combinations(PRICES, 2):
        yield f"{a}_{b}_imb", kernels.contrast(day[a], day[b])


@group(memory=0)
def triplets(day: Day) -> Columns:
    """(max - mid) / (mid - min) for each three prices, and each three sizes."""
    for names in (("ask_price", "bid_price", "wap", "reference_price"), SIZES):
        for a, b, c in combinations(names, 3):
            yield f"{a}_{b}_{c}_imb2", kernels.triplet(day[a], day[b], day[c])


@group(memory=6)
def pressure(day: Day) -> Columns:
    """Spread, depth and momentum."""
    width, depth = spread(day), day.bid_size + day.ask_size
    if day.weight is not None:
        yield "stock_weights", day.weight
        yield "weighted_wap", day.weight * day.wap
    yield "wap_momentum", day.ret(day.wap, 6)  # the weight cancels
    yield "imbalance_momentum", day.diff(day.imbalance_size) / day.matched_size
    yield "price_spread", width
    yield "spread_intensity", day.diff(width)
    yield "price_pressure", day.imbalance_size * width
    yield "market_urgency", width * book_imbalance(day)
    yield "depth_pressure", (day.ask_size - day.bid_size) * (day.far_price - day.near_price)
    yield "spread_depth_ratio", width / depth
    move = day.diff(mid_price(day), 5)
    yield "mid_price_movement", np.subtract(move > 0, move < 0, dtype=float)
    yield "micro_price", (day.bid_price * day.ask_size + day.ask_price * day.bid_size) / depth
    yield "relative_spread", width / day.wap


@group(memory=0)
def moments(day: Day) -> Columns:
    """Mean, SD, skew and excess kurtosis across the prices, and across the sizes."""
    for kind, names in (("prices", PRICES), ("sizes", SIZES)):
        found = kernels.sample_moments(np.array([day[name].ravel() for name in names]))
        for statistic, values in zip(("mean", "std", "skew", "kurt"), found, strict=True):
            yield f"all_{kind}_{statistic}", values.reshape(day.present.shape)


@group(memory=max(_LAGS))
def lags(day: Day) -> Columns:
    """Earlier values, returns and changes."""
    levels = {name: day[name] for name in ("matched_size", "reference_price")}
    for name, values in (levels | {"imbalance_buy_sell_size": signed_imbalance(day)}).items():
        for ticks in _LAGS:
            yield f"{name}_shift_{ticks}", day.lag(values, ticks)
            yield f"{name}_ret_{ticks}", day.ret(values, ticks)
    weighted = {} if day.weight is None else {"weighted_wap": day.weight * day.wap}
    quotes = {name: day[name] for name in _QUOTES}
    for name, values in (quotes | weighted | {"price_spread": spread(day)}).items():
        for ticks in _LAGS:
            yield f"{name}_diff_{ticks}", day.diff(values, ticks)
    leads = {kind: day[f"bid_{kind}"] - day[f"ask_{kind}"] for kind in ("price", "size")}
    for ticks in _WINDOWS:
        for kind, lead in leads.items():
            yield f"{kind}_change_diff_{ticks}", day.diff(lead, ticks)


@group(memory=2 * max(_WINDOWS) - 1)
def rolling(day: Day) -> Columns:
    """The mean and SD, over n ticks, of each quote's n-tick change."""
    for ticks in _WINDOWS:
        for name in _QUOTES:
            mean, sd = day.rolling(day.diff(day[name], ticks), ticks)
            yield f"rolling_diff_{name}_{ticks}", mean
            yield f"rolling_std_diff_{name}_{ticks}", sd


@group(memory=0)
def clock(day: Day) -> Columns:
    """The time. ``dow`` is the day number modulo 5, which holidays shift against the weekday."""
    yield "dow", np.array(day.date_id % 5.0)
    yield "seconds", day.seconds_in_bucket % 60
    yield "minute", day.seconds_in_bucket // 60
    yield "time_to_market_close", (TICKS - 1) * TICK_SECONDS - day.seconds_in_bucket


@group(memory=0)
def stock(day: Day) -> Columns:
    """Each stock's usual quotes."""
    assert day.profile is not None
    for name, values in zip(STATISTICS, day.profile, strict=True):
        yield f"global_{name}", values
