"""The rule for a book of pairs or baskets, as a kernel that can stop on any bar and go on.

Each model gives it a score, such as the z-score, which is positive where the spread looks dear. It
only decides. What fills is up to the execution kernel, which it calls on each bar.
"""

import math
from typing import NamedTuple, Self

import numpy as np

from relval.kernels import inline_kernel, lean_kernel
from relval.pairs.settings import RuleSettings, RunSettings
from relval.store import storable
from relval.trading.execution.kernel import Positions, execute_bar, net_gain
from relval.trading.execution.market import FRESH, MEMBER, PRICED, Market, at

NONE, ENTRY, REHEDGE, STOP, MEAN, TIME, END, HALT, LEFT, FORECAST, DELISTED = range(11)
REASONS = (
    "hold", "entry", "rehedge", "stop", "mean", "time", "end", "halt", "left", "forecast",
    "delisted",
)  # fmt: skip
"""By code. The last is also that of the ledger's own settlements, whose code is -1."""
LONGEST_HALT = 5
"""The bars without a trade in one leg after which the others leave without it."""
AGE, ORDER, IDLE = range(3)
"""The columns of `PairBook.standing`."""
_ENTRY, _STOP, _MAX_DAYS, _GROSS, _REHEDGE, _EXIT, _EXIT_REASON = range(7)  # of `PairBook.levels`
_SMALLEST_PART = 0.25  # an entry that the limits would cut to less than this is dropped


@storable("pairs.levels")
class Thresholds(NamedTuple):
    """A `RuleSettings` for the kernel. A trade leaves once its score is `exit` past zero."""

    entry: float
    stop: float
    max_days: int
    gross: float
    rehedge: float
    exit: float = 0.0
    exit_reason: int = MEAN

    @classmethod
    def of(cls, rule: RuleSettings) -> Self:
        """Take the rule's settings."""
        return cls(rule.entry, rule.stop, rule.max_days, rule.gross, rule.rehedge)


@storable("pairs.limits")
class ExposureLimits(NamedTuple):
    """What no entry may take a book past, in money: net, in one asset, and over all its legs."""

    net: float = math.inf
    asset: float = math.inf
    gross: float = math.inf

    @classmethod
    def of(cls, settings: RunSettings) -> Self:
        """Take the run's limits, whose defaults follow the size of a trade."""
        net, weight = settings.max_net, settings.max_weight
        return cls(
            2 * settings.gross if net is None else net * settings.capital,
            1.5 * settings.gross if weight is None else weight * settings.capital,
        )


@storable("pairs.position")
class PairPosition(NamedTuple):
    """A pair's shares by leg, held and wanted; its age and order; and the bars of any halt."""

    held: tuple[float, ...]
    wanted: tuple[float, ...]
    age: int = 0
    order: int = NONE
    idle: int = 0

    @classmethod
    def flat(cls, legs: int) -> Self:
        """Hold nothing, and want nothing."""
        return cls((0.0,) * legs, (0.0,) * legs)

    @property
    def busy(self) -> bool:
        """Whether it holds shares or has an order out."""
        return any(self.held) or self.order != NONE

    @property
    def is_unwinding(self) -> bool:
        """Whether it is leaving one leg at a time, since another can't be traded."""
        return self.order >= STOP and (any(self.wanted) or not all(self.held))


class PairSignals(NamedTuple):
    """What the rule sees.

    Attributes
    ----------
    score : (pairs, bars) what the thresholds apply to.
    size : (pairs, bars) the share of the usual gross that an entry takes; 0 forbids it.
    weights : (pairs, bars, legs) each leg's shares, for one share of the first.
    """

    score: np.ndarray
    size: np.ndarray
    weights: np.ndarray


class PairBook(NamedTuple):
    """Pairs in one account. Each has as many legs, which are adjacent in `positions`.

    Attributes
    ----------
    levels : (pairs, 7) the `Thresholds`.
    standing : (pairs, 3) the age, the order and the idle bars of a `PairPosition`.
    after : (pairs,) the earlier pair of the same assets that must be flat before it enters, or -1.
    reasons, wanted : (bars, pairs) and (bars, legs): each bar's orders; NaN for a leg with none.
    first_flat : (pairs,) the first bar on which it held nothing, or else the count of bars.
    gains : (bars,) the account's profit after every cost.
    limited : (2,) how many entries the `limits` have cut, and how many they have dropped.
    """

    positions: Positions
    limits: ExposureLimits
    levels: np.ndarray
    standing: np.ndarray
    after: np.ndarray
    reasons: np.ndarray
    wanted: np.ndarray
    first_flat: np.ndarray
    gains: np.ndarray
    limited: np.ndarray


@lean_kernel
def trade_pairs(market: Market, signals: PairSignals, book: PairBook, last: int) -> None:
    """On each bar, execute the orders that stand, and then decide on each pair in turn.

    An entry that can't fill is dropped, and an exit is sent until it has filled. `last` is the bar
    by which everything must be closed, or -1 for none.
    """
    positions, standing = book.positions, book.standing
    shares, wanted, width = positions.shares, positions.wanted, signals.weights.shape[2]
    book.first_flat[:] = len(book.reasons)
    for bar in range(len(book.reasons)):
        execute_bar(market, bar + 1, positions)
        book.gains[bar] = net_gain(positions.totals)
        for pair in range(len(standing)):
            first, order, status, held = pair * width, standing[pair, ORDER], FRESH | MEMBER, 0
            for leg in range(first, first + width):
                status &= market.status[bar + 1, positions.asset[leg]]
                held += shares[leg] != 0
            standing[pair, AGE] = 0 if order == ENTRY else standing[pair, AGE] + 1
            standing[pair, IDLE] = 0 if status & FRESH else standing[pair, IDLE] + 1
            if held == 0:
                book.first_flat[pair] = min(book.first_flat[pair], bar)
                is_free = book.after[pair] < 0 or book.first_flat[book.after[pair]] <= bar
                order = NONE
                if status == FRESH | MEMBER and is_free and (last < 0 or bar <= last - 2):
                    order = _enter(market, signals, book, pair, bar)
            else:
                if order < STOP and held < width:
                    order = DELISTED
                elif order < STOP:
                    order = _exit_reason(signals, book, pair, bar, status, last)
                if order >= STOP:
                    _leave(market, book, pair, bar, width, held < width)
                elif status & FRESH:
                    order = _rehedge(market, signals, book, pair, bar)
            standing[pair, ORDER] = book.reasons[bar, pair] = order
            for leg in range(first, first + width):
                book.wanted[bar, leg] = np.nan if wanted[leg] == shares[leg] else wanted[leg]


@inline_kernel
def _enter(market: Market, signals: PairSignals, book: PairBook, pair: int, bar: int) -> int:
    score, size, levels = signals.score[pair, bar], signals.size[pair, bar], book.levels
    if not (levels[pair, _ENTRY] <= abs(score) < levels[pair, _STOP] and size > 0):
        return NONE
    assets, wanted, width = book.positions.asset, book.positions.wanted, signals.weights.shape[2]
    first, value = pair * width, 0.0
    for leg in range(width):
        value += abs(signals.weights[pair, bar, leg]) * market.marks[bar + 1, assets[first + leg]]
    units = -np.sign(score) * levels[pair, _GROSS] * size / value
    part = _room(market, signals, book, pair, bar, units)
    if part < _SMALLEST_PART:
        book.limited[1] += 1
        return NONE
    units, is_whole = _in_lots(units * part, at(market.lot, bar + 1, assets[first])), True
    for leg in range(width):
        lot = at(market.lot, bar + 1, assets[first + leg])
        wanted[first + leg] = _in_lots(units * signals.weights[pair, bar, leg], lot)
        is_whole &= wanted[first + leg] != 0
    if not is_whole:
        for leg in range(first, first + width):
            wanted[leg] = 0.0
        return NONE
    book.limited[0] += part < 1
    return ENTRY


@inline_kernel
def _room(
    market: Market, signals: PairSignals, book: PairBook, pair: int, bar: int, units: float
) -> float:
    """The part of an entry of so many `units` that keeps the book's orders within its limits.

    Pairs that lean the other way make no room, since they may leave first.
    """
    assets, wanted, width = book.positions.asset, book.positions.wanted, signals.weights.shape[2]
    part, added_net, added_gross = 1.0, 0.0, 0.0
    for leg in range(width):
        asset, same_way = assets[pair * width + leg], 0.0
        shares, price = units * signals.weights[pair, bar, leg], market.marks[bar + 1, asset]
        for other in range(len(wanted)):
            if assets[other] == asset and wanted[other] * shares > 0:
                same_way += abs(wanted[other]) * price
        part = min(part, (book.limits.asset - same_way) / abs(shares * price))
        added_net, added_gross = added_net + shares * price, added_gross + abs(shares * price)
    same_way = gross = 0.0
    for first in range(0, len(wanted), width):
        net = 0.0
        for leg in range(first, first + width):
            if wanted[leg] != 0 and market.status[bar + 1, assets[leg]] & PRICED:
                value = wanted[leg] * market.marks[bar + 1, assets[leg]]
                net, gross = net + value, gross + abs(value)
        same_way += max(net * np.sign(added_net), 0.0)
    part = min(part, (book.limits.net - same_way) / abs(added_net))
    return min(part, (book.limits.gross - gross) / added_gross)


@inline_kernel
def _exit_reason(
    signals: PairSignals, book: PairBook, pair: int, bar: int, status: int, last: int
) -> int:
    """The first test that holds. Those of the score need a price for every leg."""
    side, levels = np.sign(book.positions.shares[pair * signals.weights.shape[2]]), book.levels
    toward = signals.score[pair, bar] * side
    if status & FRESH and toward <= -levels[pair, _STOP]:
        return STOP
    if status & FRESH and toward >= levels[pair, _EXIT]:
        return int(levels[pair, _EXIT_REASON])
    if book.standing[pair, AGE] + 1 >= levels[pair, _MAX_DAYS]:
        return TIME
    if bar == last - 1:
        return END
    if not status & MEMBER:
        return LEFT
    return HALT if book.standing[pair, IDLE] >= LONGEST_HALT else NONE


@inline_kernel
def _leave(market: Market, book: PairBook, pair: int, bar: int, width: int, broken: bool) -> None:
    """Close the legs together; or, once time is up or a halt has lasted, those that trade."""
    positions, standing = book.positions, book.standing
    is_late = standing[pair, AGE] + 1 >= book.levels[pair, _MAX_DAYS]
    may_split = broken or is_late or standing[pair, IDLE] >= LONGEST_HALT
    for leg in range(pair * width, (pair + 1) * width):
        if market.status[bar + 1, positions.asset[leg]] & FRESH or not may_split:
            positions.wanted[leg] = 0.0


@inline_kernel
def _rehedge(market: Market, signals: PairSignals, book: PairBook, pair: int, bar: int) -> int:
    """Trade each leg but the first that has drifted too far from its weight."""
    positions, width, order = book.positions, signals.weights.shape[2], NONE
    for place in range(1, width):
        leg = pair * width + place
        held = positions.shares[leg]
        exact = signals.weights[pair, bar, place] * positions.shares[pair * width]
        if abs(held - exact) > book.levels[pair, _REHEDGE] * abs(held):
            whole = _in_lots(exact, at(market.lot, bar + 1, positions.asset[leg]))
            if whole != 0 and whole != held:
                positions.wanted[leg], order = whole, REHEDGE
    return order


@inline_kernel
def _in_lots(shares: float, lot: float) -> float:
    return np.rint(shares / lot) * lot if lot > 0 else shares
