"""The z-score rule for a book of pairs, as a kernel that can stop on any bar and go on from there.

It only decides. What fills is up to the execution kernel, which it calls on each bar.
"""

from typing import NamedTuple, Self

import numpy as np

from relval.kernels import inline_kernel, lean_kernel
from relval.pairs.settings import RuleSettings
from relval.store import storable
from relval.trading.execution.kernel import Positions, execute_bar
from relval.trading.execution.market import FRESH, MEMBER, Market, at

NONE, ENTRY, REHEDGE, STOP, MEAN, TIME, END, HALT, LEFT, DELISTED = range(10)
REASONS = ("hold", "entry", "rehedge", "stop", "mean", "time", "end", "halt", "left", "delisted")
"""By code. The last is also that of the ledger's own settlements, whose code is -1."""
LONGEST_HALT = 5
"""The bars without a trade in one leg after which the other leaves alone."""
AGE, ORDER, IDLE = range(3)
"""The columns of `PairBook.standing`."""


@storable("pairs.levels")
class Thresholds(NamedTuple):
    """A `RuleSettings`, for the kernel."""

    entry: float
    stop: float
    max_days: int
    gross: float
    rehedge: float

    @classmethod
    def of(cls, rule: RuleSettings) -> Self:
        """Take the rule's settings."""
        return cls(*(getattr(rule, name) for name in cls._fields))


@storable("pairs.trade")
class PairPosition(NamedTuple):
    """A pair's shares, held and wanted; its age and order; and the bars of any halt."""

    held_a: float = 0.0
    held_b: float = 0.0
    want_a: float = 0.0
    want_b: float = 0.0
    age: int = 0
    order: int = NONE
    idle: int = 0

    @property
    def is_unwinding(self) -> bool:
        """Whether it is leaving one leg at a time, since the other can't be traded."""
        return self.order >= STOP and (
            bool(self.want_a or self.want_b) or not (self.held_a and self.held_b)
        )


class PairSignals(NamedTuple):
    """What the rule sees, as (pairs, bars). `may_enter` is False where a forecast forbids it."""

    z: np.ndarray
    hedge: np.ndarray
    may_enter: np.ndarray


class PairBook(NamedTuple):
    """Pairs in one account. Pair ``i`` has the legs ``2 i`` and ``2 i + 1``.

    Attributes
    ----------
    levels : (pairs, 5) the `Thresholds`.
    standing : (pairs, 3) the age, the order and the idle bars of a `PairPosition`.
    after : (pairs,) the earlier pair of the same assets that must be flat before it enters, or -1.
    reasons, wanted : (bars, pairs) and (bars, legs): each bar's orders; NaN for a leg with none.
    first_flat : (pairs,) the first bar on which it held nothing, or else the count of bars.
    """

    positions: Positions
    levels: np.ndarray
    standing: np.ndarray
    after: np.ndarray
    reasons: np.ndarray
    wanted: np.ndarray
    first_flat: np.ndarray


@lean_kernel
def trade_pairs(market: Market, signals: PairSignals, book: PairBook, last: int) -> None:
    """On each bar, execute the orders that stand, and then decide on each pair.

    An entry that can't fill is dropped, and an exit is sent until it has filled. `last` is the bar
    by which everything must be closed, or -1 for none.
    """
    shares, wanted, standing, bars = (
        book.positions.shares,
        book.positions.wanted,
        book.standing,
        len(book.reasons),
    )
    book.first_flat[:] = bars
    for bar in range(bars):
        execute_bar(market, bar + 1, book.positions)
        for pair in range(len(standing)):
            a, b, order = 2 * pair, 2 * pair + 1, standing[pair, ORDER]
            status = (
                market.status[bar + 1, book.positions.asset[a]]
                & market.status[bar + 1, book.positions.asset[b]]
            )
            standing[pair, AGE] = 0 if order == ENTRY else standing[pair, AGE] + 1
            standing[pair, IDLE] = 0 if status & FRESH else standing[pair, IDLE] + 1
            if shares[a] == 0 and shares[b] == 0:
                book.first_flat[pair] = min(book.first_flat[pair], bar)
                is_free = book.after[pair] < 0 or book.first_flat[book.after[pair]] <= bar
                order = NONE
                if status & FRESH and status & MEMBER and is_free and (last < 0 or bar <= last - 2):
                    order = _enter(market, signals, book, pair, bar)
            else:
                if order < STOP:
                    order = _exit_reason(signals, book, pair, bar, status, last)
                if order >= STOP:
                    _leave(market, book, pair, bar)
                elif status & FRESH:
                    order = _rehedge(market, signals, book, pair, bar)
            standing[pair, ORDER] = book.reasons[bar, pair] = order
            for leg in (a, b):
                book.wanted[bar, leg] = np.nan if wanted[leg] == shares[leg] else wanted[leg]


@inline_kernel
def _enter(market: Market, signals: PairSignals, book: PairBook, pair: int, bar: int) -> int:
    z, hedge, levels = signals.z[pair, bar], signals.hedge[pair, bar], book.levels
    if not (levels[pair, 0] <= abs(z) < levels[pair, 1] and signals.may_enter[pair, bar]):
        return NONE
    a, b = book.positions.asset[2 * pair], book.positions.asset[2 * pair + 1]
    units = (
        -np.sign(z)
        * levels[pair, 3]
        / (market.marks[bar + 1, a] + abs(hedge) * market.marks[bar + 1, b])
    )
    first = _in_lots(units, at(market.lot, bar + 1, a))
    second = _in_lots(-hedge * first, at(market.lot, bar + 1, b))
    if first == 0 or second == 0:
        return NONE
    book.positions.wanted[2 * pair], book.positions.wanted[2 * pair + 1] = first, second
    return ENTRY


@inline_kernel
def _exit_reason(
    signals: PairSignals, book: PairBook, pair: int, bar: int, status: int, last: int
) -> int:
    """The first test that holds. Those of the spread need a price for both legs."""
    shares, levels = book.positions.shares, book.levels
    toward = signals.z[pair, bar] * np.sign(shares[2 * pair])
    if shares[2 * pair] == 0 or shares[2 * pair + 1] == 0:
        return DELISTED
    if status & FRESH and toward <= -levels[pair, 1]:
        return STOP
    if status & FRESH and toward >= 0:
        return MEAN
    if book.standing[pair, AGE] + 1 >= levels[pair, 2]:
        return TIME
    if bar == last - 1:
        return END
    if not status & MEMBER:
        return LEFT
    return HALT if book.standing[pair, IDLE] >= LONGEST_HALT else NONE


@inline_kernel
def _leave(market: Market, book: PairBook, pair: int, bar: int) -> None:
    """Close both legs together; or, once time is up or a halt has lasted, those that trade."""
    positions, standing = book.positions, book.standing
    may_split = (
        standing[pair, IDLE] >= LONGEST_HALT or standing[pair, AGE] + 1 >= book.levels[pair, 2]
    )
    may_split |= positions.shares[2 * pair] == 0 or positions.shares[2 * pair + 1] == 0
    for leg in range(2 * pair, 2 * pair + 2):
        if market.status[bar + 1, positions.asset[leg]] & FRESH or not may_split:
            positions.wanted[leg] = 0.0


@inline_kernel
def _rehedge(market: Market, signals: PairSignals, book: PairBook, pair: int, bar: int) -> int:
    positions, b = book.positions, 2 * pair + 1
    exact = -signals.hedge[pair, bar] * positions.shares[b - 1]
    if not abs(positions.shares[b] - exact) > book.levels[pair, 4] * abs(positions.shares[b]):
        return NONE
    whole = _in_lots(exact, at(market.lot, bar + 1, positions.asset[b]))
    if whole == 0 or whole == positions.shares[b]:
        return NONE
    positions.wanted[b] = whole
    return REHEDGE


@inline_kernel
def _in_lots(shares: float, lot: float) -> float:
    return np.rint(shares / lot) * lot if lot > 0 else shares
