"""Which stocks a fit may use, and which of them it trades."""

import zlib
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from relval.data import Prices
from relval.errors import DataError, SettingsError, suggest
from relval.trading import PriceLimit, TradingTerms, is_liquid, market_of
from relval.trading.execution.market import CAN_BUY, CAN_SELL, MEMBER
from relval.walkforward import once_per_fold

PAPER_STOCKS = ("600000", "600019", "000016", "000089")
FEWEST_STOCKS = 3
FEWEST_RETURNS = 60
RECENT = 63


def members_on(prices: Prices, bar: int) -> np.ndarray | None:
    """Return the (assets,) members on one bar; None if there is no universe."""
    return None if prices.members is None else prices.members[bar]


def could_fill(prices: Prices, limit: PriceLimit) -> np.ndarray:
    """Mark the (bars, assets) after which an order of either side would have filled."""
    needed = CAN_BUY | CAN_SELL | MEMBER
    free = market_of(prices, TradingTerms(), limits=limit).status[2:] & needed == needed
    return np.vstack([free, np.zeros_like(prices.closes[:1], bool)])


def investable(past: Prices, bars: int, min_traded: float) -> Prices:
    """Take the assets that traded too little over the last `bars` out of the universe."""
    return _liquid_members(past, bars, min_traded) if min_traded else past


@once_per_fold
def _liquid_members(past: Prices, bars: int, min_traded: float) -> Prices:
    liquid = is_liquid(past.rows(slice(-bars, None)), min_traded)
    members = np.ones(past.closes.shape, bool) if past.members is None else past.members.copy()
    members[-1] &= liquid
    return replace(past, members=members)


def eligible(returns: np.ndarray, members: np.ndarray | None = None) -> np.ndarray:
    """Return the members with enough returns, some variety among them, and a recent move."""
    moved = np.abs(returns) > 0
    enough = np.isfinite(returns).sum(axis=0) >= FEWEST_RETURNS
    lively = (moved.sum(axis=0) >= FEWEST_RETURNS // 2) & moved[-RECENT:].any(axis=0)
    return np.flatnonzero(enough & lively & (True if members is None else members))


def require_universe(
    returns: np.ndarray, cutoff: object, members: np.ndarray | None = None
) -> np.ndarray:
    """The `eligible` columns, or a refusal where they are too few to build twins from."""
    universe = eligible(returns, members)
    if len(universe) < FEWEST_STOCKS:
        raise DataError(
            f"Twins need at least {FEWEST_STOCKS} stocks that each have {FEWEST_RETURNS} "
            f"returns and still move, but on {cutoff} there are {len(universe)}. Add stocks, or "
            "choose other dates with --start and --end. For two stocks, use `relval pairs`."
        )
    return universe


def named_targets(targets: Sequence[object], assets: Sequence[str]) -> list[str]:
    """The names in ``--targets``; none if it is a count. A ticker wins over a count."""
    names = [str(target) for target in targets]
    if len(names) == 1 and names[0] not in assets and _is_count(names[0]):
        return []
    for name in names:
        if name not in assets:
            raise SettingsError(f"--targets: there is no stock {name!r}. {suggest(name, assets)}")
    return names


def choose_targets(
    targets: Sequence[object], assets: Sequence[str], universe: np.ndarray
) -> np.ndarray:
    """The positions within `universe` of the stocks that ``--targets`` asks for; all by default."""
    names = [assets[column] for column in universe]
    if named := set(named_targets(targets, assets)):
        return np.flatnonzero([name in named for name in names])
    return np.sort(in_sample_order(names)[: int(str(targets[0])) if targets else None])


def in_sample_order(names: Sequence[str]) -> np.ndarray:
    """Order stocks so that the first few are a fair sample: the paper's, then by a name's hash.

    A stock's rank owes nothing to its prices, or to which other stocks are in the file.
    """
    keys = [(name[:6] not in PAPER_STOCKS, zlib.crc32(name.encode())) for name in names]
    return np.array(sorted(range(len(names)), key=keys.__getitem__), int)


def _is_count(text: str) -> bool:
    """Six digits, or a leading zero, make a mistyped ticker."""
    return text.isdecimal() and len(text) < 6 and not text.startswith("0")
