"""Feature groups beyond the write-up's. Prices are in basis points, and flows in matched sizes."""

import numpy as np

from relval.auction.day import BP, HORIZON, PHASES, TICK_SECONDS, TICKS, Day
from relval.auction.feature_groups.group import Columns, group
from relval.auction.feature_groups.writeup import (
    book_imbalance,
    mid_price,
    signed_imbalance,
    spread,
)


def imbalance_share(day: Day) -> np.ndarray:
    """The signed imbalance as a share of all the money in the auction, from -1 to 1."""
    return signed_imbalance(day) / (day.matched_size + day.imbalance_size)


def above_wap(day: Day, price: np.ndarray) -> np.ndarray:
    """A price less the wap, in basis points."""
    return (price - day.wap) * BP


@group(memory=1)
def linear(day: Day) -> Columns:
    """The few book and auction terms that a straight line can use: three prices, three shares."""
    yield "mid_gap", above_wap(day, mid_price(day))
    yield "reference_gap", above_wap(day, day.reference_price)
    yield "near_gap", above_wap(day, day.near_price)
    yield "book_lean", book_imbalance(day)
    yield "auction_lean", imbalance_share(day)
    yield "auction_lean_change", day.diff(imbalance_share(day))


@group(memory=TICKS - 1)
def risk(day: Day) -> Columns:
    """Signs of how large the next minute's move will be. Half a basis point keeps logs finite."""
    width = spread(day) * BP
    volatility = np.log(day.running_mean(np.abs(day.diff(day.wap))) * BP + 0.5)
    yield "tick", day.seconds_in_bucket / TICK_SECONDS
    yield "log_spread", np.log(width + 0.5)
    yield "log_day_spread", np.log(day.running_mean(width) + 0.5)
    yield "log_day_volatility", volatility
    yield "log_settled_volatility", volatility * np.minimum(day.seconds_in_bucket / 200, 1)
    yield "spread_day_ratio", width / day.running_mean(width)


@group(memory=12)
def flow(day: Day) -> Columns:
    """What has just happened to the price and to the auction, in units that stocks share."""
    mid, signed = mid_price(day), signed_imbalance(day)
    size, depth = day.matched_size + day.imbalance_size, day.bid_size + day.ask_size
    yield "imbalance_over_depth", signed / depth
    yield "reference_in_spread", (day.reference_price - mid) / spread(day)
    for ticks in (1, 3, 6, 12):
        yield f"mid_return_{ticks}", day.ret(mid, ticks) * BP
        yield f"imbalance_flow_{ticks}", day.diff(signed, ticks) / size
        yield f"matched_flow_{ticks}", day.diff(day.matched_size, ticks) / size
    for ticks in (1, 3):
        yield f"wap_return_{ticks}", day.ret(day.wap, ticks) * BP
        yield f"near_return_{ticks}", day.ret(day.near_price, ticks) * BP
        yield f"book_change_{ticks}", day.diff(book_imbalance(day), ticks)


@group(memory=TICKS - 1)
def phase(day: Day) -> Columns:
    """Means since the phase began, at second 0, 300 or 480, and since the day did."""
    yield "phase", (day.seconds_in_bucket >= PHASES[1:]).sum(axis=1, keepdims=True)
    series = {
        "imbalance_share": imbalance_share(day),
        "book": book_imbalance(day),
        "reference_gap": above_wap(day, day.reference_price),
    }
    for name, values in series.items():
        mean = day.running_mean(values, by_phase=True)
        yield f"{name}_phase_mean", mean
        yield f"{name}_phase_gap", values - mean
    yield "wap_phase_gap", -above_wap(day, day.running_mean(day.wap, by_phase=True))
    yield (
        "matched_phase_ratio",
        day.matched_size / day.running_mean(day.matched_size, by_phase=True),
    )


@group(memory=HORIZON)
def cross(day: Day) -> Columns:
    """Each stock against the others at its tick: by rank, against the mean, against the index."""
    series = {
        "wap": (day.wap - 1) * BP,
        "wap_return_1": day.ret(day.wap, 1) * BP,
        "wap_return_6": day.ret(day.wap, HORIZON) * BP,
        "mid_gap": above_wap(day, mid_price(day)),
        "near_gap": above_wap(day, day.near_price),
        "imbalance_share": imbalance_share(day),
    }
    for name, values in series.items():
        yield f"{name}_rank", day.rank(values)
        yield f"{name}_less_mean", values - day.mean(values)
        if day.weight is not None:
            yield f"{name}_less_index", values - day.index(values)


@group(memory=TICKS - 1)
def quotes(day: Day) -> Columns:
    """The far price, the auction's side, and how the book's width and depth have changed."""
    width, depth = spread(day) * BP, np.log(day.bid_size * day.ask_size) / 2
    yield "far_gap", above_wap(day, day.far_price)
    yield "far_less_near", (day.far_price - day.near_price) * BP
    yield "auction_side", day.imbalance_buy_sell_flag
    yield "auction_side_mean", day.running_mean(day.imbalance_buy_sell_flag)
    yield "reference_return_1", day.ret(day.reference_price) * BP
    yield "spread_change", day.diff(width)
    yield "spread_return", day.ret(width)
    yield "spread_over_least", width / np.fmin.accumulate(np.where(width > 0, width, np.nan))
    yield "log_size_ratio", np.log(day.bid_size / day.ask_size)
    yield "log_depth_day_gap", depth - day.running_mean(depth)


@group(memory=None)
def revealed(day: Day) -> Columns:
    """Yesterday's targets: at this second, at the last one, and on average."""
    yield "revealed_target", day.revealed
    yield "revealed_last", day.revealed[-1]
    yield "revealed_mean", day.running_mean(day.revealed)[-1]
    yield "revealed_mean_size", day.running_mean(np.abs(day.revealed))[-1]
