"""The z-score rule for one pair, as a kernel that can stop on any day and go on from there."""

from typing import NamedTuple, Self

import numpy as np

from relval.kernels import kernel
from relval.pairs.settings import RuleSettings
from relval.store import storable
from relval.trading import can_fill

NONE, ENTRY, REHEDGE, STOP, MEAN, TIME, END = range(7)
REASONS = ("hold", "entry", "rehedge", "stop", "mean", "time", "end")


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
    """A pair's standing: the shares held, those wanted, the days since the fill, and the order."""

    held_a: float = 0.0
    held_b: float = 0.0
    want_a: float = 0.0
    want_b: float = 0.0
    age: int = 0
    order: int = NONE


class PairSignals(NamedTuple):
    """What the rule sees each day. `may_enter` is False where a forecast forbids an entry."""

    marks: np.ndarray
    access: np.ndarray
    z: np.ndarray
    hedge: np.ndarray
    may_enter: np.ndarray


@kernel
def decide(
    signals: PairSignals,
    levels: Thresholds,
    trade: PairPosition,
    last: int,
    reasons: np.ndarray,
    wanted: np.ndarray,
) -> tuple[PairPosition, int]:
    """Write each day's order into `reasons` (days,) and `wanted` (days, 2).

    Each day, yesterday's order fills if both legs can; then exits are tested, in the order stop,
    mean, time; then entries. An entry that can't fill is dropped, and an exit is sent until it
    fills. Signals need a price for both legs; only the clock runs without one.

    `last` is the day by which everything must be closed, or -1 for none. Returns the trade after
    the last day, and the first day on which the pair was flat.
    """
    marks, access, zs, hedges, may_enter = signals
    held_a, held_b, want_a, want_b, age, order = trade
    first_flat = len(zs)
    for day in range(len(zs)):
        age += 1
        if order != NONE:
            if can_fill(access[day, 0], want_a - held_a) and can_fill(
                access[day, 1], want_b - held_b
            ):
                age = 0 if order == ENTRY else age
                held_a, held_b, order = want_a, want_b, NONE
            elif order < STOP:
                want_a, want_b, order = held_a, held_b, NONE
        priced = access[day, 0] != 0 and access[day, 1] != 0
        z, hedge = zs[day], hedges[day]
        if held_a == 0:
            first_flat = min(first_flat, day)
            in_range = levels.entry <= abs(z) < levels.stop
            if in_range and priced and may_enter[day] and (last < 0 or day <= last - 2):
                want_a = -np.sign(z) * levels.gross / (marks[day, 0] + abs(hedge) * marks[day, 1])
                want_b, order = -hedge * want_a, ENTRY
        elif order == NONE:
            toward = z if held_a > 0 else -z
            if priced and toward <= -levels.stop:
                order = STOP
            elif priced and toward >= 0:
                order = MEAN
            elif age + 1 >= levels.max_days:
                order = TIME
            elif day == last - 1:
                order = END
            elif priced and abs(held_b + hedge * held_a) > levels.rehedge * abs(held_b):
                want_b, order = -hedge * held_a, REHEDGE
            if order >= STOP:
                want_a = want_b = 0.0
        reasons[day], wanted[day, 0], wanted[day, 1] = order, want_a, want_b
    return PairPosition(held_a, held_b, want_a, want_b, age, order), first_flat
