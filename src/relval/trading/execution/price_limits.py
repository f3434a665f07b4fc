"""Daily price limits. Nobody can buy at the upper one, or sell at the lower."""

import functools
import re
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from relval.data import Prices, forward_filled, simple_returns
from relval.kernels import inline_kernel
from relval.store import storable

MAIN, CHINEXT, STAR, BEIJING = range(4)
CHINEXT_REFORM = np.datetime64("2020-08-24")
TICK = 0.01

_BOARDS = {"30": CHINEXT, "68": STAR, "43": BEIJING, "83": BEIJING, "87": BEIJING, "92": BEIJING}
_CODE = re.compile(r"(?i)(?:s[hz]|bj)?\.?(\d{6})(?:\.(?:s[hzs]|bj|xsh[ge]))?")
_CHINA = 0.1
_KNOWN_LIMITS = (0.05, 0.07, 0.1, 0.15, 0.2, 0.3)
_UNDER, _OVER = 0.0025, 0.005  # limit prices are rounded to the tick, and so are adjusted closes
_MOST_OVERSHOT = 0.02  # of the closes at a limit; quoted prices never pass one, but adjusted do


@storable("trading.price_limit")
class PriceLimit(NamedTuple):
    """A market's daily limit.

    Attributes
    ----------
    usual : as a share of the previous close; 0 for none.
    by_board : whether China's boards and special treatment have their own.
    exact : whether prices are as quoted, so that a limit is met to the tick.
    """

    usual: float = 0.0
    by_board: bool = False
    exact: bool = False


@functools.lru_cache(8)
def boards(assets: tuple[str, ...]) -> np.ndarray:
    """Return the board that each asset's code would be on, were it Chinese."""
    codes = (_CODE.fullmatch(asset) for asset in assets)
    return np.array([_BOARDS.get(code[1][:2], MAIN) if code else MAIN for code in codes], np.int8)


def has_chinese_codes(assets: Sequence[str]) -> bool:
    """Whether any asset is named by six digits."""
    return any(map(_CODE.fullmatch, assets))


def recognise_limit(past: Prices, given: float | None = None, *, china: bool = False) -> PriceLimit:
    """Return the `given` limit; or else the one at which moves pile up, if there is one.

    Moves at a limit outnumber both those just inside it and all those beyond it. No smooth tail,
    fat or thin, does both. A recognised 10% among six-digit codes is taken for China's.
    """
    usual, is_main = given, boards(past.assets) == MAIN
    if usual is None:
        usual = (
            _CHINA if _piles_up_at(past.closes[:, is_main]) == _CHINA else _piles_up_at(past.closes)
        )
        china = usual == _CHINA and has_chinese_codes(past.assets)
    return PriceLimit(
        usual, china, china and _is_quoted(past.quoted[:, is_main], past.quoted, usual)
    )


@inline_kernel
def own_limit(usual: float, board: int, reformed: bool, narrow: bool) -> float:
    """Return a Chinese stock's limit. `reformed` is whether ChiNext's has been widened by then."""
    if board == STAR or (board == CHINEXT and reformed):
        return 0.2
    if board == BEIJING:
        return 0.3
    return usual / 2 if narrow else usual


@inline_kernel
def is_locked(price: float, previous: float, limit: float, exact: bool) -> bool:
    """Whether a quoted price stands at a limit. One far beyond it was free that day."""
    move = price / previous - 1
    bound = np.floor(previous * (1 + np.sign(move) * limit) / TICK + 0.5 + 1e-6) * TICK
    ticks_beyond = (price - bound) * np.sign(move) / TICK
    if exact:
        return move != 0 and -0.5 < ticks_beyond < 1.5
    in_cents = abs(price / TICK - round(price / TICK)) < 1e-3 and abs(move) > limit / 2
    return limit - _UNDER <= abs(move) <= limit + _OVER or (in_cents and abs(ticks_beyond) < 1.5)


def _piles_up_at(closes: np.ndarray) -> float:
    moves = np.abs(simple_returns(closes))
    moves = moves[moves > _KNOWN_LIMITS[0] / 2]
    for limit in _KNOWN_LIMITS:
        edges = [limit - 2 * _UNDER - _OVER, limit - _UNDER, limit + _OVER, np.inf]
        inside, at, beyond = np.histogram(moves, edges)[0]
        if at >= 10 and at > 2 * inside and at > 2 * beyond:
            return limit
    return 0.0


def _is_quoted(main: np.ndarray, every: np.ndarray, limit: float) -> bool:
    """Whether closes are in cents, and hardly ever a tick past the limit, as adjusted ones are."""
    if (np.abs(every / TICK - np.round(every / TICK)) > 0.01).any():
        return False
    bound = np.floor(forward_filled(main)[:-1] * (1 + limit) / TICK + 0.5 + 1e-6)
    beyond = np.round(main[1:] / TICK) - bound
    return bool(np.sum(beyond == 1) <= _MOST_OVERSHOT * np.sum(beyond == 0))
