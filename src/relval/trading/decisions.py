"""What a trading model's step returns."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Self

import numpy as np

from relval.store import storable
from relval.trading.execution.price_limits import PriceLimit


@storable("orders")
@dataclass(frozen=True)
class Orders:
    """After close `day`, take `book`'s holding of `asset` to `shares` on the next bar.

    A book's orders for one day fill together or not at all. An order that can't fill lapses, so a
    model that still wants it sends it again. `reason` is a code of the study's own.
    """

    day: np.ndarray
    book: np.ndarray
    asset: np.ndarray
    shares: np.ndarray
    reason: np.ndarray

    @classmethod
    def from_targets(cls, targets: np.ndarray, was_flat: np.ndarray | None = None) -> Self:
        """Orders for (days, assets) target shares, each asset in a book of its own.

        `was_flat` marks the assets that surely hold nothing at the start; they need no order until
        their first target that isn't zero.
        """
        needed = np.logical_or.accumulate(targets != 0, axis=0)
        day, asset = np.nonzero(needed | (True if was_flat is None else ~was_flat))
        small = asset.astype(np.int32)
        return cls(
            day.astype(np.int32), small, small, targets[day, asset], np.zeros(len(day), np.int8)
        )

    @classmethod
    def none(cls) -> Self:
        """No orders."""
        return cls.from_targets(np.zeros((0, 0)))

    @classmethod
    def joined(cls, parts: Sequence[Self], offsets: Sequence[int] | np.ndarray) -> Self:
        """Join orders, adding each part's offset to its days."""
        days = [part.day + np.int32(offset) for part, offset in zip(parts, offsets, strict=True)]
        rest = (
            [getattr(part, name) for part in parts]
            for name in ("book", "asset", "shares", "reason")
        )
        return cls(np.concatenate(days), *map(np.concatenate, rest))


@storable("decisions")
@dataclass(frozen=True, kw_only=True)
class Decisions:
    """The output of one step, over one day or a block of them.

    Attributes
    ----------
    days : how many days the step covered. The orders' days count from its first.
    wanted : (assets,) the shares wanted after the last of them.
    limit : the price limit that the fold's past showed.
    extra : the study's own, for its report and for ``predict``.
    """

    days: int
    orders: Orders
    wanted: np.ndarray
    limit: PriceLimit = field(default_factory=PriceLimit)
    extra: Mapping[str, Any] = field(default_factory=dict)
