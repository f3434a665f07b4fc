"""What can be traded at each close, and at what mark."""

from typing import NamedTuple

import numpy as np

from relval.data import forward_filled, simple_returns
from relval.kernels import inline_kernel, kernel

CAN_BUY, CAN_SELL = 1, 2

_KNOWN_LIMITS = (0.05, 0.07, 0.1, 0.15, 0.2, 0.3)
_UNDER, _OVER = 0.0025, 0.005  # limit prices are rounded to the tick, and so are adjusted closes


class Tradability(NamedTuple):
    """Closes as the ledger and the rules see them.

    Attributes
    ----------
    marks : (days, assets) the last traded price; NaN before the first.
    access : (days, assets) `CAN_BUY` and `CAN_SELL` as bits. Zero where there was no trade: a
        carried price never fills an order.
    """

    marks: np.ndarray
    access: np.ndarray


def tradability(
    closes: np.ndarray, limit: float | np.ndarray = 0.0, before: np.ndarray | None = None
) -> Tradability:
    """Work out marks and access.

    Parameters
    ----------
    closes : (days, assets), NaN where there was no trade.
    limit : the daily price limit, one or (days,); 0 for none. Nobody can buy a close locked at the
        upper limit, or sell one at the lower.
    before : (assets,) the marks of the day before the first.
    """
    before = np.full(closes.shape[1], np.nan) if before is None else before
    limits = np.full(len(closes), limit, dtype=float)
    return Tradability(*_marks_and_access(np.array(closes, float), limits, np.array(before, float)))


def last_marks(closes: np.ndarray) -> np.ndarray:
    """Each asset's last traded price in `closes`; NaN if it has none."""
    return forward_filled(closes)[-1].copy()


@inline_kernel
def can_fill(access: int, change: float) -> bool:
    """Whether a holding can change by so many shares at a close with this access."""
    return change == 0 or (access & (CAN_BUY if change > 0 else CAN_SELL)) != 0


def recognise_limit(closes: np.ndarray, given: float | None = None) -> float:
    """The `given` limit; or else the one at which daily moves pile up, or 0 if there is none.

    Moves at a limit outnumber both those just inside it and all those beyond it. No smooth tail,
    fat or thin, does both.
    """
    if given is not None:
        return given
    moves = np.abs(simple_returns(closes))
    moves = moves[moves > _KNOWN_LIMITS[0] / 2]
    for limit in _KNOWN_LIMITS:
        edges = [limit - 2 * _UNDER - _OVER, limit - _UNDER, limit + _OVER, np.inf]
        inside, at, beyond = np.histogram(moves, edges)[0]
        if at >= 10 and at > 2 * inside and at > 2 * beyond:
            return limit
    return 0.0


@kernel
def _marks_and_access(
    closes: np.ndarray, limits: np.ndarray, last: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    access = np.zeros(closes.shape, np.int8)
    for day in range(closes.shape[0]):
        for asset in range(closes.shape[1]):
            if not np.isnan(closes[day, asset]):
                move, limit = closes[day, asset] / last[asset] - 1, limits[day]
                locked = limit > 0 and limit - _UNDER <= abs(move) <= limit + _OVER
                access[day, asset] = (
                    (CAN_SELL if move > 0 else CAN_BUY) if locked else CAN_BUY | CAN_SELL
                )
                last[asset] = closes[day, asset]
            closes[day, asset] = last[asset]
    return closes, access
