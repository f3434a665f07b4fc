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
    def from_targets(cls, targets: np.ndarray) -> Self:
        """Return orders for (days, assets) target shares, or NaN for none. Each asset is a book."""
        sent = ~np.isnan(targets)
        day, asset = np.array(np.nonzero(sent), np.int32)
        return cls(day, asset, asset, targets[sent], np.zeros(len(day), np.int8))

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
