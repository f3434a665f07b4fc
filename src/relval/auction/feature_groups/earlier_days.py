"""Feature groups that read earlier days. Each is blank for a stock that has none."""

import numpy as np

from relval.auction.day import BP, HORIZON, Day
from relval.auction.feature_groups.extras import above_wap, imbalance_share
from relval.auction.feature_groups.group import Columns, group
from relval.auction.feature_groups.writeup import book_imbalance, signed_imbalance, spread


@group(memory=0)
def earlier(day: Day) -> Columns:
    """The stock's earlier targets and auctions at this second, and yesterday's closing book."""
    yield "usual_target", day.usual("target")
    yield "yesterday_auction_lean", day.earlier(imbalance_share)
    yield "closing_auction_lean", day.earlier(_closing_auction_lean)
    yield "closing_book_lean", day.earlier(_closing_book_lean)
    yield "closing_near_gap", day.earlier(_closing_near_gap)
    yield "closing_wap", day.earlier(_closing_wap)


@group(memory=0)
def usual(day: Day) -> Columns:
    """Today against the stock's last ten days, so that large and small stocks share units."""
    move, depth = day.usual(_mean_move), day.usual(_mean_depth)
    matched, imbalance = day.usual("matched_size"), signed_imbalance(day)
    yield "log_usual_move", np.log(move + 0.5)
    yield "wap_over_usual_move", (day.wap - 1) * BP / move
    yield "log_matched_over_usual", np.log(day.matched_size / matched)
    yield "imbalance_over_usual", imbalance / day.usual(_mean_imbalance)
    yield "imbalance_over_usual_matched", imbalance / matched
    yield "imbalance_over_usual_depth", imbalance / depth
    yield "spread_over_usual", spread(day) / day.usual(_mean_spread)
    yield "log_depth_over_usual", np.log((day.bid_size + day.ask_size) / depth)
    yield "book_lean_over_usual_depth", (day.bid_size - day.ask_size) / depth


@group(memory=HORIZON)
def alike(day: Day) -> Columns:
    """What is happening to the stocks that have moved most like this one."""
    yield "peers_wap_return_1", day.alike(day.ret(day.wap) * BP)
    yield "peers_wap_return_6", day.alike(day.ret(day.wap, HORIZON) * BP)
    yield "peers_book_lean", day.alike(book_imbalance(day))
    yield "peers_auction_lean", day.alike(imbalance_share(day))


def _closing_auction_lean(day: Day) -> np.ndarray:
    return imbalance_share(day)[-1]


def _closing_book_lean(day: Day) -> np.ndarray:
    return book_imbalance(day)[-1]


def _closing_near_gap(day: Day) -> np.ndarray:
    return above_wap(day, day.near_price)[-1]


def _closing_wap(day: Day) -> np.ndarray:
    return (day.wap[-1] - 1) * BP


def _mean_move(day: Day) -> np.ndarray:
    return day.running_mean(np.abs(day["target"]))[-1]


def _mean_depth(day: Day) -> np.ndarray:
    return day.running_mean(day.bid_size + day.ask_size)[-1]


def _mean_imbalance(day: Day) -> np.ndarray:
    return day.running_mean(day.imbalance_size)[-1]


def _mean_spread(day: Day) -> np.ndarray:
    return day.running_mean(spread(day))[-1]
